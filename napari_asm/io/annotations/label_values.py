"""The labels in a mask however it was saved: in colours, black on white, smoothed or compressed."""

from pathlib import Path

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.trace_labels import label_name
from napari_asm.core.limits import MAX_PARTS
from napari_asm.io.annotations.marks import KEY
from napari_asm.io.images.read import ImageFile, read_image

IGNORED = 255
"""In a palette image with other labels, the index that marks pixels to ignore."""
WHITES = (255, 65535, 0xFFFFFF)
FEWEST_SHADES = 8
"""A mask with this many values may be a binary one with shaded edges."""


def looks_like_mask(path: Path) -> bool:
    """Whether nearly every pixel equals its neighbour, as in no photograph or scan."""
    try:
        image = read_image(path, indices=True)
    except InputError:
        return False
    pixels = image.pixels[..., 0] if image.info.n_channels > 1 else image.pixels
    drawn = pixels[..., 1:] != pixels.flat[0]
    return bool(np.count_nonzero(drawn & (pixels[..., 1:] != pixels[..., :-1])) <= 0.3 * np.count_nonzero(drawn))


def label_values(mask: ImageFile) -> tuple[Array, dict[int, str], list[str]]:
    """Integer labels on a background of 0, their names where a number will not do, and what had to be tidied."""
    if mask.info.n_channels > 1 and not mask.rgb:
        raise InputError(f"has {mask.info.n_channels} channels; save its labels as one, or a mask for each part")
    labels, notes = _from_colours(mask.pixels) if mask.rgb else mask.pixels, []
    if labels.dtype.kind == "f":
        labels = np.nan_to_num(labels, posinf=0, neginf=0)
    values = np.unique(labels[_changes(labels)])
    is_numbered = (
        mask.info.palette or (labels.dtype.kind != "f" and values[-1] <= MAX_PARTS) or mask.info.mark.startswith(KEY)
    )
    if len(values) >= FEWEST_SHADES and not is_numbered and (solid := _without_shades(labels)) is not None:
        labels, values = solid, np.array([0, 1])
        notes.append("its edges were shaded or compressed, and were cut at half height")
    if (values != values.round()).any() or np.abs(values.astype(float)).max() > 2**53:
        raise InputError("its values are not whole numbers, so it is not a mask")
    if labels.dtype.kind == "f":
        labels = labels.astype(np.result_type(*(np.min_scalar_type(int(end)) for end in values[[0, -1]])))
    if len(values) == 2 and not mask.info.mark.startswith(KEY) and (background := _background(labels, values)):
        labels, values = labels != background, np.array([0, 1])
        notes.append(f"the value {background:g} surrounds the image, and was taken as the background")
    if mask.info.palette and IGNORED in values and len(values) > 2:
        labels = np.where(labels == IGNORED, 0, labels)
        notes.append(f"the index {IGNORED} marks pixels to ignore, and was taken as the background")
    names = (
        {int(value): f"colour_{int(value):06x}" for value in values[:1000]}
        if mask.rgb and labels.dtype == np.int32
        else {}
    )
    if len(values) <= 2 and values[-1] in WHITES:
        names[int(values[-1])] = label_name(1)
    return labels, names, notes


def _background(labels: Array, values: Array) -> float:
    """Of a mask's two values, the one all along its border, as in black on white; otherwise 0."""
    border = np.concatenate([labels[..., [0, -1], :], labels[..., [0, -1]]], axis=None)
    return next((float(value) for value in values if (border == value).mean() > 0.9), 0.0)


def _changes(labels: Array) -> Array:
    """Where a value differs from the one before it, which finds every value at little cost."""
    flat, changes = labels.ravel(), np.ones(labels.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=changes[1:])
    return changes.reshape(labels.shape)


def _from_colours(pixels: Array) -> Array:
    """Grey saved as colour stays grey."""
    red, green, blue = np.moveaxis(pixels[..., :3], -1, 0)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return np.ascontiguousarray(red)
    channels = (pixels[..., :3] >> 8 if pixels.dtype == np.uint16 else pixels[..., :3]).astype(np.int32)
    return channels[..., 0] << 16 | channels[..., 1] << 8 | channels[..., 2]


def _without_shades(labels: Array) -> Array | None:
    """A binary mask that was smoothed, resized or saved as JPEG has its middle values only on thin edges."""
    share = labels.reshape(-1, labels.shape[-1]) / np.float32(max(labels.max(), 1e-9))
    middle = ((share > 0.2) & (share < 0.8)).view(np.uint8)
    faint = ((share > 0) & (share <= 0.2)).view(np.uint8)
    flat_patches = cv2.erode(faint, np.ones((5, 5))) & (
        cv2.dilate(share, np.ones((9, 9))) == cv2.erode(share, np.ones((9, 9)))
    )
    if cv2.erode(middle, np.ones((5, 5))).any() or flat_patches.any() or middle.sum() > 0.5 * (share >= 0.8).sum():
        return None
    return (share >= 0.5).reshape(labels.shape)
