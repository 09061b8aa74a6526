"""The throughput and memory of `segment`, and the cost of `evaluate`, on the lungs.

python -m benchmarks.batches DATA_FOLDER [--method NAME] [--memory]
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2

import napari_asm as asm
from benchmarks.commands import PROGRAM, copies, cost
from benchmarks.datasets import Split, load
from napari_asm.core.methods import DEFAULT_METHOD
from napari_asm.workflows.samples import Sample, write_sample_project


def throughput(model: asm.Model, test: Split, images: list[Path], folder: Path) -> None:
    cv2.setNumThreads(1)
    began = time.perf_counter()
    for image in test.images:
        model.fit(image)
    fit = (time.perf_counter() - began) / len(test.images)
    cv2.setNumThreads(-1)
    print(f"| One fit on one core | {1000 * fit:.1f} ms |")
    for n in (20, 400, 1000):
        line = [*PROGRAM, "segment", folder / "m.asm", copies(images, folder / str(n), n), "-o"]
        two = cost([*line, folder / f"two{n}"], cores=2).seconds
        print(f"| `segment`, {n:,} images, two cores | {two:.1f} s; the fits alone would take {n * fit / 2:.1f} s |")
    one = cost([*line, folder / "one", "--jobs", 1], cores=1).seconds
    print(f"| The same on one core | {one:.1f} s, {one / two:.2f} times as long |")
    print(f"| The same again, with all of it resumed | {cost([*line, folder / 'one']).seconds:.1f} s |")


def memory(images: list[Path], folder: Path) -> None:
    for n in (1_000, 10_000):
        found = cost(
            [*PROGRAM, "segment", folder / "m.asm", copies(images, folder / str(n), n), "-o", folder / f"o{n}"]
        )
        print(f"| `segment`, {n:,} images | {found.megabytes:.0f} MB in all processes, {found.seconds:.0f} s |")


def evaluation(project: asm.Project, method: str, train: Split) -> None:
    began = time.perf_counter()
    for _ in range(2):
        model = asm.train(project, method=method)
    trained = time.perf_counter()
    for image in train.images:
        model.fit(image)
    fitted = time.perf_counter()
    asm.evaluate(project, project.path / "report", methods=[method])
    seconds, allowed = time.perf_counter() - fitted, 2.5 * (trained - began) + fitted - trained
    print(f"| Five-fold `evaluate` of 40 cases, with its report | {seconds:.1f} s |")
    print(f"| Five trainings and 40 fits | {allowed:.1f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--memory", action="store_true", help="compare 1,000 images with 10,000 instead")
    arguments = parser.parse_args()
    train, test = (load(arguments.data, "lungs", split) for split in ("train", "test"))
    images = sorted((arguments.data / "lungs" / "test" / "images").glob("*.png"))
    print(f"| `{arguments.method}` | Cost |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        project = write_sample_project(Sample(**vars(train)), folder / "project", len(train.names))
        asm.save_model(model := asm.train(project, method=arguments.method), folder / "m.asm")
        model.fit(test.images[0])
        if arguments.memory:
            memory(images, folder)
        else:
            throughput(model, test, images, folder)
            evaluation(project, arguments.method, train)


if __name__ == "__main__":
    main()
