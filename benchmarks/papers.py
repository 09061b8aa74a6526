"""The experiments of van Ginneken 2002 and Behiels 1999, on our sets.

python -m benchmarks.papers DATA_FOLDER [--only 2002|1999]
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import Split, load, score
from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage, prepare
from napari_asm.core.methods import METHODS, make_settings
from napari_asm.core.progress import silent
from napari_asm.core.scoring.cross_validation import paired_t_test
from napari_asm.core.scoring.metrics import boundary_errors, correspondence_errors
from napari_asm.core.search.model import Model
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import Pose, best_pose
from napari_asm.workflows.samples import bones
from napari_asm.workflows.train import array_training_set

EXPERIMENTS = {
    "Houses": ("houses", 0, False),
    "Right lung": ("lungs", 0, False),
    "Left lung": ("lungs", 1, False),
    "Corpus callosum": ("callosum", 0, True),
    "Fetal head": ("head", 0, True),
}
"""The set, its part, and whether shapes are aligned."""
PROFILES = ("strongest-edge", "intensity", "normalised-intensity", "gradient", "normalised-gradient")
SEARCHES = {"ASM": "independent", "MCP": "min-cost-path"}
BEHIELS = {"preset": "behiels", "reduction": 1}
ERRORS = ("Eca", "Eba", "Ecm", "Ebm")
OFFSETS = {
    "none": Pose(),
    **{f"{shift} px": Pose((0, shift)) for shift in (10, 20, 30)},
    **{f"x {scale}": Pose(scale=scale) for scale in (0.7, 0.85, 1.15, 1.3)},
    **{f"{angle} deg": Pose(angle=angle) for angle in (10, 20, 30)},
}
N_BONES, N_OFFSET_CASES = 40, 20
BONE_NOISE = 30
"""In grey levels. The phantom as generated is so sharp that every kind of profile finds every landmark."""
Trial = tuple[Model, PreparedImage, Array]


def one_part(split: Split, number: int) -> Split:
    span = split.template.slices[number]
    return replace(split, template=Template((split.template.parts[number],)), shapes=[s[span] for s in split.shapes])


def train_plain(data: TrainingSet, method: str, values: Mapping[str, Any]) -> Model:
    """The paper's own stages, without the product's locator, pins and confidence around them."""
    shape_model, stages = METHODS[method].trainer(data, make_settings(method, values), silent)
    return Model(data.template, shape_model, stages, method, values, len(data))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def table_3_row(folder: Path, title: str) -> list[str]:
    name, part, align = EXPERIMENTS[title]
    training, test = (one_part(load(folder, name, split), part) for split in ("train", "test"))
    data, images = (
        array_training_set(training.images, training.shapes, training.template),
        list(map(prepare, test.images)),
    )
    variants = [("profiles", {}), ("optimal-features", {}), ("optimal-features", {"cost": "modelled"})]
    models = [train_plain(data, method, {"align": align, **values}) for method, values in variants]
    fits = [[model.fit(image).landmarks for image in images] for model in models]
    fits.append([models[0].shape_model.fit(truth) for truth in test.shapes])
    overlaps = [np.array([score(test.template, *pair) for pair in zip(own, test.shapes, strict=True)]) for own in fits]
    p = paired_t_test(overlaps[1], overlaps[0], np.arange(len(images))).p
    return [title, *(f"{o.mean():.3f} ± {o.std(ddof=1):.3f} ({np.median(o):.3f})" for o in overlaps), f"{p:.1g}"]


def van_ginneken(folder: Path) -> None:
    print_table(
        "2002, Table III: overlap, mean ± SD (median); p for optimal features against profiles",
        ["", "Profiles", "Optimal features", "... with the modelled profile", "Fit of shape model", "p"],
        (table_3_row(folder, title) for title in EXPERIMENTS),
    )


class LeaveOneOut:
    """One set's cases, each with a model that was trained on all the others."""

    def __init__(self, split: Split) -> None:
        self.split, self.images = split, list(map(prepare, split.images))
        self.examples = list(array_training_set(split.images, split.shapes, split.template).examples)

    def trials(self, n_cases: int | None = None, **values: Any) -> Iterator[Trial]:
        """The models have no first stage, which would resample the image to suit an unusual start."""
        for case in range(n_cases or len(self.images)):
            others = TrainingSet(self.split.template, self.examples[:case] + self.examples[case + 1 :])
            model = train_plain(others, "profiles", BEHIELS | values)
            yield replace(model, stages=model.stages[1:]), self.images[case], self.split.shapes[case]

    def errors(self, outline: Callable[..., Array], **values: Any) -> list[str]:
        """Eca, Eba, Ecm and Ebm of `outline(*trial)`, over all landmarks of all cases."""
        pairs = [(outline(*trial), trial[2]) for trial in self.trials(**values)]
        point = np.array([correspondence_errors(*pair) for pair in pairs])
        boundary = np.array([boundary_errors(self.split.template, *pair) for pair in pairs])
        return [f"{point.mean():.2f}", f"{boundary.mean():.2f}", f"{point.max():.1f}", f"{boundary.max():.1f}"]

    def displacement(self, profile: str) -> str:
        """How far the best position along the normal lies from the true landmark."""
        trials = self.trials(profile=profile, search="independent")
        moves = np.array([correspondence_errors(best_positions(m, i, truth), truth) for m, i, truth in trials])
        return f"{moves.mean():.2f} ± {moves.std():.2f}"

    def sensitivity(self, search: str) -> list[str]:
        """Eca from each offset of the registered mean, with a growing number of modes."""
        trials = list(self.trials(N_OFFSET_CASES, search=search, grow_modes=True))
        errors = [[correspondence_errors(from_mean(*t, offset), t[2]) for t in trials] for offset in OFFSETS.values()]
        return [f"{np.mean(own):.1f}" for own in errors]


