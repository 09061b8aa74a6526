"""The benchmark sets, and the default method trained on them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import napari_asm as asm
from napari_asm.core.arrays import Array
from napari_asm.core.methods import train_model
from napari_asm.core.search.training_set import Example, TrainingSet, Unlabelled
from tests.support.real_data import SETS, Split, load, score

__all__ = ["SETS", "Split", "load", "score", "trained"]


def trained(split: Split, unlabelled: Sequence[Array] = (), on_model: Any = None, **settings: Any) -> asm.Model:
    """The default method, trained on a split and on images with no outline."""
    rows = list(zip(split.names, split.images, split.shapes, strict=True))
    examples = [
        Example(
            name, partial(np.asarray, image), shape, siblings=[s for n, _, s in rows if n == name and s is not shape]
        )
        for name, image, shape in rows
    ]
    pool = [Unlabelled(str(n), partial(np.asarray, image)) for n, image in enumerate(unlabelled)]
    return train_model(TrainingSet(split.template, examples, pool), settings=settings, on_model=on_model)
