"""Importing 1,000 masks beside reading them and tracing their contours with scikit-image.

Usage: python -m benchmarks.import_speed DATA_FOLDER
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from skimage import io, measure

from napari_asm.workflows.importing.run import import_annotations

N_MASKS = 1000


def trace_with_scikit_image(folder: Path) -> None:
    for path in sorted(folder.iterdir()):
        mask = io.imread(path)
        for value in np.flatnonzero(np.bincount(mask.ravel()))[1:]:
            measure.find_contours(mask == value, 0.5)


def seconds(job: Callable[[], object]) -> tuple[float, float]:
    """Wall and CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall, time.process_time() - cpu


def main(data: Path) -> None:
    print("| Set | scikit-image | Import | Ratio | Ratio of CPU time |\n|---|---|---|---|---|")
    for name in ("lungs", "callosum"):
        with tempfile.TemporaryDirectory() as scratch:
            images, masks = Path(scratch, "images"), Path(scratch, "masks")
            for folder in images, masks:
                folder.mkdir()
                for number, source in zip(range(N_MASKS), cycle(sorted(data.glob(f"{name}/*/{folder.name}/*.png")))):
                    shutil.copyfile(source, folder / f"{number:04}.png")
            peer = seconds(partial(trace_with_scikit_image, masks))
            ours = seconds(partial(import_annotations, images, masks, Path(scratch, "project")))
        print(f"| {name} | {peer[0]:.2f} s | {ours[0]:.2f} s | {ours[0] / peer[0]:.2f} | {ours[1] / peer[1]:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