def best_positions(model: Model, image: PreparedImage, truth: Array) -> Array:
    return np.asarray(next(model.search(image, start=truth)).targets)


def model_fit(model: Model, image: PreparedImage, truth: Array) -> Array:
    return model.shape_model.fit(truth)


def one_iteration(model: Model, image: PreparedImage, truth: Array) -> Array:
    return next(model.search(image, start=model.shape_model.fit(truth))).shape


def converged(model: Model, image: PreparedImage, truth: Array) -> Array:
    return model.fit(image, start=model.shape_model.fit(truth)).landmarks


def from_mean(model: Model, image: PreparedImage, truth: Array, offset: Pose = OFFSETS["none"]) -> Array:
    """The search from the mean shape, registered with the truth and then offset about its centroid."""
    registered = best_pose(model.shape_model.mean, truth).apply(model.shape_model.mean)
    centre = registered.mean(axis=0)
    return model.fit(image, start=offset.apply(registered - centre) + centre).landmarks


def behiels(folder: Path) -> None:
    phantom, rng = bones(N_BONES), np.random.default_rng(0)
    noisy = [image + rng.normal(0, BONE_NOISE, image.shape) for image in phantom.images]
    sets = {
        "Bone phantom": LeaveOneOut(Split(phantom.template, phantom.names, noisy, phantom.shapes)),
        "Right lung": LeaveOneOut(one_part(load(folder, "lungs", "train"), 0)),
        "Corpus callosum": LeaveOneOut(load(folder, "callosum", "train")),
    }
    both = [(name, label, cases, search) for name, cases in sets.items() for label, search in SEARCHES.items()]
    print_table(
        "1999, Table 1: distance from the true landmark to the best position, mean ± SD in pixels",
        ["", *PROFILES],
        ([name, *map(cases.displacement, PROFILES)] for name, cases in sets.items()),
    )
    print_table(
        "1999, Table 2: the shape model fitted to the truth",
        ["", *ERRORS],
        ([name, *cases.errors(model_fit)] for name, cases in sets.items()),
    )
    print_table(
        "1999, Table 3: from that fit, after one iteration and then after convergence",
        ["", "", *ERRORS, *ERRORS],
        (
            [*names, *cases.errors(one_iteration, search=s), *cases.errors(converged, search=s)]
            for *names, cases, s in both
        ),
    )
    print_table(
        "1999, Table 4: from the registered mean",
        ["", "", *ERRORS],
        ([name, label, *cases.errors(from_mean, search=search)] for name, label, cases, search in both),
    )
    print_table(
        "1999, Fig. 4: Eca by the offset of the start",
        ["", "", *OFFSETS],
        ([name, label, *cases.sensitivity(search)] for name, label, cases, search in both[:4]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["2002", "1999"])
    arguments = parser.parse_args()
    for year, run in (("2002", van_ginneken), ("1999", behiels)):
        if arguments.only in (None, year):
            run(arguments.data)


if __name__ == "__main__":
    main()
