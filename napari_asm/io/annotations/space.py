"""From positions in space, and from points that a table lists, to an image's planes or volume."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.imaging.units import millimetres_in
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.annotations.records import (
    NO_IMAGE,
    Outlined,
    OutlinedImage,
    ReadOptions,
    Record,
    moved,
    natural_order,
    physical_scale,
    point_part,
    with_size,
)
from napari_asm.io.images.info import ImageInfo, Plane

OFF_SLICE = 0.51
"""How far, in slices, a point may lie from the middle of its slice."""


def to_lps(positions: Array, system: str) -> Array:
    """(n, 3) positions as 3D Slicer writes them, in LPS or RAS, as the (S, P, L) that a trace takes."""
    if system.upper() not in ("LPS", "1", "RAS", "0"):
        raise InputError(f"the coordinate system must be LPS or RAS, not {system[:40]!r}")
    positions = np.where(np.isnan(positions).any(axis=1, keepdims=True), np.nan, positions)
    return (positions * (1 if system.upper() in ("LPS", "1") else (-1, -1, 1)))[:, ::-1]


def as_slices(image: ImageInfo) -> ImageInfo:
    """The image as 3D Slicer takes it: the pages of a stack with no position are slices, even if they are frames."""
    return replace(image, axes="Z") if len(image.stack_shape) == 1 and image.placement is None else image


def listed_coordinates(image: OutlinedImage, outlined: Outlined) -> Array:
    """A case's landmarks as tables list them: (x, y) in pixels, or (x, y, z) in LPS millimetres."""
    if outlined.shape.shape[1] == 2:
        return outlined.shape[:, ::-1]
    geometry = image.calibrated.geometry
    return geometry.to_physical(outlined.shape) * (millimetres_in(geometry.unit) or 1)


def listed_record(specimen: Specimen, options: ReadOptions, image: str = "", id: str = "") -> Record:
    """The inverse of `listed_coordinates`, for traces in (y, x) or (z, y, x). A constant z marks 2-D points."""

    def place(info: ImageInfo) -> list[Specimen]:
        depths = specimen.points[present(specimen.points), :-2]
        if not depths.size or (np.ptp(depths) == 0 and not options.volumes):
            flat = replace(specimen, pixel_size=specimen.pixel_size and specimen.pixel_size[-2:])
            scale = physical_scale(replace(info, pixel_size=flat.pixel_size or info.pixel_size), options)
            return [moved(flat, lambda points: points[:, -2:] / scale)]
        if info is NO_IMAGE:
            return [_unplaced(specimen)]
        if not options.volumes:
            raise InputError("its points are 3-D, so they belong to a volume as one case", "volumes")
        if options.coordinates == "pixels":
            return [_in_volume(specimen, info)]
        geometry = (with_size(info, specimen.pixel_size, specimen.unit) if specimen.pixel_size else info).geometry
        unit = millimetres_in(geometry.unit) or 1
        return [_in_volume(moved(specimen, lambda points: geometry.to_index(points[:, ::-1] / unit)), info)]

    return Record(place, image, id)


def positions_record(specimen: Specimen, options: ReadOptions, size: PixelSize | None = None) -> Record:
    """Traces in (S, P, L) as one specimen of a volume, or as a specimen for each slice that has any.

    `size` is the pixel size, in millimetres, that the image had when they were written.
    """

    def place(image: ImageInfo) -> list[Specimen]:
        if image is NO_IMAGE:
            return listed_record(specimen, options).place(image)
        image = as_slices(image)
        if size or options.coordinates == "physical":
            stated = (size, "mm") if size else (image.voxel_size or image.pixel_size, image.unit)
            geometry = with_size(image, *stated).geometry
        else:  # Slicer ignores a TIFF's calibration, but points in a volume are millimetres by our rule
            geometry = (image if options.volumes else replace(image, slice_spacing=None)).geometry
        placed = moved(specimen, lambda points: geometry.to_index(points[:, ::-1]))
        return [_in_volume(placed, image)] if options.volumes else on_slices(placed, image)

    return Record(place)


def on_slices(specimen: Specimen, image: ImageInfo) -> list[Specimen]:
    """Traces in (slice, row, col) as a specimen for each slice that has any."""
    slices = grouped((_slice(trace, image), replace(trace, points=trace.points[:, 1:])) for trace in specimen.traces)
    if len(slices) == 2 and None in slices:  # parts that are missing whole belong to the only specimen
        slices = {max(index or 0 for index in slices): [trace for traces in slices.values() for trace in traces]}
    return [
        replace(specimen, traces=tuple(traces), plane=plane_of_slice(index, image, specimen.plane))
        for index, traces in slices.items()
    ]


