"""Several objects in an image: `python -m benchmarks.objects DATA`.

Plates of tiled wings, and `worms`. The last line is the coefficients of the ribbons' confidence, fitted on the
training half of `worms`, for `core/methods/ribbon/stages.py`.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

import napari_asm as asm
from benchmarks.confidence import logistic_regression
from benchmarks.datasets import Split, load, trained
from benchmarks.papers import print_table
from napari_asm.core.arrays import Array

MATCHED_OVERLAP, MATCHED_PIXELS = 0.5, 9.0
GOOD = 0.7
"""The overlap from which the fit of so thin an object as a worm counts as good."""


def plate(split: Split, count: int, rng: np.random.Generator) -> tuple[Array, list[Array]]:
    """That many of the images tiled on their median grey, and the shapes there."""
    (height, width), n_cols = split.images[0].shape, int(np.ceil(np.sqrt(count)))
    image = np.full((-(-count // n_cols) * height, n_cols * width), np.median(split.images[0]), np.uint8)
    shapes = []
    for place, number in enumerate(rng.choice(len(split.images), count, replace=False)):
        top, left = place // n_cols * height, place % n_cols * width
        image[top : top + height, left : left + width] = split.images[number]
        shapes.append(split.shapes[number] + (top, left))
    return image, shapes


def n_matched(hits: Array) -> int:
    """The most pairs of a fit and a true object that the (n_fits, n_true) `hits` allow."""
    return int(hits[linear_sum_assignment(hits, maximize=True)].sum())


def overlaps(fits: Sequence[asm.Fit], masks: Sequence[Array]) -> Array:
    found = [fit.labels() > 0 for fit in fits]
    return np.array([[(a & b).sum() / (a | b).sum() for b in masks] for a in found]).reshape(len(fits), len(masks))


def summary(name: str, hits: Sequence[Array]) -> list[str]:
    found, (n_fits, n_true) = sum(map(n_matched, hits)), np.sum([one.shape for one in hits], axis=0)
    return [name, str(found), str(n_true - found), str(n_fits - found), f"{2 * found / (n_fits + n_true):.3f}"]


def wing_hits(model: asm.Model, test: Split, zoom: float = 1.0) -> Iterator[Array]:
    rng = np.random.default_rng(0)
    for count in range(2, 13):
        image, shapes = plate(test, count, rng)
        fits = model.fit_all(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        found = np.reshape([(fit.landmarks + 0.5) / zoom - 0.5 for fit in fits], (len(fits), 1, *shapes[0].shape))
        yield np.linalg.norm(found - shapes, axis=-1).mean(axis=-1) < MATCHED_PIXELS


def worm_fits(model: asm.Model, folder: Path, names: Sequence[str]) -> Iterator[tuple[list[asm.Fit], Array]]:
    """The fits of each image, and their overlaps with the publisher's masks."""
    for name in names:
        masks = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) > 0 for path in folder.glob(f"masks/{name}_*.png")]
        fits = model.fit_all(asm.read_image(folder / "images" / f"{name}.png").pixels)
        yield fits, overlaps(fits, masks)


def ribbon_weights(folder: Path, whole: Split) -> Array:
    """From models of one, two and five images, each on five other images."""
    names, signs, best = list(dict.fromkeys(whole.names)), [], []
    for own, others in ((names[:1], names[5:]), (names[8:], names[:5]), (names[:5], names[5:]), (names[5:], names[:5])):
        model = trained(whole.pick([n for n, name in enumerate(whole.names) if name in own]))
        for fits, matrix in worm_fits(model, folder, others):
            signs += [model.stages[-1].evidence(fit.state)[0] for fit in fits]
            best += matrix.max(axis=1).tolist()
    labels = np.interp(best, [MATCHED_OVERLAP, GOOD], [0, 1])
    weights = np.where(labels > 0.5, 1, (labels > 0.5).sum() / (labels <= 0.5).sum()) / 10
    return logistic_regression(np.array(signs), labels, weights, (0, 1, 1, 1, -1, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    wings, test = trained(load(data, "wings", "first5")), load(data, "wings", "test")
    rows = [summary(f"Plates of wings, zoom {zoom}", list(wing_hits(wings, test, zoom))) for zoom in (1.0, 0.5)]
    folder = data / "worms" / "test"
    worms = list(worm_fits(trained(load(data, "worms", "first5")), folder, [p.stem for p in folder.glob("images/*")]))
    rows.append(summary("worms", [matrix >= MATCHED_OVERLAP for _, matrix in worms]))
    print_table("From five images", ["", "Found", "Missed", "False", "F1"], rows)
    best = np.concatenate([matrix.max(axis=1) for _, matrix in worms])
    review = np.array([fit.status == "review" for fits, _ in worms for fit in fits])
    print(f"Mean overlap of the worms found: {best[best >= MATCHED_OVERLAP].mean():.3f}")
    for kind, chosen in (("failed", best < MATCHED_OVERLAP), ("good", best >= GOOD)):
        print(f"Marked `review`: {review[chosen].sum()} of {chosen.sum()} {kind} worms")
    print("WEIGHTS =", tuple(ribbon_weights(data / "worms" / "train", load(data, "worms", "train")).round(2).tolist()))


if __name__ == "__main__":
    main()
