"""The default method beside dlib, menpofit's patch AAM and a U-Net: warm, on two cores, in one run.

python -m benchmarks.speed DATA_FOLDER --peers PYTHON --menpo PYTHON

The two interpreters need benchmarks/peers/requirements.txt and requirements-menpo.txt. Run it on an idle Linux machine,
or with --one-core, which counts CPU time.
"""

import argparse
import resource
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil

import napari_asm as asm
from benchmarks.commands import cost
from benchmarks.datasets import SETS, Split, load, score, trained
from benchmarks.papers import print_table
from benchmarks.peers.exchange import clock
from benchmarks.pinning import worst_place
from napari_asm.core.arrays import Array
from napari_asm.core.scoring.overlap import polygon_overlap

T = TypeVar("T")
OURS, DLIB, AAM, UNET = "cascade", "dlib", "Patch AAM", "U-Net"
UNET_STEPS = 600
"""The U-Net's training time is that of so many steps, however many were run."""
MODULES = {DLIB: "dlib_trees", AAM: "patch_aam", UNET: "unet"}
RATIOS = (
    ("self_training", UNET, "training"),
    ("training", DLIB, "training"),
    ("training", UNET, "training"),
    ("fit", AAM, "fit"),
    ("refit", AAM, "fit"),
)
"""Our time, the peer, and the peer's time."""


@dataclass(frozen=True)
class Result:
    """One method on one set, in seconds and megabytes. `memory` is the whole process's peak in training."""

    score: float
    training: float
    fit: float
    refit: float | None = None
    memory: float | None = None
    file: float | None = None
    self_training: float | None = None


Results = dict[str, dict[str, Result]]
"""By method, then by set."""


def timed(function: Callable[..., T], *arguments: object, **keywords: object) -> tuple[T, float]:
    began = clock()
    return function(*arguments, **keywords), clock() - began


def ours(training: Split, test: Split) -> Result:
    """Run this in a new process, so that the peak memory is its own."""
    warm = asm.train(training.images[:3], training.shapes[:3], template=training.template)
    fit = warm.fit(training.images[0])
    warm.refit(fit, [worst_place(fit.template, fit.landmarks, training.shapes[0])])
    del warm, fit
    model, seconds = timed(asm.train, training.images, training.shapes, template=training.template)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    rows = []
    for image, truth in zip(test.images, test.shapes, strict=True):
        fit, fitting = timed(model.fit, image)
        _, refitting = timed(model.refit, fit, [worst_place(fit.template, fit.landmarks, truth)])
        rows.append((score(test.template, fit.landmarks, truth), fitting, refitting))
    with tempfile.TemporaryDirectory() as folder:
        asm.save_model(model, Path(folder, "model.asm"))
        size = Path(folder, "model.asm").stat().st_size / 1e6
    mean_score, fitting, refitting = np.mean(rows, axis=0)
    pooled = timed(trained, training.pick(range(5)), training.images[5:])[1] if len(training.images) > 5 else None
    return Result(mean_score, seconds, fitting, refitting, memory, size, pooled)


def output_score(template: asm.Template, output: Array, truth: Array) -> float:
    """The score of a peer's shape, or of its masks, each taken as the contour halfway between its pixels."""
    from skimage.measure import find_contours

    if output.dtype != bool:
        return score(template, output, truth)
    contours = (max(find_contours(np.pad(mask, 1), 0.5), key=len, default=np.empty((0, 2))) - 1 for mask in output)
    pairs = zip(contours, template.slices, strict=True)
    return float(np.mean([polygon_overlap(contour, truth[span]) if len(contour) else 0 for contour, span in pairs]))


