"""The methods that train a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, silent
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.threads import serial_blas


class Settings(BaseModel):
    """A method's parameters. Each field has a `description`, and as its `title` the paper's symbol if it has one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: int = Field(0, ge=0, description="The same data and seed give the same model.")
    locate: bool = Field(False, description="First find the object anywhere in the image, at any size.")
    any_rotation: bool = Field(False, description="Find the object at any angle, not only those seen in training.")
    mirrored: bool = Field(False, description="Also find its mirror image, such as a left hand after right ones.")


@dataclass(frozen=True)
class Method:
    """Where to find a method's settings class and its training function, which are imported only when needed.

    Unless it is `whole`, its stages are given the cascade's locator (on request), pins and confidence. An adapter
    runs the training function itself, to learn from channels and unlabelled images too.
    """

    settings_name: str
    trainer_name: str
    whole: bool = False
    ndim: int = 2
    adapter_name: str = ""

    @property
    def settings(self) -> type[Settings]:
        return _resolve(self.settings_name)

    @property
    def trainer(self) -> Callable[[TrainingSet, Any, Progress], tuple[ShapeModel, tuple[Stage, ...]]]:
        return _resolve(self.trainer_name)


METHODS = {
    "cascade": Method(
        "methods.cascade.settings:CascadeSettings",
        "methods.cascade.train:train_cascade",
        whole=True,
        adapter_name="methods.cascade.adapt:train_adapted",
    ),
    "optimal-features": Method(
        "methods.classic.settings:OptimalFeatureSettings", "methods.classic.train:train_optimal_features"
    ),
    "profiles": Method("methods.classic.settings:ProfileSettings", "methods.classic.train:train_profiles"),
    "surface": Method(
        "methods.surface.settings:SurfaceSettings", "methods.surface.train:train_surface", whole=True, ndim=3
    ),
}
DEFAULT_METHOD = "cascade"
VOLUME_METHOD = "surface"
"""What the default is for a 3-D template."""


def make_settings(method: str, values: Mapping[str, Any]) -> Settings:
    """The method's settings with `values` in place of the defaults. Values may be text, as typed."""
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; choose from: {', '.join(METHODS)}")
    kind = METHODS[method].settings
    if unknown := sorted(set(values) - set(kind.model_fields)):
        raise InputError(f"method {method} has no setting {unknown[0]!r}; it has: {', '.join(kind.model_fields)}")
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"setting {'.'.join(map(str, problem['loc']))} of {method}: {problem['msg']}") from None


def train_model(
    data: TrainingSet,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    on_model: Callable[[Model], object] | None = None,
) -> Model:
    """Train `method` on `data`. `on_model` is given a first model, before any learning from unlabelled images."""
    method = VOLUME_METHOD if method == DEFAULT_METHOD and data.ndim == 3 else method
    checked = make_settings(method, settings or {})
    if METHODS[method].ndim != data.ndim:
        raise InputError(f"method {method} is for {METHODS[method].ndim}-D shapes, and these are {data.ndim}-D")
    values, several = checked.model_dump(mode="json"), any(example.siblings for example in data.examples)

    def assemble(shape_model: ShapeModel, stages: tuple[Stage, ...], **learned: Any) -> Model:
        learned |= {"direction": data.direction, "several": several, "voxel_size": data.voxel_size}
        return Model(data.template, shape_model, stages, method, values, len(data), **learned)

    chosen, announce = METHODS[method], on_model or (lambda model: None)
    import_module("scipy.linalg")  # now, so that its copy of BLAS is limited too
    with serial_blas:
        if chosen.adapter_name:
            model = _resolve(chosen.adapter_name)(data, checked, assemble, progress, announce)
        else:
            train = (
                chosen.trainer
                if chosen.whole
                else partial(_resolve("methods.wrap_method:train_wrapped"), chosen.trainer)
            )
            announce(model := assemble(*train(data, checked, progress)))
    progress("Trained", 1.0)
    return model


def _resolve(name: str) -> Any:
    return resolve_name(f"napari_asm.core.{name}")
