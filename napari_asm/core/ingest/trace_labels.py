"""Label images to dense outlines, and label volumes to the voxels of surfaces."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.limits import MAX_OBJECTS, MAX_PARTS
from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.voxels import Voxels

SPECK_PIXELS = 6
SPECK_SHARE = 0.2
"""A piece is a speck if it is smaller than `SPECK_PIXELS`, or than this share of its label's largest piece."""
TOLERANCE = 0.15
"""How far, in pixels, a stored outline may stray from the traced one."""
Box = tuple[slice, ...]
_SMOOTHING = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256


def label_name(value: int) -> str:
    return f"label_{value}"


def trace_labels(
    labels: Array, names: Mapping[int, str] | None = None, *, instances: bool = False, direction: str | None = None
) -> list[Specimen]:
    """One plane of integer labels as a specimen with a closed trace for each piece, or none if it is empty.

    `names` are those of the labels. With `instances`, each piece is a specimen of its own. A plane that has a
    `direction` is traced as viewers show it, so that its storage order changes no vertex.
    """
    if not (turn := to_standard(direction)).is_identity:
        shown = trace_labels(turn.of_pixels(labels), names, instances=instances)
        return [specimen.moved(turn.to_source(labels.shape)) for specimen in shown]
    found = _boxes(labels)
    if len(found) > (MAX_OBJECTS if instances else MAX_PARTS):
        raise InputError(
            f"has {len(found):,} different values, so it is not a mask: "
            f"the limits are {MAX_PARTS} parts, or {MAX_OBJECTS:,} separate objects",
            option="instances",
        )
    specimens: list[Specimen] = []
    for value, box in found.items():
        name = "" if instances else (names or {}).get(value) or label_name(value)
        specimens += _trace_pieces(labels, value, box, name, keep_small=instances)
    if instances or not specimens:
        return [specimen for specimen in specimens if specimen.traces]
    return [Specimen.joined(specimens)]


def volume_specimen(labels: Array, names: Mapping[int, str] | None = None) -> list[Specimen]:
    """A volume of integer labels as a specimen with a surface for each label, or none if it is empty."""
    found = _boxes(labels)
    if len(found) > MAX_PARTS:
        raise InputError(f"has {len(found):,} different values, so it is not a mask: the limit is {MAX_PARTS} parts")
    traces = []
    for value, box in found.items():
        voxels = Voxels(tuple(side.start for side in box), labels[box] == value)
        name = (names or {}).get(value) or label_name(value)
        traces.append(Trace(np.empty((0, 3)), "surface", name, dense=True, voxels=voxels))
    return [Specimen(tuple(traces))] if traces else []


def _boxes(labels: Array) -> dict[int, Box]:
    """Each label's bounding box. Large values, such as packed colours, are numbered first, as memory goes by value."""
    from skimage.measure import regionprops  # here, so that a command which only writes masks starts sooner

    labels = labels.view(np.uint8) if labels.dtype == bool else labels
    values = None
    if labels.dtype != np.uint8 and (labels.max() > MAX_OBJECTS or labels.min() < 0):
        values = np.unique(labels[labels != 0])
        labels = np.where(labels != 0, np.searchsorted(values, labels) + 1, 0)
    boxes = {region.label: region.slice for region in regionprops(labels)}
    return boxes if values is None else {int(values[number - 1]): box for number, box in boxes.items()}


def _trace_pieces(labels: Array, value: int, box: Box, name: str, keep_small: bool) -> Iterator[Specimen]:
    crop = labels[box]
    mask, prefix = crop == value, f"{name}: " if name else ""
    borders = _outer_borders(mask)
    areas = np.array([abs(signed_area(border)) + 0.5 for border in borders])
    kept = areas >= max(SPECK_PIXELS, 0 if keep_small else SPECK_SHARE * areas.max())
    may_have_holes = areas.sum() > np.count_nonzero(mask)
    if kept.sum() > MAX_OBJECTS:
        raise InputError(f"{prefix}falls into {kept.sum():,} pieces; the limit is {MAX_OBJECTS:,}")
    for index in np.flatnonzero(kept):
        border = borders[index]
        notes = []
        if may_have_holes and (n_pixels := _hole_pixels(border, crop)):
            notes.append(f"{prefix}holes of {n_pixels:,} pixels were filled")
        border = border + np.array([side.start for side in box])
        if border.min() < 0 or (border.max(axis=0) > np.subtract(labels.shape, 1)).any():
            notes.append(f"{prefix}is cut by the image's edge, and was closed along it")
        yield Specimen((Trace(_smoothed(border), "closed", name, dense=True),), notes=tuple(notes))
    if not kept.all():
        count, n_pixels = np.count_nonzero(~kept), round(areas[~kept].sum())
        yield Specimen((), notes=(f"{prefix}specks were dropped ({count:,}, of {n_pixels:,} pixels in all)",))


def _outer_borders(mask: Array) -> list[Array]:
    """The half-level contours of marching squares round each piece, whatever its holes hold."""
    from scipy.ndimage import binary_fill_holes
    from skimage.measure import find_contours

    contours = [one[:-1] - 1 for one in find_contours(np.pad(mask, 1), 0.5, fully_connected="high")]
    outer = [contour for contour in contours if signed_area(contour) > 0]
    return outer if len(outer) in (1, len(contours)) else _outer_borders(binary_fill_holes(mask))


def _hole_pixels(border: Array, crop: Array) -> int:
    """The background inside a border. Another label there is a nested part, not a hole."""
    corner, end = np.ceil(border.min(axis=0)).astype(int), np.ceil(border.max(axis=0)).astype(int)
    window = crop[corner[0] : end[0], corner[1] : end[1]]
    return int(np.count_nonzero(fill_polygon(border - corner, window.shape) & (window == 0)))


def _smoothed(border: Array) -> Array:
    """Without the pixel staircase, which would lengthen slanted stretches, and with no more vertices than needed."""
    edges = np.roll(border, -1, axis=0) - border
    straight = np.flatnonzero(~edges.all(axis=1))  # a pixel long, where a slanted edge is half a diagonal
    border = np.insert(border, straight + 1, border[straight] + edges[straight] / 2, axis=0)
    margin = len(_SMOOTHING) // 2
    wrapped = np.concatenate([border[-margin:], border, border[:margin]])
    smooth = cv2.filter2D(wrapped, -1, _SMOOTHING[:, None])[margin:-margin].astype(np.float32)
    return cv2.approxPolyDP(smooth, TOLERANCE, True)[:, 0].astype(float).round(2)
