"""Where an image's pixels lie in the patient's or the scanner's space."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Geometry:
    """`matrix` takes (col, row, slice, 1) to (left, posterior, superior, 1), as in ITK, DICOM and 3D Slicer."""

    matrix: Array = field(default_factory=lambda: np.eye(4))

    @classmethod
    def of_itk(cls, image: Any) -> "Geometry":
        """The geometry of the first three axes of a SimpleITK image or reader."""
        matrix, n_axes = np.eye(4), image.GetDimension()
        n = min(n_axes, 3)
        matrix[:n, :n] = (np.reshape(image.GetDirection(), (n_axes, n_axes)) * image.GetSpacing())[:n, :n]
        matrix[:n, 3] = image.GetOrigin()[:n]
        return cls(matrix)

    @property
    def is_default(self) -> bool:
        """Whether it is what programs write when they know nothing: unit steps from the origin along the axes."""
        return bool(np.allclose(np.abs(self.matrix), np.eye(4)))

    @property
    def spacing(self) -> Array:
        return np.linalg.norm(self.matrix[:3, :3], axis=0)

    def to_physical(self, points: Array, slice_index: int = 0) -> Array:
        """(n, 2) points in (row, col) on one slice as (n, 3) positions."""
        indices = np.column_stack([points[:, ::-1], np.full(len(points), slice_index)])
        return indices @ self.matrix[:3, :3].T + self.matrix[:3, 3]

    def to_index(self, positions: Array) -> Array:
        """(n, 3) positions as fractional (slice, row, col)."""
        return ((positions - self.matrix[:3, 3]) @ np.linalg.inv(self.matrix[:3, :3]).T)[:, ::-1]
