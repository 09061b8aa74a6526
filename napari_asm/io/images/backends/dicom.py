"""DICOM files, and folders that hold one series."""

import filecmp
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.backends.dicom_header import Frame, Header, NotAnImage, frame_scopes, numbers, read_header
from napari_asm.io.images.info import ImageInfo, Opened

SAME_PLACE_MM = 0.01
SLICE_TOLERANCE = 0.05
"""How far, in voxels, a slice may lie from an even grid."""
COSINE_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Folder:
    """The DICOM files of a folder: its one series, if it has that, the other images, and the causes for the rest."""

    series: ImageInfo | None
    others: list[Path]
    skipped: dict[Path, str]


def sort_folder(folder: Path, files: Sequence[Path]) -> Folder:
    """Tell a folder's series from its reports and single images. With several series, every slice is an image."""
    groups: dict[object, list[list[Header]]] = {}
    images: list[Path] = []
    skipped: dict[Path, str] = {}
    seen: dict[object, Path] = {}
    for path in sorted(files, key=lambda path: len(path.name)):  # a copy has the longer name
        try:
            header = read_header(path)
        except NotAnImage as error:
            skipped |= {} if error.is_annotation else {path: str(error)}
            continue
        except Exception:  # pydicom has no one exception for a damaged file; reading it will name the cause
            header = None
        place = (
            (header.series, replace(header.frames[0], path=folder)) if header and header.frames[0].position else path
        )
        if (first := seen.setdefault(place, path)) != path and filecmp.cmp(first, path, shallow=False):
            skipped[path] = f"is a copy of {first.name}"
            continue
        images.append(path)
        if header and header.info.n_planes == 1 and header.frames[0].position:
            _join(groups.setdefault((header.series, header.info.shape, header.info.rgb), []), header)
    images.sort()
    stacks = [group for kind in groups.values() for group in kind if len(group) > 1]
    series = None
    with suppress(InputError):  # impossible directions, which reading each slice will name
        series = _stacked(stacks[0][0], [header.frames[0] for header in stacks[0]]) if len(stacks) == 1 else None
    if series is None:
        return Folder(None, images, skipped)
    info, frames = series
    names = tuple(frame.path.name for frame in frames)
    slices = set(names)
    others = [path for path in images if path.name not in slices]
    return Folder(replace(info, path=folder, plane_names=names), others, skipped)


def _join(groups: list[list[Header]], header: Header) -> None:
    """Add a slice to the group whose slices are parallel to it and have its pixel size, or to a new one."""

    def grid(one: Header) -> tuple[float, ...]:
        return *(one.frames[0].cosines or (0,) * 6), *(one.info.pixel_size or (0, 0))

    for group in groups:
        if max(abs(a - b) for a, b in zip(grid(group[0]), grid(header), strict=True)) < COSINE_TOLERANCE:
            group.append(header)
            return
    groups.append([header])


def open_series(folder: Path, files: Sequence[Path]) -> Opened:
    """The header of a folder's series, as a stack of (slice) or (time, slice), and its decoder."""
    info = sort_folder(folder, files).series
    if info is None:
        raise InputError("is a folder, but not one DICOM series of evenly spaced slices")

    def load() -> Array:
        pixels = None
        for number, name in enumerate(info.plane_names):
            try:
                plane = _decode(folder / name)[0]
            except (ValueError, RuntimeError, AttributeError) as error:
                raise InputError(f"its slice {name} is damaged: {str(error).splitlines()[-1]}") from error
            if pixels is None:
                pixels = np.empty((info.n_planes, *plane.shape), plane.dtype)
            pixels = pixels.astype(np.promote_types(pixels.dtype, plane.dtype), copy=False)
            pixels[number] = plane
        return np.asarray(pixels)

    return info, load


def open_image(path: Path, indices: bool) -> Opened:
    """The header of a DICOM file, and its decoder. Frames that state their places are put in order."""
    header = read_header(path)
    n_frames = header.info.n_planes
    is_placed = len(header.frames) == n_frames and all(frame.position for frame in header.frames)
    if is_placed and (stack := _stacked(header, header.frames)):
        info, order = stack[0], [frame.index for frame in stack[1]]
        return info, lambda: _decode(path) if order == sorted(order) else _decode(path)[order]
    from napari_asm.io.images.itk_files import picture_geometry

    spacing = None if is_placed or header.is_film else header.slice_spacing
    axes = "" if n_frames == 1 else "T" if header.is_film else "Q" if is_placed else "Z"
    notes = ("its frames are not evenly spaced parallel slices, so only the first has a position",) if is_placed else ()
    first = header.frames[0]
    geometry = _geometry(header, first) if first.cosines else picture_geometry(path, "GDCMImageIO")
    info = replace(
        header.info,
        stack_shape=(n_frames,) if axes else (),
        axes=axes,
        placement=geometry,
        oriented=bool(first.cosines),
        slice_spacing=spacing,
        notes=header.info.notes + notes,
    )
    return info, lambda: _decode(path)


