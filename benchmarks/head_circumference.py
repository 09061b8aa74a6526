"""Fetal head circumference from our outlines, against the values that HC18 publishes.

python -m benchmarks.head_circumference DATA_FOLDER [METHOD ...]
"""

import argparse
import csv
from pathlib import Path

import numpy as np

import napari_asm as asm
from benchmarks.datasets import load
from benchmarks.papers import print_table
from napari_asm.core.arrays import Array
from napari_asm.core.methods import METHODS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=[name for name in METHODS if METHODS[name].ndim == 2])
    arguments = parser.parse_args()
    training, test = (load(arguments.data, "head", split) for split in ("train", "test"))
    table = {row["id"]: row for row in csv.DictReader((arguments.data / "head" / "cases.csv").read_text().splitlines())}
    sizes, published = (np.array([table[n][key] for n in test.names], float) for key in ("pixel_mm", "published_hc_mm"))

    def row(title: str, shapes: list[Array]) -> list[str]:
        measured = [asm.measure(test.template, shape, (s, s), "mm") for shape, s in zip(shapes, sizes, strict=True)]
        errors = np.array([values["head_perimeter_mm"] for values in measured]) - published
        size = np.abs(errors)
        return [title, f"{errors.mean():+.2f}", f"{size.mean():.2f}", f"{np.median(size):.2f}", f"{size.max():.1f}"]

    rows = [row("The set's own landmarks", test.shapes)]
    for method in arguments.methods:
        model = asm.train(training.images, training.shapes, template=training.template, method=method)
        rows.append(row(f"`{method}`", [model.fit(image).landmarks for image in test.images]))
    print_table(
        f"Error in mm on {len(published)} heads of {published.min():.0f} to {published.max():.0f} mm",
        ["Outline", "Bias", "Mean absolute", "Median absolute", "Largest"],
        rows,
    )


if __name__ == "__main__":
    main()
