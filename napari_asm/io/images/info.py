"""What an image file's header says."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import Reorientation, standard_direction, to_standard
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.imaging.prepared_image import as_pixel_size, transform
from napari_asm.core.imaging.units import millimetres_in

Plane = tuple[int, ...]
UNTURNED = to_standard(None, 3)
THICK_SLICES = 1.5
"""An axis whose steps are this many times those of both others is the one that the scan was sliced along."""


@dataclass(frozen=True, eq=False)
class ImageInfo:
    """An image without its pixels.

    Attributes
    ----------
    shape : (rows, cols)
        The size of a plane.
    stack_shape : tuple of int
        The lengths of the axes along which planes are stacked.
    axes : str
        A letter for each of those: "T" for time, "Z" for slices, "Q" if the file does not say. Slices come last.
    n_channels : int
        If over 1, the length of a last axis of the pixels. `rgb` says that they are red, green and blue.
    pixel_size : (height, width) or None
        In `unit`, as is `slice_spacing`. It is only ever a calibration, never a print resolution.
    placement : Geometry or None
        The position in space that a medical format records. `oriented` says that it follows the body's axes.
    plane_names : tuple of str
        The file names of a DICOM series, in the order of `planes`.
    frame_numbers : tuple of int
        For DICOM, each plane's place from 0 among the frames of the file, or in the order of the instance numbers.
    subject_key : str or None
        A digest that is equal for images of one patient or series. It is never stored.
    notes : tuple of str
        What the file holds that was not read.
    turn : Reorientation
        How the file's (slice, row, col) were rearranged, by its EXIF tag or by `sliced`; `source` is the info before.
    mark : str
        The comment that `write_labels` left in the file.
    """

    shape: tuple[int, int]
    stack_shape: tuple[int, ...] = ()
    rgb: bool = False
    pixel_size: PixelSize | None = None
    unit: str | None = None
    path: Path | None = None
    placement: Geometry | None = None
    _: KW_ONLY
    axes: str = ""
    n_channels: int = 1
    slice_spacing: float | None = None
    oriented: bool = False
    palette: bool = False
    plane_names: tuple[str, ...] = ()
    frame_numbers: tuple[int, ...] = ()
    subject_key: str | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    turn: Reorientation = UNTURNED
    source: "ImageInfo | None" = field(default=None, repr=False)
    mark: str = ""

    def __post_init__(self) -> None:
        if len(self.axes) != len(self.stack_shape):
            unnamed = "Q" * len(self.stack_shape)
            object.__setattr__(self, "axes", unnamed[:-1] + "Z" if unnamed and self.placement else unnamed)
        if self.rgb:
            object.__setattr__(self, "n_channels", 3)

    @property
    def array_shape(self) -> tuple[int, ...]:
        """The shape of the pixels: the stack's axes, rows, columns and any channels."""
        return *self.stack_shape, *self.shape, *([self.n_channels] if self.n_channels > 1 else [])

    @cached_property
    def geometry(self) -> Geometry:
        """Where 3D Slicer puts this image, which for JPEG and TIFF depends on their print resolution."""
        if self.placement is not None:
            return self.placement
        if self.source is not None:
            return self.source.geometry.reindexed(self.turn.to_source(self.source.volume_shape))
        if self.voxel_size and (scale := millimetres_in(self.unit)):
            return Geometry().with_spacing([size * scale for size in self.voxel_size])
        if self.path is None:
            return Geometry()
        from napari_asm.io.images.itk_files import picture_geometry

        return picture_geometry(self.path)

    @property
    def direction(self) -> str | None:
        """Toward which sides of the body a plane's row and column grow, such as "PL"; None if the file does not say."""
        return self.volume_direction and self.volume_direction[1:]

    @cached_property
    def volume_direction(self) -> str | None:
        """The same for (z, y, x), such as "SPL"."""
        return self.geometry.direction if self.oriented else None

    @property
    def is_volume(self) -> bool:
        """Whether the last axis of the stack runs through space, as far as the file says."""
        return self.axes.endswith("Z" if self.placement else ("Z", "Q")) and self.stack_shape[-1] > 1

    @property
    def volume_shape(self) -> tuple[int, int, int]:
        """The (z, y, x) size of a volume; z is 1 if the image is none."""
        return self.stack_shape[-1] if self.is_volume else 1, *self.shape

    @property
    def frames_shape(self) -> tuple[int, ...]:
        """The lengths of the stack's axes that do not run through space."""
        return self.stack_shape[:-1] if self.is_volume else self.stack_shape

    @property
    def voxel_size(self) -> PixelSize | None:
        """A voxel's (z, y, x) extent in `unit`, if the file states all three."""
        if self.is_volume and self.pixel_size and self.slice_spacing:
            return self.slice_spacing, *self.pixel_size
        return None

    @property
    def n_planes(self) -> int:
        """The number of planes."""
        return math.prod(self.stack_shape)

    def planes(self) -> list[Plane]:
        """The index of every plane; `[()]` for a single image."""
        return list(np.ndindex(self.stack_shape))

    def volumes(self) -> list[Plane]:
        """The index of every volume: `[()]` for one, and none if the image has no slices."""
        return list(np.ndindex(self.frames_shape)) if self.is_volume else []

    def require_volume(self) -> None:
        """Refuse an image that has no slices, saying what it has.

        Raises
        ------
        InputError
            If it is one plane or a film.
        """
        if not self.is_volume:
            held = "frames in time" if self.stack_shape else "one plane"
            advice = "; a DICOM series needs a folder of its own and evenly spaced slices" if self.subject_key else ""
            raise InputError(f"{self.path or 'the image'}: holds {held}, not a volume{advice}")

    def plane_at(self, number: int) -> Plane:
        """The plane that comes `number`th, from 0, in the order of `planes`.

        Parameters
        ----------
        number : int
            From 0.

        Returns
        -------
        tuple of int

        Raises
        ------
        InputError
            If there is no such plane.
        """
        if not 0 <= number < self.n_planes:
            raise InputError(f"it is on slice {number + 1}, but the image has {self.n_planes}")
        return tuple(map(int, np.unravel_index(number, self.stack_shape))) if self.stack_shape else ()

    def number_of(self, plane: Plane) -> int:
        """The inverse of `plane_at`.

        Parameters
        ----------
        plane : tuple of int
            An index into the stack.

        Returns
        -------
        int
        """
        return int(np.ravel_multi_index(plane, self.stack_shape)) if plane else 0

    def slice_of(self, plane: Plane) -> int:
        """A plane's slice index for `geometry`, which is 0 for every frame of a film.

        Parameters
        ----------
        plane : tuple of int
            An index into the stack.

        Returns
        -------
        int
        """
        return plane[-1] if plane and self.is_volume else 0

    def with_pixel_size(self, size: PixelSize | None, unit: str | None) -> "ImageInfo":
        """This info with a size that the user set, (row, col) or (z, y, x), in its geometry too.

        Parameters
        ----------
        size : tuple of float or None
            None changes nothing.
        unit : str or None
            That of `size`.

        Returns
        -------
        ImageInfo
        """
        own = self.voxel_size if size and len(size) == 3 else self.pixel_size
        if size is None or (own is not None and unit == self.unit and np.allclose(size, own, rtol=1e-6, atol=0)):
            return self
        scale, old_scale = millimetres_in(unit) or 1.0, millimetres_in(self.unit) or 1.0
        depth = size[0] if len(size) == 3 else self.slice_spacing and self.slice_spacing * old_scale / scale
        steps = [step * scale for step in (*([depth] if depth else []), *size[-2:])]
        placement = replace(self.geometry.with_spacing(steps), unit="mm")
        axes = self.axes[:-1] + "Z" if self.is_volume else self.axes
        return replace(
            self, pixel_size=tuple(size[-2:]), unit=unit, slice_spacing=depth, placement=placement, axes=axes
        )

    @property
    def slice_axis(self) -> int:
        """Which of the file's (z, y, x) axes the planes are stacked along."""
        return self.turn.axes[0]

    def sliced(self, axis: int) -> "ImageInfo":
        """This image as planes across another of the file's (z, y, x) axes.

        Parameters
        ----------
        axis : {0, 1, 2}
            Of the file's (z, y, x).

        Returns
        -------
        ImageInfo
        """
        if axis == self.slice_axis:
            return self
        order = axis, *(other for other in range(3) if other != axis)
        return (self.source or self).turned(Reorientation(order, UNTURNED.flips))

    def for_planes(self, direction: str | None = None) -> "ImageInfo":
        """A volume sliced for work plane by plane: as planes of `direction` lie, or else as it was scanned.

        Parameters
        ----------
        direction : str, optional
            That of a plane, such as "PL".

        Returns
        -------
        ImageInfo
        """
        if not self.is_volume:
            return self
        if direction and len(direction) == 2 and (letters := self.volume_direction):
            planes = [standard_direction(letters.replace(letter, "")) for letter in letters]
            return self.sliced(self.turn.axes[planes.index(standard_direction(direction))])
        sizes = self.voxel_size or (1.0, 1.0, 1.0)
        is_thick = max(sizes) >= THICK_SLICES * sorted(sizes)[1]
        return self.sliced(self.turn.axes[int(np.argmax(sizes))]) if is_thick else self

    def turned(self, turn: Reorientation) -> "ImageInfo":
        """The info of the file's own pixels after `turn` has rearranged their (slice, row, col).

        Parameters
        ----------
        turn : Reorientation
            A permutation and flips.

        Returns
        -------
        ImageInfo
        """
        if turn.is_identity:
            return self
        n_slices, rows, cols = map(int, turn.of_sizes(self.volume_shape))
        sizes = turn.of_sizes((self.slice_spacing or math.nan, *(self.pixel_size or (math.nan, math.nan))))
        pixel_size, unit = calibration(sizes[1], sizes[2], self.unit)
        return replace(
            self,
            shape=(rows, cols),
            stack_shape=(*self.frames_shape, *([n_slices] if n_slices > 1 else [])),
            axes=self.axes[: len(self.frames_shape)] + ("Z" if n_slices > 1 else ""),
            pixel_size=pixel_size,
            unit=unit,
            slice_spacing=None if math.isnan(sizes[0]) else sizes[0],
            placement=self.placement and self.placement.reindexed(turn.to_source(self.volume_shape)),
            plane_names=(),
            frame_numbers=(),
            turn=turn,
            source=self,
        )

    def from_stored(self, array: Array) -> Array:
        """A view of an array that is laid out as in the file, with or without channels, as this info lays it out.

        Parameters
        ----------
        array : ndarray
            Of the file's own shape.

        Returns
        -------
        ndarray
        """
        return array if self.source is None else _rearranged(array, self.source, self.turn, self)

    def to_stored(self, array: Array) -> Array:
        """The inverse of `from_stored`.

        Parameters
        ----------
        array : ndarray
            Of this info's shape.

        Returns
        -------
        ndarray
        """
        return array if self.source is None else _rearranged(array, self, _inverse(self.turn), self.source)

    def stored(self) -> "ImageInfo":
        """This info in the file's own order. Unlike `source`, it has any size that the user set."""
        return replace(self.turned(_inverse(self.turn)), turn=UNTURNED, source=None)

    def points_from_stored(self, points: Array) -> Array:
        """(n, 2) points on a photograph as it is stored, on the photograph as viewers show it.

        Parameters
        ----------
        points : (n, 2) array
            (row, col) in the file.

        Returns
        -------
        (n, 2) array
        """
        if self.source is None:
            return points
        return transform(np.linalg.inv(self.turn.to_source(self.source.volume_shape))[1:, 1:], points)


def _inverse(turn: Reorientation) -> Reorientation:
    axes = tuple(map(turn.axes.index, range(3)))
    return Reorientation(axes, tuple(turn.flips[axis] for axis in axes))


def _rearranged(array: Array, before: ImageInfo, turn: Reorientation, after: ImageInfo) -> Array:
    channels = array.shape[len(before.stack_shape) + 2 :]
    frames_last = np.moveaxis(array.reshape(-1, *before.volume_shape, *channels), 0, -1)
    return np.moveaxis(turn.of_pixels(frames_last), -1, 0).reshape(*after.stack_shape, *after.shape, *channels)


Opened = tuple[ImageInfo, Callable[[], Array]]
"""What a backend returns: the header, and a function that decodes the pixels."""


def calibration(rows: float, cols: float, unit: str | None) -> tuple[PixelSize | None, str | None]:
    """A header's pixel size and unit, or neither if the size is impossible."""
    try:
        return as_pixel_size((rows, cols)), unit
    except InputError:
        return None, None
