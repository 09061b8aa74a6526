"""How long commands take to start, and the first run after installing.

python -m benchmarks.startup      (opening napari needs a display, or `xvfb-run`)
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import PROGRAM, cost, quickest

SAMPLE = Path(__file__).parents[1] / "sample_data"
LIBRARIES = "import numpy, cv2, numba, PIL.Image, typer, pydantic.main, filelock"
OPEN_NAPARI = "import napari, qtpy.QtWidgets as w; v = napari.Viewer(); w.QApplication.processEvents(); v.close()"


def row(name: str, seconds: float, against: str, reference: float) -> None:
    print(f"| {name} | {seconds:.2f} s | {against} | {reference:.2f} s | {seconds / reference:.2f} |")


def main() -> None:
    print("| Command | Time | Against | Time | Ratio |\n|---|---|---|---|---|")
    ours, theirs = quickest([[*PROGRAM, "--help"], [sys.executable, "-c", "import numpy"]], 10)
    row("`--help`", ours, "`import numpy`", theirs)
    with tempfile.TemporaryDirectory() as scratch:
        folder, image = Path(scratch), SAMPLE / "images" / "bone_015.png"
        cost([*PROGRAM, "train", SAMPLE, "-o", folder / "m.asm"])
        segment = [*PROGRAM, "segment", folder / "m.asm", image, "-o"]
        ours, theirs = quickest([[*segment, "{}"], [sys.executable, "-c", LIBRARIES]], 6)
        row("`segment`, one image", ours, "importing its libraries", theirs)
        [napari] = quickest([[sys.executable, "-c", OPEN_NAPARI]], 3)
        for name, line in (("segment", segment), ("demo", [*PROGRAM, "demo", "-o"])):
            first = cost([*line, folder / name], environment={"NUMBA_CACHE_DIR": str(folder / "cache")})
            shutil.rmtree(folder / "cache")
            row(f"first `{name}`, with compiling", first.seconds, "opening napari", napari)


if __name__ == "__main__":
    main()