def plane_of_slice(index: int | None, image: ImageInfo, named: Plane | None = None) -> Plane | None:
    """The plane at a slice. A position does not decide a frame in time, so that must have been `named`."""
    if index is None or not image.is_volume:
        return named
    if not image.frames_shape:
        return (index,)
    return (*named[: len(image.frames_shape)], index) if named else None


def stacked(specimens: Sequence[Specimen], image: ImageInfo) -> list[Specimen]:
    """Specimens on the slices of a volume as one a volume: closed outlines fill surfaces, and other points get a z."""
    image.require_volume()
    if any(len(one.plane or ()) != len(image.stack_shape) for one in specimens):
        raise InputError("its points have no z and no slice, so they cannot be placed in a volume")
    volumes = []
    for frame, own in grouped(((one.plane or ())[:-1], one) for one in specimens).items():
        parts = grouped(((t.name, t.kind == "closed"), ((one.plane or ())[-1], t)) for one in own for t in one.traces)
        pieces = [(_filled if closed else _lifted)(name, traces, image) for (name, closed), traces in parts.items()]
        volumes.append(replace(Specimen.joined([replace(own[0], traces=()), *pieces]), plane=frame or None))
    return volumes


def _filled(name: str, traces: Sequence[tuple[int, Trace]], image: ImageInfo) -> Specimen:
    """An outline inside another is a hole."""
    depths = {depth for depth, _ in traces}
    if not 0 <= min(depths) <= max(depths) < image.volume_shape[0]:
        raise InputError(f"{name or 'an outline'} is on a slice that the image does not have")
    mask = np.zeros((max(depths) - min(depths) + 1, *image.shape), bool)
    for depth, trace in traces:
        mask[depth - min(depths)] ^= fill_polygon(trace.points[present(trace.points)], image.shape)
    surface = Trace(np.empty((0, 3)), "surface", name, dense=True, voxels=Voxels.of(mask, (min(depths), 0, 0)))
    n_gaps = len(mask) - len(depths)
    gaps = (f"{name or 'the surface'}: {n_gaps} slices between its outlines have none, and stay empty",)
    return Specimen((surface,) if mask.any() else (), notes=gaps if n_gaps else ())


def _lifted(name: str, traces: Sequence[tuple[int, Trace]], _: ImageInfo) -> Specimen:
    points = np.concatenate([np.insert(trace.points, 0, depth, axis=1) for depth, trace in traces])
    names = tuple(one for _, trace in traces for one in trace.names)
    points[~present(points[:, 1:])] = np.nan
    if len(traces) > 1 and len(set(names)) < len(points):
        raise InputError("its points have no names, so their order across the slices is not known")
    if len(names) < len(points):
        return Specimen((Trace(points, "points", name),))
    order = sorted(range(len(names)), key=lambda index: natural_order(names[index]))
    return Specimen((point_part([names[index] for index in order], points[order], name),))


def _unplaced(specimen: Specimen) -> Specimen:
    unit = specimen.unit if specimen.unit and not millimetres_in(specimen.unit) else "mm"
    return replace(_loose(specimen), pixel_size=(1.0, 1.0, 1.0), unit=unit)


def _in_volume(specimen: Specimen, image: ImageInfo) -> Specimen:
    image.require_volume()
    return _loose(specimen)


def _loose(specimen: Specimen) -> Specimen:
    """A volume has no contours, so a curve's control points are loose points."""
    traces = (one if one.kind == "points" else Trace(one.points, "points", one.name) for one in specimen.traces)
    return replace(specimen, traces=tuple(traces))


def _slice(trace: Trace, image: ImageInfo) -> int | None:
    depths = trace.points[present(trace.points), 0]
    if not len(depths):
        return None
    index = round(float(np.median(depths)))
    if np.abs(depths - index).max() > OFF_SLICE:
        raise InputError("its points are 3-D, not on one slice, so they belong to a volume as one case", "volumes")
    if not 0 <= index < image.volume_shape[0]:
        raise InputError("its points do not lie on one slice of the image, so it was drawn on another image")
    return index
