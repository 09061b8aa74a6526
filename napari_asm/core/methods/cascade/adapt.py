"""Training `cascade` with all that a training set offers: its channels, and its unlabelled images."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from napari_asm.core.imaging.prepared_image import Mix, PreparedImage
from napari_asm.core.methods.cascade.channel_mix import learn_mix
from napari_asm.core.methods.cascade.self_training import learns_from_pool, self_train
from napari_asm.core.methods.cascade.settings import CascadeSettings
from napari_asm.core.methods.cascade.train import train_cascade
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.channels import mixes_to_try
from napari_asm.core.search.model import Model
from napari_asm.core.search.training_set import Example, TrainingSet, Unlabelled

Item = TypeVar("Item", Example, Unlabelled)
FIRST_SHARE = 0.3
"""The share of the time that the first model takes, where unlabelled images follow."""


def train_adapted(
    data: TrainingSet,
    settings: CascadeSettings,
    assemble: Callable[..., Model],
    progress: Progress,
    on_model: Callable[[Model], object],
) -> Model:
    """The final model. `assemble` makes one of a shape model and stages, and `on_model` is given the first."""
    mix = learn_mix(data)
    examples = [_mixed(example, mix) for example in data.examples]
    unlabelled, absent = ([_mixed(image, mix) for image in images] for images in (data.unlabelled, data.absent))
    data = replace(data, examples=examples, unlabelled=unlabelled, absent=absent)

    def train(data: TrainingSet, progress: Progress, effort: float) -> Model:
        return assemble(*train_cascade(data, settings, progress, effort), channels=mix, n_unlabelled=data.n_fitted)

    goes_on = settings.locate and learns_from_pool(data)
    model = train(data, portion(progress, 0, FIRST_SHARE if goes_on else 1), 1.0)
    on_model(model)
    return self_train(model, data, train, portion(progress, FIRST_SHARE, 1)) if goes_on else model


def _mixed(item: Item, mix: Mix) -> Item:
    def load() -> PreparedImage:
        image = item.prepared()
        return image.mixed(mixes_to_try(mix, image)[0])

    return replace(item, load=load)
