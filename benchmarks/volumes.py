"""The accuracy and confidence of `surface`: `python -m benchmarks.volumes DATA_FOLDER [SET ...]`.

The sets are hippocampus, abdomen, skulls and ventricle. Each model also meets wrong starts and other things.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import napari_asm as asm
from benchmarks.papers import print_table
from benchmarks.volume_sets import ORGANS, Scan, dice, dices, load, load_ventricles, point_error, train
from napari_asm.core.imaging.prepared_volume import prepare_volume
from napari_asm.core.scoring.volumes import score_voxels
from napari_asm.core.shapes.voxels import Voxels

FAILED_DICE, FAILED_POINTS = 0.7, 0.5
"""A fit has failed if a part's Dice is lower, or its points are on average more millimetres off."""
N_PROVOKED = 10
OTHER_SETS = {"hippocampus": "abdomen", "abdomen": "skulls", "skulls": "abdomen"}

Verdicts = dict[str, list[bool]]
"""For good fits, failed ones and other things: whether each was for review."""


def judged(fit: asm.Fit, scan: Scan, verdicts: Verdicts) -> Sequence[float]:
    """Each label's Dice and the whole's, or the mean point error."""
    if scan.truth.ndim == 2:
        scores = [point_error(fit, scan)]
        failed = scores[0] > FAILED_POINTS
    else:
        labels = fit.labels()
        scores = [*dices(labels, scan.truth), dice(labels > 0, scan.truth > 0)]
        failed = min(scores) < FAILED_DICE
    verdicts["failed" if failed else "good"].append(fit.status == "review")
    return scores


def provoke(model: asm.Model, scans: Sequence[Scan], others: Sequence[Scan], verdicts: Verdicts) -> None:
    """Start fits half a radius off, without finding, and give the model other anatomy, at its own voxel size."""
    rng, mean = np.random.default_rng(0), model.shape_model.placed_mean
    for scan, other in zip(scans, np.resize(np.array(others), len(scans)), strict=True):
        place = np.argwhere(scan.truth).mean(axis=0) if scan.truth.ndim == 3 else scan.truth.mean(axis=0)
        to_input = prepare_volume(scan.volume, scan.voxel_size, scan.direction).to_input[:3, :3]
        start = (mean - mean.mean(axis=0) + rng.normal(0, 0.5 * np.sqrt(mean.var(axis=0).mean()), 3)) @ to_input.T
        judged(scan.fit(model, start + place), scan, verdicts)
        stretch = np.multiply(scan.volume.shape, scan.voxel_size) / other.volume.shape
        verdicts["other"].append(replace(other, voxel_size=tuple(stretch)).fit(model).status == "review")


def distances(fit: asm.Fit, scan: Scan) -> list[list[float]]:
    """For each label: the mean and 95th-percentile surface distance, and the mesh's volume error in percent."""
    labels, rows = fit.labels(), []
    for label, (part, span) in enumerate(fit.template.regions, 1):
        truth = Voxels.of(scan.truth == label)
        scores = score_voxels(Voxels.of(labels == label), truth, np.array(scan.voxel_size), "mm")
        excess = 100 * (part.enclosed(fit.landmarks[span]) / truth.count - 1)
        rows.append([scores["mean_surface_distance_mm"], scores["surface_distance_95_mm"], excess])
    return rows


def trials(data: Path, name: str) -> Iterator[tuple[str, list[list[Scan]]]]:
    """The number of examples, and each draw of them."""
    five = load(data, name, "first5")
    if name == "hippocampus":
        yield "1", [[scan] for scan in five]
    yield "5", [five]
    if name == "hippocampus":
        yield "40", [load(data, name, "train")]


def report(data: Path, name: str) -> None:
    test, others, flags = load(data, name, "test"), load(data, OTHER_SETS[name], "train"), []
    parts = {"hippocampus": ("anterior", "posterior", "whole"), "abdomen": (*ORGANS, "whole")}.get(name, ("error",))
    for count, draws in trials(data, name):
        verdicts: Verdicts = defaultdict(list)
        scores, errors, each = [], [], N_PROVOKED // len(draws)
        for number, model in enumerate(map(train, draws)):
            fits = [scan.fit(model) for scan in test]
            scores.append([judged(fit, scan, verdicts) for fit, scan in zip(fits, test, strict=True)])
            errors += list(map(distances, fits, test)) if count == "5" and model.template.regions else []
            provoke(model, test[number * each :][:each], others, verdicts)
        table = np.concatenate(scores)
        rows = [[f.__name__, *(f"{v:.4f}" for v in f(table, axis=0))] for f in (np.mean, np.median, np.min, np.max)]
        for number, own in enumerate(scores if len(scores) > 1 else ()):
            rows.append([f"draw {number + 1}", *(f"{value:.4f}" for value in np.mean(own, axis=0))])
        print_table(f"{name} from {count}", ["", *parts], rows)
        if errors:
            medians = (
                [part, *(f"{v:.1f}" for v in own)] for part, own in zip(parts, np.median(errors, 0), strict=False)
            )
            print_table("Medians", ["", "Mean distance, mm", "95th percentile, mm", "Volume error, %"], medians)
        flags.append([count, *(f"{sum(verdicts[k])} of {len(verdicts[k])}" for k in ("failed", "other", "good"))])
    print_table(f"{name}: for review", ["Examples", "Failed fits", "Other things", "Good fits"], flags)


def ventricles(data: Path) -> None:
    """Leave one patient out. The overlap by slice is the figure of `benchmarks.masks`, which fits plane by plane."""
    scans, rows = load_ventricles(data), []
    for scan in scans:
        fit = scan.fit(train([other for other in scans if other is not scan]))
        found, truth = fit.labels() > 0, scan.truth > 0
        by_slice = (found & truth).sum(axis=(1, 2)) / (found | truth).sum(axis=(1, 2))
        values = dice(found, truth), by_slice.mean(), by_slice.min(), found.sum() / truth.sum()
        rows.append([scan.name, *(f"{value:.3f}" for value in values), fit.status])
    print_table("ventricle", ["Left out", "Dice", "Overlap by slice", "Worst", "Volume ratio", "Status"], rows)


if __name__ == "__main__":
    for chosen in sys.argv[2:] or (*OTHER_SETS, "ventricle"):
        if chosen == "ventricle":
            ventricles(Path(sys.argv[1]))
        else:
            report(Path(sys.argv[1]), chosen)
