"""Where an image's pixels lie in the patient's or the scanner's space."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Geometry:
    """The affine map from an image's indices to LPS positions, as in ITK, DICOM and 3D Slicer.

    Parameters
    ----------
    matrix : ndarray, shape (4, 4)
        Takes (col, row, slice, 1) to (left, posterior, superior, 1).
    unit : str
        That of the positions: "mm", unless a NRRD file states another, whose numbers Slicer takes as they are.
    """

    matrix: Array = field(default_factory=lambda: np.eye(4))
    unit: str = "mm"

    @classmethod
    def of_itk(cls, image: Any) -> "Geometry":
        """The geometry of the first three axes of a SimpleITK image or reader.

        Parameters
        ----------
        image : SimpleITK.Image or ImageFileReader
            One whose header has been read.

        Returns
        -------
        Geometry
        """
        n_axes = image.GetDimension()
        steps = (np.reshape(image.GetDirection(), (n_axes, n_axes)) * image.GetSpacing()).T[:3, :3]
        missing = 3 - len(steps)
        return cls.of_steps(np.pad(steps, ((0, 0), (0, missing))), np.pad(image.GetOrigin()[:3], (0, missing)))

    @classmethod
    def of_steps(cls, steps: Array, origin: ArrayLike) -> "Geometry":
        """The geometry with the (2 or 3, 3) steps along x, y and z. A missing step along z is the unit normal.

        Parameters
        ----------
        steps : (2 or 3, 3) array
            In LPS.
        origin : (3,) array_like
            The first voxel's position.

        Returns
        -------
        Geometry

        Raises
        ------
        InputError
            If the steps span no plane.
        """
        matrix = np.eye(4)
        matrix[:3, : len(steps)] = steps.T
        matrix[:3, 3] = origin
        normal = np.cross(matrix[:3, 0], matrix[:3, 1])
        if not (np.isfinite(matrix).all() and normal.any()):
            raise InputError("the position or the directions in its header are impossible")
        if len(steps) < 3 or not matrix[:3, 2] @ normal:
            matrix[:3, 2] = normal / np.linalg.norm(normal)
        return cls(matrix)

    @property
    def is_default(self) -> bool:
        """Whether it is what programs write when they know nothing: unit steps from the origin along the axes."""
        return bool(np.allclose(np.abs(self.matrix), np.eye(4)))

    @property
    def spacing(self) -> Array:
        """The length of a step along (col, row, slice)."""
        return np.linalg.norm(self.matrix[:3, :3], axis=0)

    @property
    def slice_distance(self) -> float:
        """The distance between slices along their normal, which is less than the step where a gantry was tilted."""
        normal = np.cross(self.matrix[:3, 0], self.matrix[:3, 1])
        return abs(float(self.matrix[:3, 2] @ (normal / np.linalg.norm(normal))))

    @property
    def direction(self) -> str:
        """The letter of the body's direction nearest to each of (slice, row, col), such as "SPL".

        Ties go by the body's axes, so the letters follow the anatomy whatever the storage order.
        """
        cosines = (self.matrix[:3, :3] / self.spacing)[:, ::-1]
        nearness = np.abs(cosines).round(4)

        def score(axes: tuple[int, ...]) -> tuple[float, ...]:
            chosen = nearness[:, axes]
            return round(float(chosen.trace()), 4), *chosen.ravel()

        axes = max(permutations(range(3)), key=score)
        letters = {axis: ("LR", "PA", "SI")[body][int(cosines[body, axis] < 0)] for body, axis in enumerate(axes)}
        return "".join(letters[axis] for axis in range(3))

    def to_physical(self, points: Array, slice_index: int = 0) -> Array:
        """(n, 3) indices in (slice, row, col), or (n, 2) in (row, col) on one slice, as (n, 3) positions.

        Parameters
        ----------
        points : (n, 2) or (n, 3) array
            Indices.
        slice_index : int
            The slice of 2-D points.

        Returns
        -------
        (n, 3) array
        """
        if points.shape[1] == 2:
            points = np.column_stack([np.full(len(points), slice_index), points])
        return points[:, ::-1] @ self.matrix[:3, :3].T + self.matrix[:3, 3]

    def to_index(self, positions: Array) -> Array:
        """(n, 3) positions as fractional (slice, row, col).

        Parameters
        ----------
        positions : (n, 3) array
            In LPS.

        Returns
        -------
        (n, 3) array
        """
        return ((positions - self.matrix[:3, 3]) @ np.linalg.inv(self.matrix[:3, :3]).T)[:, ::-1]

    def with_spacing(self, sizes: Sequence[float]) -> "Geometry":
        """The same origin and directions with steps of (row, col) or (slice, row, col).

        Parameters
        ----------
        sizes : sequence of float
            Two or three lengths.

        Returns
        -------
        Geometry
        """
        matrix = self.matrix.copy()
        matrix[:3, : len(sizes)] *= np.array(sizes[::-1]) / self.spacing[: len(sizes)]
        return replace(self, matrix=matrix)

    def reindexed(self, to_source: Array) -> "Geometry":
        """The geometry of an array whose (slice, row, col, 1) the 4 x 4 `to_source` takes to these indices.

        Parameters
        ----------
        to_source : (4, 4) array
            An affine matrix.

        Returns
        -------
        Geometry
        """
        reverse = [2, 1, 0, 3]
        return replace(self, matrix=self.matrix @ to_source[reverse][:, reverse])
