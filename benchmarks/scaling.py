"""Time and memory against image size, landmarks and training cases, on the generated bones.

python -m benchmarks.scaling [--method NAME] [--only pixels|landmarks|cases]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

import napari_asm as asm
from benchmarks.commands import PROGRAM, cost
from napari_asm.core.methods import DEFAULT_METHOD
from napari_asm.core.phantoms import SIDE
from napari_asm.core.scoring.metrics import boundary_errors
from napari_asm.core.shapes.contours import resample
from napari_asm.workflows.samples import Sample, bones, write_sample_project

T = TypeVar("T")
N_TEST = 4


@dataclass(frozen=True)
class Size:
    pixels: int = 256
    landmarks: int = 48
    cases: int = 10


STEPS = {"pixels": (128, 256, 1024, 4096), "landmarks": (12, 500), "cases": (1, 100, 1000)}


def sized(size: Size) -> Sample:
    """The training cases, then the test cases."""
    sample, counts = bones(size.cases + N_TEST), (size.landmarks - size.landmarks // 3, size.landmarks // 3)
    parts = list(zip(sample.template.spans(), counts, strict=True))
    shapes = [
        np.concatenate([resample(shape[span], count, part.is_closed) for (part, span), count in parts])
        for shape in sample.shapes
    ]
    return replace(
        sample,
        template=asm.Template(tuple(asm.Part(part.name, part.kind, count) for (part, _), count in parts)),
        images=[cv2.resize(image, (size.pixels, size.pixels)) for image in sample.images],
        shapes=[(shape + 0.5) * size.pixels / SIDE - 0.5 for shape in shapes],
    )


def timed(job: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return job(), time.perf_counter() - began


def measure(size: Size, method: str, folder: Path) -> str:
    sample = sized(size)
    project = write_sample_project(sample, folder / "project", size.cases)
    images, truths = sample.images[-N_TEST:], sample.shapes[-N_TEST:]
    train = cost([*PROGRAM, "train", project.path, "-o", folder / "m.asm", "--method", method, "--no-unlabelled"])
    model, training = timed(lambda: asm.train(project, method=method, unlabelled=False))
    model.fit(images[0])
    fits, fitting = timed(lambda: [model.fit(image) for image in images])
    pin = asm.Pin((fits[0].landmarks[3, 0] + size.pixels / 50, fits[0].landmarks[3, 1]))
    refitting = min(timed(lambda: model.refit(fits[0], [pin]))[1] for _ in range(3))
    files = [project.image_path(project.case(name)) for name in sample.names[-N_TEST:]]
    segment = cost([*PROGRAM, "segment", folder / "m.asm", *files, "-o", folder / "results"])
    errors = [boundary_errors(model.template, fit.landmarks, truth) for fit, truth in zip(fits, truths, strict=True)]
    cells = [
        *(f"{value:,}" for value in vars(size).values()),
        f"{training:.1f} s",
        f"{1000 * fitting / N_TEST:.0f} ms",
        f"{1000 * refitting:.0f} ms",
        f"{train.seconds:.1f} s, {train.megabytes:.0f} MB",
        f"{segment.seconds:.1f} s",
        f"{(folder / 'm.asm').stat().st_size / 2**20:.1f} MB",
        f"{100 * np.mean(errors) / size.pixels:.2f} %",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not needed: the images are generated")
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--only", choices=STEPS)
    arguments = parser.parse_args()
    warm = bones(2)
    asm.train(warm.images, warm.shapes, template=warm.template, method=arguments.method).fit(warm.images[0])
    print("| Side | Landmarks | Cases | Train | Fit | Refit | `train` | `segment`, 4 images | Model | Error / side |")
    print("|---" * 10 + "|")
    for name in [arguments.only] if arguments.only else STEPS:
        for value in STEPS[name]:
            with tempfile.TemporaryDirectory() as scratch:
                print(measure(Size(**{name: value}), arguments.method, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
