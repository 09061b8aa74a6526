"""How ImageJ sees an image: its calibration, the numbers of its planes, and a photograph as it is stored."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.io.annotations.records import NO_IMAGE, ReadOptions, physical_scale
from napari_asm.io.images.discovery import backend_of, files_of
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.images.read import decoding

MICRONS_IN_CM = 10_000


def from_imagej(points: Array, image: ImageInfo) -> Array:
    """(row, col) as ImageJ has them, which ignores a photograph's EXIF tag, as we have them."""
    return image.points_from_stored(points) if not image.stack_shape else points


def to_imagej(points: Array, image: ImageInfo) -> Array:
    """The inverse of `from_imagej`."""
    if image.source is None or image.stack_shape:
        return points
    return transform(image.turn.to_source(image.source.volume_shape)[1:, 1:], points)


def from_calibrated(points: Array, image: ImageInfo, options: ReadOptions) -> Array:
    """The (Y, X) of a Results table in ImageJ's pixels.

    ImageJ calibrates any TIFF by its resolution tags, but ignores 72 DPI and may turn centimetres into microns. Of
    these readings, the first that puts the points on the image is taken.
    """
    if options.coordinates or image.path is None or image is NO_IMAGE:
        return points / physical_scale(image, options, by_default=True)
    stored = image.source or image
    with decoding(image.path):
        readings = [points / np.array(size) + origin for size, origin in _calibrations(stored)]
    return next((one for one in readings if (one[present(one)] <= stored.shape).all()), readings[0])


def plane_at_position(position: int, image: ImageInfo) -> Plane:
    """The plane at ImageJ's stack position, which counts from 1 and through the channels of a composite image."""
    number = (position - 1) // _n_pages(image)
    if image.slice_axis:
        raise InputError("is on a slice as the file stores them, but the cases run across another axis")
    return image.plane_at(image.frame_numbers.index(number) if number in image.frame_numbers else number)


def position_of(plane: Plane, image: ImageInfo) -> int:
    """The inverse of `plane_at_position`."""
    if image.slice_axis:
        raise InputError(f"{image.path}: ImageJ shows its slices across another axis; export masks or markups")
    number = image.number_of(plane)
    return (image.frame_numbers[number] if image.frame_numbers else number) * _n_pages(image) + 1


def hyperstack_plane(slice_number: int, frame_number: int, image: ImageInfo) -> Plane | None:
    """The plane at a hyperstack's Slice and Frame, which count from 1 and are 0 if not given."""
    if len(image.stack_shape) == 1 and min(slice_number, frame_number) <= 1:
        return (max(slice_number, frame_number) - 1,) if slice_number or frame_number else None
    return (frame_number - 1, slice_number - 1) if slice_number and frame_number else None


def _n_pages(image: ImageInfo) -> int:
    return 1 if image.rgb else image.n_channels


def _calibrations(image: ImageInfo) -> list[tuple[tuple[float, ...], tuple[float, float]]]:
    """The pixel sizes that ImageJ may have given the image, each with its origin in pixels."""
    assert image.path is not None
    own, backend = image.pixel_size or (1.0, 1.0), "dicom" if image.path.is_dir() else backend_of(image.path)
    if backend == "dicom":
        import pydicom

        header = pydicom.dcmread(files_of(image.path)[0], stop_before_pixels=True, force=True)
        known = any(element.keyword in ("PixelSpacing", "ImagerPixelSpacing") for element in header.iterall())
        return [(own if known else (1.0, 1.0), (0, 0))]
    if backend != "tiff":
        return [(own, (0, 0))]
    import tifffile

    with tifffile.TiffFile(image.path) as tiff:
        tags, notes = tiff.pages.first.tags, tiff.imagej_metadata or {}
        steps = [tags.valueof(name, (0, 0)) for name in ("YResolution", "XResolution")]
        origin = float(notes.get("yorigin", 0)), float(notes.get("xorigin", 0))
        if (tiff.is_ome and image.pixel_size) or not all(count and length for count, length in steps):
            return [(own, origin)]
    size = np.array([length / count for count, length in steps])
    return [(tuple(size), origin), (tuple(size * MICRONS_IN_CM if size[1] <= 1e-3 else (1.0, 1.0)), origin)]
