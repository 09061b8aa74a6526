"""The papers' methods as the product runs them: their overlap, and their speed beside the plain SciPy baseline.

python -m benchmarks.papers_speed DATA_FOLDER [BASELINE.py]

The baseline takes about five minutes.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

import napari_asm as asm
from benchmarks.commands import PROGRAM, copies, cost
from benchmarks.datasets import Split, load, score
from benchmarks.papers import one_part, print_table
from napari_asm.core.arrays import Array
from napari_asm.workflows.samples import Sample, write_sample_project

N_IMAGES = 400
METHODS = ("profiles", "optimal-features")


@dataclass(frozen=True)
class Result:
    """Seconds for training, one fit, the train command and the segment command, and the mean overlap."""

    training: float
    fit: float
    train_command: float
    segment_command: float
    overlap: float


def train(split: Split, method: str = "optimal-features") -> asm.Model:
    return asm.train(split.images, split.shapes, template=split.template, method=method, align=False)


def mean_overlap(test: Split, shapes: list[Array]) -> float:
    return float(np.mean([score(test.template, *pair) for pair in zip(shapes, test.shapes, strict=True)]))


def overlap_row(data: Path, name: str) -> list[str]:
    training, test = load(data, name, "train"), load(data, name, "test")
    models = (train(training, method) for method in METHODS)
    return [name, *(f"{mean_overlap(test, [m.fit(image).landmarks for image in test.images]):.3f}" for m in models)]


def ours(training: Split, test: Split, folder: Path) -> Result:
    began = time.perf_counter()
    model = train(training)
    trained = time.perf_counter()
    shapes = [model.fit(image).landmarks for image in test.images]
    fit = (time.perf_counter() - trained) / len(shapes)
    options = ("-o", folder / "model.asm", "--method", "optimal-features", "--no-align")
    train_command = cost([*PROGRAM, "train", folder / "project", *options])
    segment_command = cost([*PROGRAM, "segment", folder / "model.asm", folder / "new", "-o", folder / "ours"])
    return Result(trained - began, fit, train_command.seconds, segment_command.seconds, mean_overlap(test, shapes))


def plain(training: Split, test: Split, folder: Path, baseline: Path) -> Result:
    program = (sys.executable, "-m", "benchmarks.plain_commands", baseline)
    np.save(folder / "shapes.npy", training.shapes)
    trained = cost([*program, "train", folder / "project" / "images", folder / "shapes.npy", folder / "model.pickle"])
    fitted = cost([*program, "segment", folder / "new", folder / "model.pickle", folder / "plain"])
    files = sorted((folder / "plain").glob("*.csv"))[: len(test.images)]
    overlap = mean_overlap(test, [np.loadtxt(file, delimiter=",")[:, ::-1] for file in files])
    inner, fits = (float(command.messages.split()[-1]) for command in (trained, fitted))
    return Result(inner, fits / N_IMAGES, trained.seconds, fitted.seconds, overlap)


def cells(result: Result) -> list[str]:
    times = f"{result.training:.1f} s", f"{1000 * result.fit:.0f} ms"
    return [*times, f"{result.train_command:.1f} s", f"{result.segment_command:.1f} s", f"{result.overlap:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("baseline", type=Path, nargs="?")
    arguments = parser.parse_args()
    data, baseline = arguments.data, arguments.baseline
    print_table("Overlap without alignment", ["", *METHODS], (overlap_row(data, name) for name in ("lungs", "houses")))
    training, test = (one_part(load(data, "lungs", split), 0) for split in ("train", "test"))
    with tempfile.TemporaryDirectory() as name:
        folder, sample = Path(name), Sample(training.template, training.names, training.images, training.shapes)
        write_sample_project(sample, folder / "project", len(training.names))
        copies([data / "lungs" / "test" / "images" / f"{case}.png" for case in test.names], folder / "new", N_IMAGES)
        fast = ours(training, test, folder)
        rows = [["optimal-features", *cells(fast)]]
        if baseline:
            slow = plain(training, test, folder, baseline.resolve())
            ratios = [f"{a / b:.0f}" for a, b in zip(astuple(slow)[:-1], astuple(fast)[:-1], strict=True)]
            rows += [["Plain SciPy", *cells(slow)], ["Times faster", *ratios, ""]]
    print_table(
        "The right lung", ["", "Training", "One fit", "`train`", f"`segment`, {N_IMAGES} images", "Overlap"], rows
    )


if __name__ == "__main__":
    main()
