"""`surface` beside a 3-D U-Net and multi-atlas registration, in CPU seconds on one core; and a very large volume.

python -m benchmarks.volume_speed DATA_FOLDER [--peers PYTHON] [--share 0.02] [--large]

The interpreter needs benchmarks/peers/requirements-volumes.txt. With `--share`, the peers do that share of their
steps or atlases, their times are scaled up, and their Dice means nothing. It needs Linux.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

import napari_asm as asm
from benchmarks.commands import cost
from benchmarks.papers import print_table
from benchmarks.volume_sets import Scan, dices, load, train
from napari_asm.core.volume_phantoms import organs
from tests.support.surface_drags import true_borders, worst_drag

SETS = {"hippocampus": 30, "abdomen": 3}
"""The cases that the registration is given."""
ONE_THREAD = {"OMP_NUM_THREADS": "1", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}
LARGE, LARGE_VOXEL = (600, 512, 512), 0.8


def timed(function: Callable[..., Any], *arguments: object, **keywords: object) -> tuple[Any, float]:
    began = time.process_time()
    return function(*arguments, **keywords), time.process_time() - began


def ours(data: Path, name: str, test: Sequence[Scan], scratch: Path) -> tuple[float, float, float, float]:
    """The Dice, and the seconds for the import and training, for a fit with its labels, and for a refit."""
    folder, stems = data / name / "train", [scan.name for scan in load(data, name, "first5")]
    images, masks = ([folder / kind / f"{stem}.nii.gz" for stem in stems] for kind in ("images", "masks"))
    summary, importing = timed(asm.import_annotations, images, masks, scratch / name, volumes=True, accept_all=True)
    model, training = timed(asm.train, summary.project)
    rows = []
    for scan in test:
        fit, fitting = timed(scan.fit, model)
        labels, filling = timed(fit.labels)
        pin = worst_drag(fit, true_borders(scan.truth), np.array(scan.voxel_size))
        rows.append((np.mean(dices(labels, scan.truth)), fitting + filling, timed(model.refit, fit, [pin])[1]))
    score, fitting, refitting = np.mean(rows, axis=0)
    return score, importing + training, fitting, refitting


def peer(
    python: Path, module: str, name: str, five: list[Scan], test: list[Scan], share: float, scratch: Path
) -> tuple[float, float, float]:
    """The Dice, and the seconds for the training and for a fit."""
    task, answer, scans = scratch / "task.npz", scratch / "result.npz", five + test
    arrays: dict[str, Any] = {f"{k}{n}": getattr(s, k) for n, s in enumerate(scans) for k in ("volume", "truth")}
    np.savez(task, name=name, share=share, n_examples=len(five), sizes=[scan.voxel_size for scan in scans], **arrays)
    cost([python, "-m", f"benchmarks.peers.{module}", task, answer], environment=ONE_THREAD)
    with np.load(answer) as result:
        score = np.mean([dices(result[f"arr_{n}"], scan.truth) for n, scan in enumerate(test)])
        return float(score), float(result["training"]), float(result["fit"])


def side_by_side(data: Path, python: Path | None, share: float, scratch: Path) -> None:
    warm = load(data, "hippocampus", "first5")[0]
    warm.fit(train([warm], effort=0.1))
    for name, n_registered in SETS.items():
        five, test = load(data, name, "first5"), load(data, name, "test")
        results = {"surface": ours(data, name, test, scratch)}
        if python:
            score, training, fitting = peer(python, "unet3d", name, five, test, share, scratch)
            results["3-D U-Net"] = score, training / share, fitting, np.nan
            some, used = test[: max(round(share * n_registered), 1)], max(round(share * len(five)), 1)
            score, _, fitting = peer(python, "atlases", name, five, some, share, scratch)
            results["Registration"] = score, 0.0, fitting * len(five) / used, np.nan
        rows = ([method, *(f"{value:.4f}" for value in values)] for method, values in results.items())
        print_table(f"{name}, {len(test)} cases", ["Method", "Dice", "Training, s", "Fit, s", "Refit, s"], rows)


def write_large(folder: Path) -> None:
    """Six generated bodies, each enlarged fourfold to lie in noise of 512 x 512 x 600 voxels."""
    rng = np.random.default_rng(0)
    for number in range(6):
        phantom, box = organs(rng, (64, 64, 64), (1.5,) * 3), np.s_[40 * number :, 100:, 128:]
        volume, labels = np.tile(rng.normal(0, 7, (60, *LARGE[1:])).astype(np.int16), (10, 1, 1)), np.zeros(LARGE, "u1")
        for kind, whole, small in ("images", volume, phantom.volume), ("masks", labels, phantom.labels):
            whole[box][:256, :256, :256] += small.repeat(4, 0).repeat(4, 1).repeat(4, 2)
            image = sitk.GetImageFromArray(whole)
            image.SetSpacing((LARGE_VOXEL,) * 3)
            (place := folder / ("train" if number else "test") / kind).mkdir(parents=True, exist_ok=True)
            sitk.WriteImage(image, place / f"{number}.nii.gz", compressionLevel=1)


def large(folder: Path) -> list[list[str]]:
    """Run this in a new process, so that the peak memory is its own."""
    images, masks, rows = folder / "train/images", folder / "train/masks", []

    def step(title: str, function: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
        result, seconds = timed(function, *arguments, **keywords)
        rows.append([title, f"{seconds:.1f}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f}"])
        return result

    summary = step("Import five", asm.import_annotations, images, masks, folder / "project", volumes=True)
    model = step("Train on five", asm.train, summary.project)
    image = step("Read one", asm.read_image, folder / "test/images/0.nii.gz")
    fit = step("Fit it", model.fit, image.volume(()), image.info.voxel_size, direction=image.info.volume_direction)
    labels = step("Its labels", fit.labels)
    return [*rows, [f"Dice {np.round(dices(labels, asm.read_image(folder / 'test/masks/0.nii.gz').volume(())), 3)}"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--large", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.large:
            write_large(Path(scratch))
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                rows = process.submit(large, Path(scratch)).result()
            print_table("512 x 512 x 600", ["Step", "CPU seconds", "Peak so far, GB"], rows)
        else:
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
            side_by_side(arguments.data, arguments.peers, arguments.share, Path(scratch))


if __name__ == "__main__":
    main()
