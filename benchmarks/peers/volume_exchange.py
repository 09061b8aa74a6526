"""What every peer for volumes does: `python -m benchmarks.peers.NAME TASK.npz RESULT.npz`."""

import sys
import time
from collections.abc import Callable

import numpy as np

Segmenter = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a volume and its voxel size to its labels."""


def serve(train: Callable[[str, list[tuple[np.ndarray, ...]], float], Segmenter], warm: bool) -> None:
    """`train` takes the set's name, its (volume, labels, voxel size) examples, and the share of its work to do.

    With `warm`, a token training and a fit come first, untimed. Times are CPU seconds.
    """
    with np.load(sys.argv[1]) as task:
        name, share, n_examples = str(task["name"]), float(task["share"]), int(task["n_examples"])
        cases = [(task[f"volume{n}"], task[f"truth{n}"], size) for n, size in enumerate(task["sizes"])]
    if warm:
        train(name, cases[:n_examples], 0.0)(*cases[0][::2])
    began = time.process_time()
    segment = train(name, cases[:n_examples], share)
    trained = time.process_time()
    labels = [segment(volume, size) for volume, _, size in cases[n_examples:]]
    np.savez(sys.argv[2], *labels, training=trained - began, fit=(time.process_time() - trained) / len(labels))
