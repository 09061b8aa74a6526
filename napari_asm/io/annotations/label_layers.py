"""Laying label volumes that have a geometry of their own over an image."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.imaging.units import convert_length
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.ingest.trace_labels import trace_labels, volume_specimen
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.annotations.space import plane_of_slice
from napari_asm.io.images.info import ImageInfo, Plane

ELSEWHERE = "lies outside the image in space, so it was drawn on another image"


@dataclass(frozen=True, eq=False)
class Layer:
    """(slices, rows, cols) labels, where they lie, and their names."""

    labels: Array
    geometry: Geometry
    names: Mapping[int, str]


def traced(labels: Array, names: Mapping[int, str], image: ImageInfo, options: ReadOptions) -> list[Specimen]:
    """The specimens in the labels of one plane or volume of an image."""
    if not options.volumes:
        return trace_labels(labels, names, instances=options.instances, direction=image.direction)
    whole = volume_specimen(labels, names)
    return [Specimen((replace(t, name=""),)) for one in whole for t in one.traces] if options.instances else whole


def layer_specimens(
    layers: Iterable[Layer], image: ImageInfo, options: ReadOptions, named: Plane | None = None
) -> list[Specimen]:
    """The layers' labels, which may overlap, as one specimen a plane or volume. `named` gives the frame in time."""
    found: list[tuple[Plane | None, Specimen]] = []
    any_label = False
    for layer in layers:
        any_label |= bool(layer.labels.any())
        to_labels = np.linalg.solve(_in_unit_of(layer.geometry, image.geometry), image.geometry.matrix)
        if options.volumes:
            found += ((named, one) for one in _surfaces(layer, to_labels, image, options))
            continue
        for index, labels in _slices(layer.labels, to_labels, image):
            found += ((plane_of_slice(index, image, named), one) for one in traced(labels, layer.names, image, options))
    if any_label and not found:
        raise InputError(ELSEWHERE)
    if not options.instances:
        found = [(plane, Specimen.joined(own)) for plane, own in grouped(found).items()]
    return [replace(specimen, plane=plane) for plane, specimen in found]


def _in_unit_of(own: Geometry, image: Geometry) -> Array:
    """The matrix of `own` in the image's unit, unless it has the image's numbers: Slicer and ITK drop a NRRD's unit."""
    factor, ratio = convert_length(1.0, own.unit, image.unit), float(own.spacing.min() / image.spacing.min())
    is_nearer = abs(np.log(ratio * factor)) < abs(np.log(ratio))
    return np.diag([factor, factor, factor, 1]) @ own.matrix if is_nearer else own.matrix


def _surfaces(layer: Layer, to_labels: Array, image: ImageInfo, options: ReadOptions) -> Iterator[Specimen]:
    image.require_volume()
    reverse = [2, 1, 0, 3]
    for specimen in traced(layer.labels, layer.names, image, options):
        on_grid = [(t, _on_grid(t.voxels, to_labels[reverse][:, reverse], image)) for t in specimen.traces if t.voxels]
        doubts = tuple(f"{trace.name} {ELSEWHERE}" for trace, voxels in on_grid if not voxels.mask.size)
        if kept := tuple(replace(trace, voxels=voxels) for trace, voxels in on_grid if voxels.mask.size):
            yield Specimen(kept, doubts=doubts)


def _on_grid(voxels: Voxels, to_own: Array, image: ImageInfo) -> Voxels:
    """The image's voxels whose centres fall into the mask. `to_own` takes their (z, y, x, 1) to the mask's volume."""
    from scipy.ndimage import affine_transform

    corners = np.array(
        [(*corner, 1) for corner in product(*((side.start - 0.5, side.stop - 0.5) for side in voxels.box))]
    )
    corners = np.linalg.solve(to_own, corners.T)[:3]
    low, high = (np.clip(np.ceil(end), 0, image.volume_shape).astype(int) for end in (corners.min(1), corners.max(1)))
    offset = to_own[:3] @ (*low, 1) - voxels.origin
    if (high <= low).any():
        return Voxels.of(np.zeros((0, 0, 0)))
    if np.allclose(to_own[:3, :3], np.eye(3), atol=1e-5):
        return Voxels.of(voxels.dense(high - low, np.floor(offset + 0.5).astype(int) + voxels.origin), low)
    mask = affine_transform(voxels.mask, to_own[:3, :3], offset, tuple(high - low), order=0, mode="grid-constant")
    return Voxels.of(mask, low)


def _slices(labels: Array, to_labels: Array, image: ImageInfo) -> Iterator[tuple[int, Array]]:
    """The labels on each slice of the image that they reach."""
    if np.abs(to_labels[2, :2] * image.shape[::-1]).sum() > 0.5 and len(labels) == 1:
        raise InputError("is not parallel to the image's slices, so it was drawn on another image")
    for index in range(image.volume_shape[0]):
        plane = _resampled(labels, to_labels, index, image.shape)
        if plane is not None and plane.any():
            yield index, plane


def _resampled(labels: Array, to_labels: Array, index: int, shape: tuple[int, int]) -> Array | None:
    matrix = np.column_stack([to_labels[:3, :2], to_labels[:3, 2:] @ (index, 1)])
    if np.abs(matrix[2, :2] * shape[::-1]).sum() < 0.01:
        if not 0 <= (depth := round(matrix[2, 2])) < len(labels) or not labels[depth].any():
            return None
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        plane = cv2.warpAffine(labels[depth].astype(np.float64), matrix[:2], shape[::-1], flags=flags)
        return plane.astype(labels.dtype)
    from scipy.ndimage import affine_transform

    reorder = np.column_stack([np.zeros(3), matrix[::-1, 1], matrix[::-1, 0]])
    return affine_transform(labels, reorder, matrix[::-1, 2], (1, *shape), order=0, mode="grid-constant")[0]
