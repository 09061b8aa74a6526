"""The parameters of the papers' methods. The defaults are those of van Ginneken 2002, Table I."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from napari_asm.core.methods import Settings
from napari_asm.core.shape_model import Bound

ProfileKind = Literal["intensity", "normalised-intensity", "gradient", "normalised-gradient"]
MAX_NEIGHBOURS = 25
"""The kernels are compiled for the number of neighbours, and hold each in a register."""

PRESETS: dict[str, dict[str, Any]] = {
    "behiels": {
        "profile": "normalised-intensity",
        "explained_variance": 0.9,
        "max_deviations": 3.0,
        "weighted_alignment": True,
        "search": "min-cost-path",
        "n_levels": 1,
        "search_half_length": 10,
        "until_converged": True,
        "n_iterations": 30,
        "profile_half_length": 5,
        "profile_modes": 5,
        "locate": True,
    }
}
"""Behiels 1999 searches one level, 20 pixels wide, until it converges, under eq. 2, from a start near the object, which
the locator gives. It states neither the profile's length nor its modes: 3 to 11 modes score within 0.01 of each other.
"""


class PaperSettings(Settings):
    """The shape model and the search, which both appearance models share."""

    preset: Literal["behiels"] | None = Field(
        None,
        description="behiels: the search of Behiels 1999, along the minimum-cost path on one level, from where the "
        "object was located. A setting that you give overrides it.",
    )
    align: bool = Field(True, title="alignment", description="Remove position, size and angle before modelling shape.")
    weighted_alignment: bool = Field(False, description="Let the landmarks that vary least count most in alignment.")
    tangent: bool = Field(False, description="Project the aligned shapes into the tangent space at their mean.")
    explained_variance: float | None = Field(
        None, gt=0, le=1, title="f_v", description="The variance that the modes explain: 0.98 if aligned, else 0.995."
    )
    n_modes: int | None = Field(None, ge=0, title="t", description="The number of modes, in place of the variance.")
    max_deviations: float = Field(2.0, gt=0, title="m", description="The bound on each mode, in standard deviations.")
    bound: Bound = Field("box", description="The bound's form: a box, an ellipsoid, or a soft penalty past the box.")
    weighted_fit: bool = Field(False, description="Let the landmarks that match best count most in the shape's fit.")
    along_normals: bool = Field(False, description="Fit the shape model only across the contour, not along it.")
    profile_half_length: int = Field(2, ge=1, le=32, title="k", description="Profile points on either side.")
    n_levels: int = Field(4, ge=1, le=8, title="L_max", description="Resolution levels; each doubles the step.")
    reduction: float | None = Field(
        None,
        ge=1,
        le=256,
        description="Image pixels per step at the finest level. By default 1, doubled until the object's radius is "
        "at most 160 steps.",
    )
    search: Literal["independent", "min-cost-path"] = Field(
        "independent", description="Move each landmark to its own best position, or all along the cheapest smooth path."
    )
    alpha: float | None = Field(
        None, ge=0, title="alpha", description="The path's cost per step between neighbours; by default from the costs."
    )
    search_half_length: int = Field(4, ge=1, le=64, title="n_s", description="Positions tried on either side.")
    n_iterations: int = Field(10, ge=1, le=1000, title="N_max", description="Iterations per level, at most.")
    until_converged: bool = Field(False, description="Leave a level as soon as the shape stops moving.")
    grow_modes: bool = Field(False, description="Start with no mode, and add more each time the search converges.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        preset = PRESETS.get(str(values.get("preset")), {})
        return values | {k: v for k, v in preset.items() if k in cls.model_fields and values.get(k) is None}

    @property
    def variance_to_explain(self) -> float:
        return self.explained_variance or (0.98 if self.align else 0.995)


class ProfileSettings(PaperSettings):
    """Grey-level profiles under the Mahalanobis distance."""

    profile: Literal[ProfileKind, "strongest-edge"] = Field(
        "normalised-gradient", description="What is compared along the normal; strongest-edge learns no appearance."
    )
    profile_modes: int | None = Field(
        None, ge=1, title="t_g", description="Profile modes kept in the truncated distance; by default all."
    )


class OptimalFeatureSettings(PaperSettings):
    """Selected texture features and a nearest-neighbour classifier per landmark and level."""

    scales: tuple[Annotated[float, Field(ge=0.3, le=64)], ...] = Field(
        (0.5, 1.0, 2.0, 4.0, 8.0), min_length=1, max_length=12, title="sigma", description="The filters' scales."
    )
    derivative_order: int = Field(2, ge=0, le=4, title="N", description="The highest order of Gaussian derivative.")
    grid_size: int = Field(5, ge=3, le=15, title="N_grid", description="Samples along a side of the grid; odd.")
    max_features: int = Field(10, ge=1, le=60, title="f_max", description="Features selected, at most.")
    n_neighbours: int = Field(5, ge=1, le=MAX_NEIGHBOURS, title="k_NN", description="Neighbours that vote.")
    cost: Literal["step", "modelled"] = Field(
        "step", description="Compare the probabilities with a step, or with their learned profile (for thin objects)."
    )
    max_cases: int = Field(100, ge=1, description="Cases in each classifier, at most. The shape model uses all.")

    @field_validator("scales", mode="before")
    @classmethod
    def _split_text(cls, value: Any) -> Any:
        if isinstance(value, str):
            if re.search(r"\d,\d", value) and len(value.split()) > 1:
                raise ValueError("write decimals with a point, as in 0.5 1 2")
            return value.strip("()[] ").replace(",", " ").split()
        return (value,) if isinstance(value, int | float) else value

    @field_validator("grid_size")
    @classmethod
    def _odd(cls, value: int) -> int:
        if value % 2 == 0:
            raise ValueError("it must be odd, so that the landmark is at the grid's centre")
        return value
