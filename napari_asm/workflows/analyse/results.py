"""The result of a shape analysis, and the tables made of it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.model_quality import Quality
from napari_asm.core.stats.procrustes_anova import ShapeTest
from napari_asm.core.stats.shape_space import ShapeSpace

Row = dict[str, object]
NO_GROUP = "(none)"
VARIANCE_IN_TABLE = 0.99
"""The modes past this share of the variance are mostly noise, and would bury the table in columns."""


@dataclass(frozen=True)
class Suspect:
    """A case that looks mislabelled."""

    case: str
    reason: str


@dataclass(frozen=True, eq=False)
class Analysis:
    """The result of `analyse`.

    Attributes
    ----------
    template : Template
        What the shapes are of.
    names, groups : sequence of str
        Each case's name and group.
    group_by : str or None
        The attribute that the groups come from.
    facts : sequence of dict
        Each case's origin and measurements.
    visible : (n_cases, n_landmarks) bool array
        Which landmarks were given, and are not estimates.
    space : ShapeSpace
        The (n_cases, n_landmarks, ndim) Procrustes `coordinates`, their model and the scores.
    quality : Quality
        Compactness, generalisation and specificity by the number of modes.
    suspects : sequence of Suspect
        The cases that look mislabelled.
    tests : sequence of ShapeTest
        A Procrustes ANOVA for the group, and one for size.
    notes : sequence of str
        What was left out, and why.
    """

    template: Template
    names: Sequence[str]
    group_by: str | None
    groups: Sequence[str]
    facts: Sequence[Row]
    visible: Array
    space: ShapeSpace
    quality: Quality
    suspects: Sequence[Suspect]
    tests: Sequence[ShapeTest]
    notes: Sequence[str]

    @property
    def shape_model(self) -> ShapeModel:
        """The mean shape and all modes, in Procrustes coordinates."""
        return self.space.model

    @property
    def scores(self) -> Array:
        """The (n_cases, n_modes) positions of the cases on the modes."""
        return self.space.scores

    @property
    def shares(self) -> Array:
        """The part of the variance that each mode explains."""
        return self.shape_model.variances / max(self.shape_model.total_variance, 1e-300)

    def n_modes_for(self, share: float) -> int:
        """Count the modes that explain a part of the variance.

        Parameters
        ----------
        share : float
            From 0 to 1.

        Returns
        -------
        int
        """
        return min(int(np.searchsorted(np.cumsum(self.shares), share)) + 1, self.shape_model.n_modes)

    def members(self) -> dict[str, list[int]]:
        """List each group's cases.

        Returns
        -------
        dict of str to list of int
            Indices into `names`, by group.
        """
        members: dict[str, list[int]] = {group: [] for group in sorted(set(self.groups))}
        for index, group in enumerate(self.groups):
            members[group].append(index)
        return members

    def group_means(self) -> dict[str, Array]:
        """Average each group's Procrustes coordinates.

        Returns
        -------
        dict of str to (n_landmarks, ndim) array
        """
        return {group: self.space.coordinates[cases].mean(axis=0) for group, cases in self.members().items()}

    def rows(self) -> list[Row]:
        """Tabulate the cases, as in `shape_measurements.csv`.

        Returns
        -------
        list of dict
            Each case's group, measurements, scores on the modes that explain 99 %, and what looks wrong.
        """
        reasons = {suspect.case: suspect.reason for suspect in self.suspects}
        scores = self.scores[:, : self.n_modes_for(VARIANCE_IN_TABLE)].tolist()
        return [
            {"case": name}
            | ({"group": group} if self.group_by else {})
            | facts
            | {f"mode_{mode}": score for mode, score in enumerate(own, 1)}
            | {"suspect": reasons.get(name)}
            for name, group, facts, own in zip(self.names, self.groups, self.facts, scores, strict=True)
        ]

    def coordinate_rows(self) -> Iterator[Row]:
        """Tabulate the Procrustes coordinates, without the estimates of missing landmarks.

        Returns
        -------
        iterator of dict
            One for each case.
        """
        given, columns = np.where(self.visible[..., None], self.space.coordinates, np.nan), self._coordinate_columns()
        for name, shape in zip(self.names, given, strict=True):
            yield {"case": name, **dict(zip(columns, shape[:, ::-1].ravel().tolist(), strict=True))}

    def group_rows(self) -> Iterator[Row]:
        """Tabulate the groups' mean shapes.

        Returns
        -------
        iterator of dict
            One for each group.
        """
        members, columns = self.members(), self._coordinate_columns()
        for group, mean in self.group_means().items():
            values = dict(zip(columns, mean[:, ::-1].ravel().tolist(), strict=True))
            yield {"group": group, "n_cases": len(members[group]), **values}

    def mode_rows(self) -> Iterator[Row]:
        """Tabulate the modes.

        Returns
        -------
        iterator of dict
            Each mode's variance, and the quality of the model that ends with it.
        """
        for mode, compactness in enumerate(self.quality.compactness):
            yield {
                "mode": mode + 1,
                "variance": self.shape_model.variances[mode],
                "share": self.shares[mode],
                "compactness": compactness,
                "generalisation": self.quality.generalisation[mode],
                "specificity": self.quality.specificity[mode],
            }

    def test_rows(self) -> list[Row]:
        """Tabulate the Procrustes ANOVAs.

        Returns
        -------
        list of dict
            One for each term.
        """
        return [asdict(test) for test in self.tests]

    def summary(self) -> str:
        """Describe the analysis to a person.

        Returns
        -------
        str
            The modes, groups, tests, suspects and notes, a line each.
        """
        n_modes = self.n_modes_for(0.95)
        modes = f"{n_modes} of {self.shape_model.n_modes} modes explain 95 % of the variance in shape."
        lines = [f"{len(self.names)} cases. " + (modes if n_modes else "All have the same shape.")]
        if self.group_by:
            sizes = ", ".join(f"{group} ({len(cases)})" for group, cases in self.members().items())
            lines.append(f"By {self.group_by}: {sizes}.")
        lines += map(_described, self.tests if n_modes else ())
        suspects = [f"Check {suspect.case}: {suspect.reason}." for suspect in self.suspects]
        return "\n".join([*lines, *(suspects or ["No case looks mislabelled."]), *self.notes])

    def _coordinate_columns(self) -> list[str]:
        return [f"{name}_{axis}" for name in self.template.landmark_names for axis in "xyz"[: self.template.ndim]]


def _described(test: ShapeTest) -> str:
    term = test.term.replace("_", " ")
    if np.isnan(test.p):
        return (
            f"Shape by {term}: cannot be tested, as it does not vary or there are too few subjects ({test.n_subjects})."
        )
    statistic = f"F({test.df}, {test.df_residual}) = {test.f:.2f}, p = {test.p:.3f}"
    return f"Shape by {term}: {100 * test.r2:.1f} % of the variance, {statistic}, permuting {test.permuted}."
