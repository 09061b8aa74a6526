"""Drags per case as the model learns: `python -m benchmarks.simulated_user DATA_FOLDER [METHOD]`.

The first lung case is outlined by hand. On each later one, the user drags the proposal's worst place to the true
contour until the overlap is 0.95, and accepts that outline, which is all that the model ever learns from.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.datasets import load
from napari_asm.core.arrays import Array
from napari_asm.core.methods import DEFAULT_METHOD
from napari_asm.core.scoring.overlap import overlap
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.store import Project
from napari_asm.workflows.samples import Sample, write_sample_project
from tests.support.desk import Desk
from tests.support.simulated_drags import worst_place

GOAL, MOST_DRAGS = 0.95, 80
RETRAIN_GROWTH = 2
"""The workbench retrains after every case. To save time, this waits until there are twice as many."""
BANDS = (2, 6, 11, 21, 41, 87)


def lung_project(data: Path, folder: Path, n_accepted: int, n_cases: int | None = None) -> tuple[Project, list[Array]]:
    train, test = load(data, "lungs", "train"), load(data, "lungs", "test")
    both = train.names + test.names, train.images + test.images, train.shapes + test.shapes
    sample = Sample(train.template, *(items[:n_cases] for items in both))
    return write_sample_project(sample, folder, n_accepted), sample.shapes


def correct(desk: Desk, template: Template, truth: Array) -> tuple[float, int, float]:
    """The proposal's overlap, the number of drags, and the final overlap."""
    scores = [overlap(template, desk.draft.shape, truth)]
    while scores[-1] < GOAL and len(scores) <= MOST_DRAGS:
        pin = worst_place(template, desk.draft.shape, truth)
        desk.drag(pin.grabbed or pin.position, pin.position)
        scores.append(overlap(template, desk.draft.shape, truth))
    return scores[0], len(scores) - 1, scores[-1]


def go_through(data: Path, method: str, *, learning: bool) -> Array:
    """What `correct` returns, for the second case and each later one."""
    with tempfile.TemporaryDirectory() as scratch:
        lungs, truths = lung_project(data, Path(scratch), n_accepted=1)
        assert lungs.template is not None
        desk, trained_on, results = Desk().open(lungs.path), 0, []
        for n_accepted, truth in enumerate(truths[1:], 1):
            if n_accepted == 1 or (learning and n_accepted >= RETRAIN_GROWTH * trained_on):
                desk.do(lambda session: session.trainer.train(method, {}))
                trained_on = n_accepted
            desk.key("J")
            results.append(correct(desk, lungs.template, truth))
            desk.do(lambda session: session.mark([session.case.id], "accepted"))
            print(f"case {n_accepted + 1}: {results[-1][1]} drags", file=sys.stderr)
    return np.array(results)


def main(data: Path, method: str) -> None:
    taught, untaught = (go_through(data, method, learning=learning) for learning in (True, False))
    print(
        f"| Cases | Proposal's overlap | Drags per case | Most | No drag | Reached {GOAL} | Drags without retraining |"
    )
    print("|---|---|---|---|---|---|---|\n| 1, by hand | | 80 clicks | | | | |")
    for first, stop in [*pairwise(BANDS), (BANDS[0], BANDS[-1])]:
        band = slice(first - 2, stop - 2)
        before, drags, after = taught[band].T
        counts = f"{drags.mean():.1f} | {drags.max():.0f} | {(drags == 0).mean():.0%} | {(after >= GOAL).mean():.0%}"
        print(f"| {first} to {stop - 1} | {before.mean():.3f} | {counts} | {untaught[band, 1].mean():.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else DEFAULT_METHOD)
