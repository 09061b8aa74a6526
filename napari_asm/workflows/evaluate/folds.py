"""Training on some cases, and fitting and scoring the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.grouping import grouped
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods import METHODS, train_model
from napari_asm.core.progress import Progress, portion
from napari_asm.core.scoring.overlap import match_objects
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Click, Fit
from napari_asm.core.search.training_set import Example, TrainingSet, Unlabelled
from napari_asm.core.stats.imputation import complete_shapes
from napari_asm.core.threads import map_threads, serial_blas
from napari_asm.io.project.case import CaseInfo
from napari_asm.workflows.evaluate.scores import CaseScore, ObjectCount, score_case
from napari_asm.workflows.evaluate.variants import Variant

KEPT_PIXELS = 12_000_000
"""Images are kept with their features from fold to fold, until they add up to this many pixels: 2 GB at most."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One training and its fits, on cases given by index. Training sees no unlabelled image that is `hidden`."""

    variant: Variant
    fold: int
    train: Array
    test: Array
    hidden: frozenset[str]


@dataclass(eq=False)
class Tested:
    """The scores of fits, those of the shape model fitted to the truth, and the objects counted."""

    fits: list[CaseScore] = field(default_factory=list)
    bounds: list[CaseScore] = field(default_factory=list)
    counts: list[ObjectCount] = field(default_factory=list)

    def add(self, other: "Tested") -> None:
        """Take in the scores of further cases."""
        self.fits += other.fits
        self.bounds += other.bounds
        self.counts += other.counts


@dataclass(eq=False)
class TrialRunner:
    """The task that runs trials on `data`, whose examples are `cases`.

    `unscored` has an entry for each plane with several cases: the outlines there that are no truth, and that a fit
    may find without being false. Unless `find_all`, the search for a specimen on such a plane starts at its centre.
    """

    data: TrainingSet
    cases: Sequence[CaseInfo]
    unscored: Mapping[tuple[object, ...], Sequence[Array]]
    find_all: bool
    _kept: dict[str, PreparedImage] = field(default_factory=dict)

    def __reduce__(self) -> tuple[object, ...]:
        """Go to a worker without the images."""
        return TrialRunner, (self.data, self.cases, self.unscored, self.find_all)

    def __call__(self, trial: Trial, progress: Progress) -> Tested:
        """Train, and test plane by plane."""
        title = f"{trial.variant.label}, fold {trial.fold + 1}"
        unlabelled, absent = (
            [self._keeping(one) for one in pool if one.name not in trial.hidden]
            for pool in (self.data.unlabelled, self.data.absent)
        )
        data = TrainingSet(self.data.template, [self._examples[index] for index in trial.train], unlabelled, absent)
        training = portion(lambda message, fraction: progress(f"{title}: {message}", fraction), 0, 0.9)
        model = train_model(data, trial.variant.method, trial.variant.settings, training)
        planes = grouped((self.cases[index].place, index) for index in trial.test.tolist())
        tested, n_threads = Tested(), 1 if model.ndim == 3 else None
        with serial_blas:
            for own in map_threads(partial(self._test, model, trial.fold), planes.values(), n_threads):
                tested.add(own)
                progress(f"{title}: Fitting", 0.9 + 0.1 * len(tested.fits) / len(trial.test))
        return tested

    @cached_property
    def _examples(self) -> list[Example]:
        return [self._keeping(example) for example in self.data.examples]

    def _keeping(self, source: Any) -> Any:
        return replace(source, load=partial(self._image, source))

    def _image(self, source: Example | Unlabelled) -> PreparedImage:
        if source.name in self._kept:
            return self._kept[source.name]
        image = source.prepared() if isinstance(source, Example) else source.prepared(self.data.ndim)
        if image.raw.size + sum(kept.raw.size for kept in list(self._kept.values())) <= KEPT_PIXELS:
            self._kept[source.name] = image
        return image

    def _test(self, model: Model, fold: int, indices: Sequence[int]) -> Tested:
        """The specimens of one plane or volume."""
        examples, case, tested = [self.data.examples[index] for index in indices], self.cases[indices[0]], Tested()
        image, truths = self._image(examples[0]), [example.shape for example in examples]
        fits: Sequence[Fit | None]
        if self.find_all:
            found = model.fit_all(image, case.search_size)
            known = [*truths, *self.unscored.get(case.place, ())]
            matches = {
                true: found[own] for own, true in match_objects(model.template, [f.landmarks for f in found], known)
            }
            fits = [matches.get(number) for number in range(len(truths))]
            n_missed = sum(fit is None for fit in fits)
            tested.counts.append(ObjectCount(indices[0], len(fits) - n_missed, n_missed, len(found) - len(matches)))
        else:
            starts = [Click(tuple(np.nanmean(one, axis=0))) if case.place in self.unscored else None for one in truths]
            fits = [model.fit(image, case.search_size, start=start) for start in starts]

        def score(index: int, shape: Array, confidence: float | None = None) -> CaseScore:
            truth = self.data.examples[index].shape, self.data.examples[index].voxels
            measures = score_case(model.template, self.cases[index], image.input_shape, (shape, None), truth)
            return CaseScore(index, shape, measures, fold, confidence)

        for index, truth, fit in zip(indices, truths, fits, strict=True):
            tested.fits.append(score(index, fit.landmarks, fit.confidence) if fit else score(index, truth * np.nan))
            if not METHODS[model.method].whole:  # the others' searches do not use the shape model
                tested.bounds.append(score(index, _shape_model_fit(model, image, truth)))
        return tested


def _shape_model_fit(model: Model, image: PreparedImage, truth: Array) -> Array:
    """The shape model fitted directly to the true landmarks (van Ginneken 2002, section V-B)."""
    seen, target = present(truth), transform(image.from_input, truth)
    if seen.all():
        return transform(image.to_input, model.shape_model.fit(target))
    target = complete_shapes(model.template, np.stack([model.shape_model.placed_mean, target]))[1]
    return transform(image.to_input, model.shape_model.fit(target, weights=seen + 1e-6))
