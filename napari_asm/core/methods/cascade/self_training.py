"""Learning from unlabelled images by self-training: the most confident fits join the examples, in growing shares."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from napari_asm.core.imaging.prepared_image import PreparedImage, prepare
from napari_asm.core.methods.cascade.edge_bias import toward_edges
from napari_asm.core.methods.shared.object_frame import LARGEST_RADIUS
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.model import Model
from napari_asm.core.search.training_set import Example, TrainingSet, evenly, readable
from napari_asm.core.stats.alignment import rms_radius
from napari_asm.core.threads import map_threads

MAX_POOL = 48
"""Unlabelled images that are used, spread over all. More would cost time, and add little to these."""
MAX_PLATES = 8
"""The same where an image holds several objects."""
ROUNDS = ((0.3, 0.25), (0.6, 0.5), (0.85, 0.5))
"""For each round, the share of the pool that may join, and the least confidence with which a fit does."""
DRAFT_EFFORT = 0.5
"""The models between the first and the last only choose fits, so they are trained at this effort."""
FEW = 3
"""Fewer true examples than this need the first round, and their slips of the hand do not average out."""
EDGE_SHARE = 0.75
"""How far the last fits of a single example move toward the edge. The example itself pulls a third of that back."""
MANY = 30
"""With this many true examples the model's own fits teach it nothing more."""
KEPT_PIXELS = 1_500_000
"""A pool image is halved until it is this small, as long as the object keeps half the size of its view."""

Trainer = Callable[[TrainingSet, Progress, float], Model]


def learns_from_pool(data: TrainingSet) -> bool:
    """Whether `self_train` has anything to do."""
    return bool(data.unlabelled) and len(data) < MANY


def self_train(model: Model, data: TrainingSet, train: Trainer, progress: Progress) -> Model:
    """A model that has also learned from the fits of `data.unlabelled`, starting with those of `model`."""
    radius, first = float(np.median(rms_radius(data.shapes))), model
    images = [
        _reduced(image, radius)
        for image in readable(evenly(data.unlabelled, MAX_PLATES if model.several else MAX_POOL))
    ]
    rounds = ROUNDS if len(data) < FEW else ROUNDS[1:]
    for number, (share, least) in enumerate(rounds):
        report, fits = portion(progress, number / len(rounds), (number + 1) / len(rounds)), []
        for found in map_threads(partial(_examples, model), images):
            fits.append(found)
            report("Learning from unlabelled images", 0.3 * len(fits) / len(images))
        fits = sorted((found for found in fits if found and found[0][0] >= least), key=lambda found: -found[0][0])
        own = [example for found in fits[: math.ceil(share * len(images))] for sure, example in found if sure >= least]
        if not own:
            return first
        last = number == len(rounds) - 1
        if last and len(data) < FEW and not model.several:
            own = toward_edges(data.template, own, EDGE_SHARE / len(data))
        more = replace(data, examples=[*data.examples, *own[:MAX_POOL]], n_fitted=min(len(own), MAX_POOL))
        model = train(more, portion(report, 0.3, 1), 1.0 if last else DRAFT_EFFORT)
    return model


def _reduced(image: PreparedImage, radius: float) -> PreparedImage:
    """The image, halved if it is large, as an input of its own. The pool stays in memory through all rounds."""
    times = 0
    while math.prod(image.shape) > KEPT_PIXELS * 4**times and radius / 2**times > LARGEST_RADIUS:
        times += 1
    return prepare(image.halved(times)).mixed(image.mix or (1.0,))


def _examples(model: Model, image: PreparedImage) -> list[tuple[float, Example]]:
    """The model's fits of an image as examples, each with its confidence, most confident first."""
    fits = model.fit_all(replace(image, _cache={})) if model.several else [model.fit(replace(image, _cache={}))]
    examples = []
    for fit in fits:
        siblings = tuple(other.landmarks for other in fits if other is not fit)
        examples.append((fit.confidence, Example("unlabelled", lambda: image, fit.landmarks, siblings=siblings)))
    return examples
