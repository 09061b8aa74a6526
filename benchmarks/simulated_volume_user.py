"""A simulated user of volumes: `python -m benchmarks.simulated_volume_user DATA_FOLDER [MODEL]`.

It outlines the kidneys of `abdomen` on a few slices, and corrects a model's fits by dragging their contours on slices.
Without a MODEL, one is trained on the five training cases.
"""

import sys
from pathlib import Path

import numpy as np
from skimage.measure import find_contours

import napari_asm as asm
from benchmarks.volume_sets import Scan, dice, dices, load, train
from napari_asm.core.arrays import Array
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.surface_edits import add_section
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.view import OpenImage, Slice
from tests.support.desk import Desk

KIDNEYS, N_DRAGS, CLICKS = (2, 3), 5, 16
PLANS = {
    "1 coronal": [(1, 0.5)],
    "1 axial, 1 coronal": [(0, 0.5), (1, 0.5)],
    "1 in each direction": [(0, 0.5), (1, 0.5), (2, 0.5)],
    "3 axial": [(0, 1 / 6), (0, 0.5), (0, 5 / 6)],
    "4 axial": [(0, share) for share in (1 / 8, 3 / 8, 5 / 8, 7 / 8)],
    "5 axial": [(0, share) for share in (0.1, 0.3, 0.5, 0.7, 0.9)],
    "3 axial, 1 coronal, 1 sagittal": [(0, 1 / 6), (0, 0.5), (0, 5 / 6), (1, 0.5), (2, 0.5)],
    "7 axial": [(0, (number + 0.5) / 7) for number in range(7)],
}
"""Which slices are outlined: each an axis, and a share of the organ's extent along it."""


def opened(scan: Scan) -> OpenImage:
    return OpenImage(scan.name, scan.volume, scan.voxel_size, "mm", scan.direction, is_volume=True)


def outlined(scan: Scan, label: int, plan: list[tuple[int, float]]) -> float:
    """The Dice of the surface through polygons of `CLICKS` clicks on the true border."""
    truth, draft = scan.truth == label, Draft.blank(None)
    box = Voxels.of(truth).box
    for axis, share in plan:
        index = round(box[axis].start - 0.5 + share * (box[axis].stop - box[axis].start))
        edge = max(find_contours(np.pad(truth.take(index, axis), 1), 0.5), key=len)[:-1] - 1
        clicks = edge[np.linspace(0, len(edge), CLICKS, endpoint=False).astype(int)]
        draft = add_section(draft, "kidney", np.insert(clicks, axis, index, axis=1), opened(scan), follow=False)
    draft = add_section(draft, "kidney", draft.annotation.outlines["kidney"].sections[-1], opened(scan))
    return dice(draft.annotation.outlines["kidney"].voxels.dense(truth.shape), truth)


def worst_drag(desk: Desk, scan: Scan, labels: Array, tried: set[tuple[int, ...]]) -> tuple[Slice, Array, Array]:
    """On the organ with the lowest Dice, the widest gap within an axial or a coronal slice between contour and truth."""
    label = 1 + int(np.argmin(dices(labels, scan.truth)))
    name, truth, found = desk.draft.part_names[label - 1], scan.truth == label, []
    box = Voxels.of(truth | (labels == label)).box
    for where in (
        Slice(axis, index) for axis in (0, 1) for index in range(box[axis].start, box[axis].stop, 1 + 3 * axis)
    ):
        desk.view.slice = where
        own = [stroke.points for part, stroke in desk.session.canvas.sight.strokes(desk.draft) if part == name]
        edges = find_contours(np.pad(truth.take(where.position, where.axis), 1), 0.5)
        if own and edges and (label, *where) not in tried:
            starts, ends = np.concatenate(own), np.insert(np.concatenate(edges) - 1, *where, axis=1)
            gaps = np.linalg.norm((starts[:, None] - ends) * scan.voxel_size, axis=2)
            start, end = gaps.min(axis=1).argmax(), gaps.min(axis=0).argmax()
            found += [(gaps[start].min(), where, starts[start], ends[gaps[start].argmin()])]
            found += [(gaps[:, end].min(), where, starts[gaps[:, end].argmin()], ends[end])]
    _, where, start, end = max(found, key=lambda drag: drag[0])
    tried.add((label, *where))
    return where, start, end


def corrected(model: asm.Model, scan: Scan) -> list[list[float]]:
    """Each organ's Dice, at first and after each drag."""
    desk, scores, tried = Desk(Segmenter()), [], set[tuple[int, ...]]()
    desk.bench.use(model, "")
    desk.do(lambda segmenter: segmenter.segment(opened(scan)))
    for number in range(N_DRAGS + 1):
        desk.run("labels")
        scores.append(dices(desk.view.labels, scan.truth))
        if number < N_DRAGS:
            desk.view.slice, start, end = worst_drag(desk, scan, desk.view.labels, tried)
            desk.drag(start, end)
    print(scan.name, np.round(scores, 3).tolist(), file=sys.stderr)
    return scores


def main(data: Path, model_path: Path | None) -> None:
    scans = load(data, "abdomen", "test")
    print("| Slices outlined | Mean Dice | Lowest | Kidneys at 0.9 |\n|---|---|---|---|")
    for name, plan in PLANS.items():
        scores = np.array([outlined(scan, label, plan) for scan in scans for label in KIDNEYS])
        print(f"| {name} | {scores.mean():.3f} | {scores.min():.3f} | {(scores >= 0.9).sum()} of {len(scores)} |")
    model = asm.load_model(model_path) if model_path else train(load(data, "abdomen", "first5"))
    errors = 1 - np.array([corrected(model, scan) for scan in scans]).mean(axis=(0, 2))
    print("\n| Drags on a volume | Mean Dice of the four organs | Error removed |\n|---|---|---|")
    for number, error in enumerate(errors):
        print(f"| {number} | {1 - error:.3f} | {1 - error / errors[0]:.0%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