def _geometry(header: Header, frame: Frame, step: Array | None = None) -> Geometry:
    """The geometry of a stack that begins with `frame`, and goes on by `step` or else along its normal."""
    across, down = np.reshape(frame.cosines or (1, 0, 0, 0, 1, 0), (2, 3))
    height, width = header.info.pixel_size or (1.0, 1.0)
    step = np.cross(across, down) * header.thickness if step is None else step
    return Geometry.of_steps(np.array([across * width, down * height, step]), frame.position or (0, 0, 0))


def _stacked(header: Header, frames: Sequence[Frame]) -> tuple[ImageInfo, list[Frame]] | None:
    """The info and order of frames as (echo, time, slice), if they are parallel and fill an even grid."""
    if len({len(frame.cosines) for frame in frames}) > 1:
        return None
    if frames[0].cosines and np.ptp([frame.cosines for frame in frames], axis=0).max() > 2 * COSINE_TOLERANCE:
        return None
    normal = _geometry(header, frames[0]).matrix[:3, 2] / header.thickness
    depths = np.array([frame.position for frame in frames]) @ normal
    by_depth = np.argsort(depths, kind="stable")
    groups = np.split(by_depth, np.flatnonzero(np.diff(depths[by_depth]) > SAME_PLACE_MM) + 1)
    places = [sorted((frames[n] for n in group), key=lambda f: (f.echo, f.time, f.number, f.index)) for group in groups]
    if len({len(place) for place in places}) > 1:
        return None
    extent = np.subtract(places[-1][0].position, places[0][0].position)
    geometry = _geometry(header, places[0][0], extent / (len(places) - 1) if len(places) > 1 else None)
    indices = geometry.to_index(np.array([frame.position for place in places for frame in place]))
    indices[:, 0] -= np.repeat(np.arange(len(places)), len(places[0]))
    if np.abs(indices).max() > SLICE_TOLERANCE:
        return None
    n_echoes = len({frame.echo for frame in places[0]})
    n_echoes = 1 if len(places[0]) % n_echoes else n_echoes
    lengths = {"Q": n_echoes, "T": len(places[0]) // n_echoes, "Z": len(places)}
    axes = "".join(letter for letter, length in lengths.items() if length > 1)
    ordered = [frame for moment in zip(*places, strict=True) for frame in moment]
    ranks = {frame: rank for rank, frame in enumerate(sorted(frames, key=lambda frame: (frame.number, frame.index)))}
    info = replace(
        header.info,
        stack_shape=tuple(lengths[letter] for letter in axes),
        axes=axes,
        placement=geometry,
        oriented=bool(frames[0].cosines),
        slice_spacing=geometry.slice_distance if len(places) > 1 else None,
        frame_numbers=tuple(ranks[frame] for frame in ordered),
    )
    return info, ordered


def _decode(path: Path) -> Array:
    """A file's frames, with MONOCHROME1 inverted and the rescale applied. ITK has the JPEG codecs, and does both."""
    data = pydicom.dcmread(path, force=True)
    shape = int(data.get("NumberOfFrames") or 1), data.Rows, data.Columns
    syntax = data.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    if syntax not in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        from napari_asm.io.images.backends.itk import read_pixels

        pixels = read_pixels(path, "GDCMImageIO")
        return pixels.reshape(shape if pixels.size == np.prod(shape) else (*shape, -1))
    photometric = data.get("PhotometricInterpretation")
    pixels = data.pixel_array
    pixels = apply_color_lut(pixels, data)[..., :3] if photometric == "PALETTE COLOR" else pixels
    if pixels.size > np.prod(shape):
        return pixels.reshape(*shape, -1)
    if photometric == "MONOCHROME1":
        pixels = ~pixels if data.PixelRepresentation else (2**data.BitsStored - 1) - pixels
    return _rescaled(pixels.reshape(shape), data)


def _rescaled(pixels: Array, data: Any) -> Array:
    """The values by each frame's slope and intercept, in 16 bits where they fit, as a CT volume's do."""
    slopes, intercepts = (
        np.array([(numbers(scope, keyword) or (default,))[0] for scope in frame_scopes(data)])[:, None, None]
        for keyword, default in (("RescaleSlope", 1.0), ("RescaleIntercept", 0.0))
    )
    if (slopes == 1).all() and not intercepts.any():
        return pixels
    extremes = np.array([0, pixels.min(), pixels.max()]) + intercepts
    if pixels.dtype.kind != "f" and (slopes == 1).all() and not (intercepts % 1).any() and abs(extremes).max() < 2**15:
        return pixels.astype(np.int16) + intercepts.astype(np.int16)
    return pixels.astype(np.float32) * slopes.astype(np.float32) + intercepts.astype(np.float32)
