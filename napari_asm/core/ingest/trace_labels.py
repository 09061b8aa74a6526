"""Label images to dense outlines."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.limits import MAX_OBJECTS, MAX_PARTS
from napari_asm.core.shapes.rasterise import fill_polygon

SPECK_PIXELS = 6
SPECK_SHARE = 0.2
"""A piece is a speck if it is smaller than `SPECK_PIXELS`, or than this share of its label's largest piece."""
TOLERANCE = 0.15
"""How far, in pixels, a stored outline may stray from the traced one."""
_HALFWAY = np.array([1, 2, 1], np.float32)
_SMOOTHING = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256


@dataclass(frozen=True, eq=False)
class _Label:
    value: int
    rows: slice
    cols: slice


def label_name(value: int) -> str:
    return f"label_{value}"


def trace_labels(labels: Array, names: Mapping[int, str] | None = None, *, instances: bool = False) -> list[Specimen]:
    """One plane of integer labels as a specimen with a closed trace for each piece, or none if it is empty.

    `names` are those of the labels. With `instances`, each piece is a specimen of its own.
    """
    found = _find_labels(labels)
    if len(found) > (MAX_OBJECTS if instances else MAX_PARTS):
        raise InputError(
            f"has {len(found):,} different values, so it is not a mask: "
            f"the limits are {MAX_PARTS} parts, or {MAX_OBJECTS:,} objects with --instances"
        )
    specimens: list[Specimen] = []
    for label in found:
        name = "" if instances else (names or {}).get(label.value) or label_name(label.value)
        specimens += _trace_pieces(labels, label, name, keep_small=instances)
    if instances or not specimens:
        return [specimen for specimen in specimens if specimen.traces]
    return [Specimen.joined(specimens)]


def _find_labels(labels: Array) -> list[_Label]:
    """Each label's bounding box, from the ends of its runs along the rows."""
    flat, width = labels.ravel(), labels.shape[1]
    begins = np.empty(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:])
    begins[::width] = True
    starts = np.flatnonzero(begins)
    lasts = np.append(starts[1:], flat.size) - 1
    runs = np.flatnonzero(flat[starts])
    runs = runs[np.argsort(flat[starts[runs]], kind="stable")]
    if not len(runs):
        return []
    values = flat[starts[runs]]
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    rows, lefts, rights = starts[runs] // width, starts[runs] % width, lasts[runs] % width
    lows = (np.minimum.reduceat(edge, firsts).tolist() for edge in (rows, lefts))
    highs = (np.maximum.reduceat(edge, firsts).tolist() for edge in (rows, rights))
    boxes = zip(values[firsts].tolist(), *lows, *highs, strict=True)
    return [_Label(int(v), slice(top, bottom + 1), slice(left, right + 1)) for v, top, left, bottom, right in boxes]


def _trace_pieces(labels: Array, label: _Label, name: str, keep_small: bool) -> Iterator[Specimen]:
    crop = labels[label.rows, label.cols]
    mask, prefix = crop == label.value, f"{name}: " if name else ""
    chains = _outer_borders(mask)
    areas = np.array([cv2.contourArea(chain) / 4 + 0.5 for chain in chains])
    kept = areas >= max(SPECK_PIXELS, 0 if keep_small else SPECK_SHARE * areas.max())
    may_have_holes = areas.sum() > np.count_nonzero(mask)
    if kept.sum() > MAX_OBJECTS:
        raise InputError(f"{prefix}falls into {kept.sum():,} pieces; the limit is {MAX_OBJECTS:,}")
    for index in np.flatnonzero(kept):
        border = chains[index][:, 0, ::-1] / 2 - 1
        notes = []
        if may_have_holes and (n_pixels := _hole_pixels(border, crop)):
            notes.append(f"{prefix}holes of {n_pixels:,} pixels were filled")
        border = border + np.array([label.rows.start, label.cols.start])
        if border.min() < 0 or (border.max(axis=0) > np.subtract(labels.shape, 1)).any():
            notes.append(f"{prefix}is cut by the image's edge, and was closed along it")
        yield Specimen((Trace(_smoothed(border), "closed", name, dense=True),), notes=tuple(notes))
    if not kept.all():
        count, n_pixels = np.count_nonzero(~kept), round(areas[~kept].sum())
        yield Specimen((), notes=(f"{prefix}specks were dropped ({count:,}, of {n_pixels:,} pixels in all)",))


def _outer_borders(mask: Array) -> list[Array]:
    """The half-level contours of marching squares, as OpenCV chains on a grid of half pixels with a margin of two."""
    grid = np.zeros((2 * mask.shape[0] + 3, 2 * mask.shape[1] + 3), np.uint8)
    grid[2:-2:2, 2:-2:2] = mask
    inside = cv2.sepFilter2D(grid, -1, _HALFWAY, _HALFWAY, borderType=cv2.BORDER_CONSTANT) >= 2
    return list(cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def _hole_pixels(border: Array, crop: Array) -> int:
    """The background inside a border. Another label there is a nested part, not a hole."""
    corner, end = np.ceil(border.min(axis=0)).astype(int), np.ceil(border.max(axis=0)).astype(int)
    window = crop[corner[0] : end[0], corner[1] : end[1]]
    return int(np.count_nonzero(fill_polygon(border - corner, window.shape) & (window == 0)))


def _smoothed(border: Array) -> Array:
    """Without the pixel staircase, which would lengthen slanted stretches, and with no more vertices than needed."""
    margin = len(_SMOOTHING) // 2
    wrapped = np.concatenate([border[-margin:], border, border[:margin]])
    smooth = cv2.filter2D(wrapped, -1, _SMOOTHING[:, None])[margin:-margin].astype(np.float32)
    return cv2.approxPolyDP(smooth, TOLERANCE, True)[:, 0].astype(float).round(2)
