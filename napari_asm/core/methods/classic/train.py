"""Training of the papers' two methods (van Ginneken 2002, section IV-C)."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.methods.classic.appearance import Appearance
from napari_asm.core.methods.classic.canvas import PlaceOnCanvas
from napari_asm.core.methods.classic.mahalanobis import learn_gaussians
from napari_asm.core.methods.classic.optimal_features.train import learn_classifiers
from napari_asm.core.methods.classic.profiles import ProfileModel, StrongestEdge, level_blur, make_profiles, sample_grey
from napari_asm.core.methods.classic.search import Level, SearchRules
from napari_asm.core.methods.classic.settings import OptimalFeatureSettings, PaperSettings, ProfileSettings
from napari_asm.core.methods.classic.training_samples import CanvasSet, place_examples
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel, build_shape_model

Trained = tuple[ShapeModel, tuple[Stage, ...]]


def train_profiles(data: TrainingSet, settings: ProfileSettings, progress: Progress) -> Trained:
    """The original Active Shape Model: a Gaussian model of the grey-level profile per landmark and level."""
    placed = place_examples(data, settings.reduction, portion(progress, 0, 0.4))
    levels, half_length = range(settings.n_levels), settings.profile_half_length
    if settings.profile == "strongest-edge":
        return _assemble(placed, settings, [StrongestEdge(level_blur(level), whole_gradient=True) for level in levels])

    def take(image: PreparedImage, shape: Array) -> Array:
        directions = placed.probes.directions(shape)
        lines = (placed.probes.points(shape, directions * 2**level, half_length + 1) for level in levels)
        return np.stack([sample_grey(image, line, level_blur(level)) for level, line in enumerate(lines)])

    key = ("grey profiles", settings.n_levels, half_length)
    grey = np.stack(placed.sample(range(len(data)), key, take, portion(progress, 0.4, 0.95)), axis=1)
    profiles = make_profiles(grey, settings.profile, half_length)[..., 0, :]
    gaussians = [learn_gaussians(profiles[level], placed.seen, settings.profile_modes) for level in levels]
    return _assemble(placed, settings, [ProfileModel(settings.profile, level_blur(n), gaussians[n]) for n in levels])


def train_optimal_features(data: TrainingSet, settings: OptimalFeatureSettings, progress: Progress) -> Trained:
    """A nearest-neighbour classifier on selected features per landmark and level."""
    placed = place_examples(data, settings.reduction, portion(progress, 0, 0.05))
    return _assemble(placed, settings, learn_classifiers(placed, settings, portion(progress, 0.05, 0.99)))


def _assemble(placed: CanvasSet, settings: PaperSettings, appearances: Sequence[Appearance]) -> Trained:
    """The shape model in training pixels, and the stages from coarse to fine. Modes grow at the coarsest level."""
    shape_model = build_shape_model(
        placed.shapes,
        align=settings.align,
        explained_variance=settings.variance_to_explain,
        n_modes=settings.n_modes,
        weighted_alignment=settings.weighted_alignment,
        tangent=settings.tangent,
        bound=settings.bound,
        max_deviations=settings.max_deviations,
    )
    rules = SearchRules(**{field.name: getattr(settings, field.name) for field in fields(SearchRules)})
    *finer, coarsest = (
        Level(n, appearance, replace(rules, grow_modes=False)) for n, appearance in enumerate(appearances)
    )
    placing = PlaceOnCanvas.around(placed.canvas, shape_model, placed.shapes)
    return shape_model.enlarged(placed.canvas.reduction), (placing, replace(coarsest, rules=rules), *finer[::-1])
