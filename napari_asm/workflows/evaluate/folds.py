"""Training on some cases and fitting the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods import train_model
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Click
from napari_asm.core.search.training_set import Example, TrainingSet
from napari_asm.core.stats.imputation import complete_shapes
from napari_asm.core.threads import map_threads
from napari_asm.workflows.evaluate.variants import Variant
from napari_asm.workflows.parallel.worker_process import one_thread_each

KEPT_PIXELS = 12_000_000
"""Images are kept with their features from fold to fold, until they add up to this many pixels: 2 GB at most."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One training and its fits, on cases given by index."""

    variant: Variant
    fold: int
    train: Array
    test: Array


@dataclass(frozen=True, eq=False)
class Prediction:
    """A held-out case's fit, and the nearest that the shape model could come to its truth."""

    landmarks: Array
    confidence: float
    shape_model_fit: Array


@dataclass(eq=False)
class TrialRunner:
    """The task that runs trials. A case that is `crowded` shares its image, so its search starts at its centre."""

    data: TrainingSet
    crowded: Sequence[bool]
    _kept: dict[int, PreparedImage] = field(default_factory=dict)

    def __reduce__(self) -> tuple[object, ...]:
        return TrialRunner, (self.data, self.crowded)

    def __call__(self, trial: Trial, progress: Progress) -> list[Prediction]:
        title = f"{trial.variant.label}, fold {trial.fold + 1}"
        data = TrainingSet(self.data.template, [self._examples[index] for index in trial.train])
        training = portion(lambda message, fraction: progress(f"{title}: {message}", fraction), 0, 0.9)
        model = train_model(data, trial.variant.method, trial.variant.settings, training)
        predictions = []
        with one_thread_each():
            for prediction in map_threads(partial(self._predict, model), trial.test):
                predictions.append(prediction)
                progress(f"{title}: Fitting", 0.9 + 0.1 * len(predictions) / len(trial.test))
        return predictions

    @cached_property
    def _examples(self) -> list[Example]:
        return [replace(example, load=partial(self._image, index)) for index, example in enumerate(self.data.examples)]

    def _image(self, index: int) -> PreparedImage:
        if index in self._kept:
            return self._kept[index]
        image = self.data.examples[index].prepared()
        if image.raw.size + sum(kept.raw.size for kept in list(self._kept.values())) <= KEPT_PIXELS:
            self._kept[index] = image
        return image

    def _predict(self, model: Model, index: int) -> Prediction:
        image, truth = self._image(index), self.data.examples[index].shape
        row, col = np.nanmean(truth, axis=0)
        fit = model.fit(image, start=Click((row, col)) if self.crowded[index] else None)
        return Prediction(fit.landmarks, fit.confidence, _shape_model_fit(model, image, truth))


def _shape_model_fit(model: Model, image: PreparedImage, truth: Array) -> Array:
    """The shape model fitted directly to the true landmarks (van Ginneken 2002, section V-B)."""
    seen, target = present(truth), transform(image.from_input, truth)
    if seen.all():
        return transform(image.to_input, model.shape_model.fit(target))
    target = complete_shapes(model.template, np.stack([model.shape_model.placed_mean, target]))[1]
    return transform(image.to_input, model.shape_model.fit(target, weights=seen + 1e-6))
