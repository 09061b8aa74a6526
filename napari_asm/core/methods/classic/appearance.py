"""What an appearance model is, and what it can show of itself."""

from dataclasses import dataclass
from typing import Protocol

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage


@dataclass(frozen=True, eq=False)
class Learned:
    """What one level expects along one line through a landmark.

    `profile` runs from outside to inside, with `spread` as its standard deviation, and `quantity` says what it is.
    `features` names the selected features, the first chosen first.
    """

    quantity: str
    profile: Array | None = None
    spread: Array | None = None
    features: tuple[str, ...] = ()


class Appearance(Protocol):
    """Scores the positions along every probe at one resolution level."""

    @property
    def half_length(self) -> int:
        """How many points it needs on either side of a position."""

    def costs(self, image: PreparedImage, points: Array) -> Array:
        """(n_probes, n_positions) costs of 0 or more, from (n_probes, n_positions + 2 half_length, 2) points."""

    def learned(self, probe: int) -> Learned:
        """What it expects along one probe."""