def peer(python: Path, module: str, name: str, training: Split, test: Split, arguments: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        task, answer = Path(folder, "task.npz"), Path(folder, "result.npz")
        sizes = [span.stop - span.start for span in training.template.slices]
        cases: dict[str, Any] = {"images": training.images, "shapes": training.shapes, "test_images": test.images}
        np.savez(task, name=name, part_sizes=sizes, quick=arguments.quick, unet_steps=arguments.unet_steps, **cases)
        cost([python, "-m", f"benchmarks.peers.{module}", task, answer])
        with np.load(answer) as result:
            scores = [output_score(test.template, *pair) for pair in zip(result["outputs"], test.shapes, strict=True)]
            share = arguments.unet_steps / UNET_STEPS if module == "unet" else 1
            return Result(float(np.mean(scores)), float(result["training"]) / share, float(result["fit"]))


def measure(name: str, arguments: argparse.Namespace) -> Iterator[tuple[str, Result]]:
    training, test = load(arguments.data, name, arguments.train), load(arguments.data, name, "test")
    test = test.pick(range(3)) if arguments.quick else test
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        result = process.submit(ours, training, test).result()
    yield OURS, result
    for method, python in {DLIB: arguments.peers, AAM: arguments.menpo, UNET: arguments.peers}.items():
        if python and method in arguments.only and (method != UNET or training.template.regions):
            yield method, peer(python, MODULES[method], name, training, test, arguments)


def rows(results: Results, field: str, style: str, factor: float, summary: Callable | None) -> Iterator[list[str]]:
    for method, by_set in results.items():
        values = {name: factor * value for name, one in by_set.items() if (value := getattr(one, field)) is not None}
        if values:
            cells = [format(values[name], style) if name in values else "" for name in results[OURS]]
            yield [method, *cells, *([format(summary(values.values()), style)] if summary else [])]


def ratio_rows(results: Results) -> Iterator[list[str]]:
    """A total covers only the sets that the peer can run."""

    def ratio(own: str, method: str, theirs: str, names: Iterable[str]) -> str:
        pairs = [(getattr(results[method][name], theirs), getattr(results[OURS][name], own)) for name in names]
        slow, fast = np.sum(pairs, axis=0)
        return f"{slow / fast:.1f}"

    for own, method, theirs in RATIOS:
        if (sets := results.get(method)) and all(getattr(one, own) for one in results[OURS].values()):
            cells = [ratio(own, method, theirs, [name]) if name in sets else "" for name in results[OURS]]
            yield [f"Our {own} beside the {theirs} of {method}", *cells, ratio(own, method, theirs, sets)]


def report(results: Results) -> None:
    header = ["", *results[OURS]]
    print_table("Mean overlap on test (wings: point error in pixels)", header, rows(results, "score", ".3f", 1, None))
    print_table("Training, s", [*header, "Total"], rows(results, "training", ".1f", 1, sum))
    print_table("From 5 and 35 unlabelled, s", [*header, "Total"], rows(results, "self_training", ".1f", 1, sum))
    print_table("One fit, ms", [*header, "Total"], rows(results, "fit", ".1f", 1000, sum))
    print_table("One refit after a pin, ms", [*header, "Total"], rows(results, "refit", ".1f", 1000, sum))
    print_table("Peak memory in training, MB", [*header, "Most"], rows(results, "memory", ".0f", 1, max))
    print_table("Model file, MB", [*header, "Most"], rows(results, "file", ".1f", 1, max))
    print_table("Times faster", [*header, "Total"], ratio_rows(results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", type=Path, help="a Python with dlib and PyTorch")
    parser.add_argument("--menpo", type=Path, help="a Python with menpofit")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--train", choices=("train", "first5"), default="train", help="all 40 cases, or five")
    parser.add_argument("--only", nargs="+", choices=MODULES, default=MODULES, help="the peers to run")
    parser.add_argument("--quick", action="store_true", help="check the set-up: token trainings, three test images")
    parser.add_argument("--unet-steps", type=int, default=UNET_STEPS, help="most of the run's time goes here")
    parser.add_argument("--one-core", action="store_true", help="one core and its CPU time, for a busy machine")
    arguments = parser.parse_args()
    psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[: 2 - arguments.one_core])
    results: Results = {}
    for name in arguments.sets:
        for method, result in measure(name, arguments):
            print(name, method, result, file=sys.stderr, flush=True)
            results.setdefault(method, {})[name] = result
    note = ", token trainings" if arguments.quick else ""
    print(f"{arguments.train}, {2 - arguments.one_core} cores, {arguments.unet_steps} U-Net steps{note}")
    report(results)


if __name__ == "__main__":
    main()
