"""What every peer does: `python -m benchmarks.peers.NAME TASK.npz RESULT.npz`."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

Fitter = Callable[[np.ndarray], np.ndarray]
"""From an image to its (n_landmarks, 2) shape in (row, col), or to one boolean mask for each part."""


@dataclass(frozen=True)
class Task:
    """One set's training cases. `part_sizes` counts each part's landmarks; `quick` asks for a token training."""

    name: str
    images: np.ndarray
    shapes: np.ndarray
    part_sizes: np.ndarray
    quick: bool
    unet_steps: int


def clock() -> float:
    """Wall time; or CPU time for a process held to one core, which is the same but leaves other programs out."""
    return time.process_time() if len(os.sched_getaffinity(0)) == 1 else time.perf_counter()


def serve(prepare: Callable[[Task], Callable[[], Fitter]]) -> None:
    """`prepare` warms the library up, untimed, and returns the training to time."""
    with np.load(sys.argv[1]) as given:
        task = Task(**{field.name: given[field.name][()] for field in fields(Task)})
        test_images = given["test_images"]
    train = prepare(task)
    began = clock()
    fit = train()
    training = clock() - began
    fit(task.images[0])
    began = clock()
    outputs = [fit(image) for image in test_images]
    np.savez(sys.argv[2], training=training, fit=(clock() - began) / len(outputs), outputs=outputs)
