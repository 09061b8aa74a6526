"""Slices needed for a kidney, and what five drags mend: `python -m benchmarks.volume_editing DATA_FOLDER`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import napari_asm as asm
from benchmarks.papers import print_table
from benchmarks.volume_sets import ORGANS, Scan, dice, dices, load, train
from napari_asm.core.arrays import Array
from napari_asm.core.shapes.meshes import mesh_of, section
from napari_asm.core.shapes.sections import surface_through
from napari_asm.core.shapes.voxels import Voxels
from tests.support.surface_drags import true_borders, worst_drag

PLANS = {
    **{f"{count} axial": (count, 0, 0) for count in (2, 3, 4, 5)},
    "3 coronal": (0, 3, 0),
    "1 axial, 1 coronal, 1 sagittal": (1, 1, 1),
    "2 axial, 1 coronal, 1 sagittal": (2, 1, 1),
}
"""The number of slices along each axis."""
N_DRAGS = 5


def through_slices(scan: Scan, label: int, counts: Sequence[int]) -> float:
    """The Dice of the surface through an organ's true outlines, on slices in the middle of equal slabs of it."""
    truth = Voxels.of(scan.truth == label)
    mesh, sections = mesh_of(truth), []
    for axis, count in enumerate(counts):
        for position in truth.origin[axis] + (np.arange(count) + 0.5) * truth.mask.shape[axis] // max(count, 1):
            sections += section(*mesh, axis, position)
    return dice(
        surface_through(sections, scan.voxel_size, scan.truth.shape).dense(scan.truth.shape), scan.truth == label
    )


def dragged(model: asm.Model, fit: asm.Fit, scan: Scan, borders: list[Array], parts: Sequence[int | None]) -> Array:
    """Each organ's error, 1 - Dice, after five drags on each of `parts`; None is whichever is farthest off."""
    for part in np.repeat(np.array(parts), N_DRAGS):
        fit = model.refit(fit, [*fit.pins, worst_drag(fit, borders, np.array(scan.voxel_size), part)])
    return 1 - np.array(dices(fit.labels(), scan.truth))


def drags(model: asm.Model, test: Sequence[Scan]) -> None:
    plans = {"None": (), "Five a volume": (None,), "Five an organ": range(len(ORGANS))}
    errors, is_ok = [], []
    for scan in test:
        fit, borders = scan.fit(model), true_borders(scan.truth)
        errors.append([dragged(model, fit, scan, borders, parts) for parts in plans.values()])
        is_ok.append(fit.status == "ok")
    for title, table in ("all fits", np.mean(errors, axis=0)), ("`ok` fits", np.mean(np.array(errors)[is_ok], axis=0)):
        rows = (
            [plan, *(f"{1 - error:.3f}" for error in own), f"{1 - own.mean() / table[0].mean():.0%}"]
            for plan, own in zip(plans, table, strict=True)
        )
        print_table(f"Dice after drags, {title}", ["Drags", *ORGANS, "Error removed"], rows)


def main(data: Path) -> None:
    test, rows = load(data, "abdomen", "test"), []
    for plan, counts in PLANS.items():
        scores = np.array([through_slices(scan, label, counts) for scan in test for label in (2, 3)])
        rows.append([plan, f"{scores.mean():.3f}", f"{scores.min():.3f}", f"{(scores >= 0.9).sum()} of {len(scores)}"])
    print_table("Kidneys from slices", ["Slices", "Mean Dice", "Worst", "At least 0.9"], rows)
    drags(train(load(data, "abdomen", "train")), test)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
