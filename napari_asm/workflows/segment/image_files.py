"""The files that a batch writes for one image: landmarks, masks, meshes and further formats."""

import base64
from dataclasses import replace
from itertools import combinations

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.measurements import measured
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.formats.mask import write_instances, write_parts
from napari_asm.io.annotations.records import Outlined, OutlinedImage
from napari_asm.io.batch_folder import BatchFolder, Staging
from napari_asm.io.files import safe_name
from napari_asm.io.images.info import ImageInfo
from napari_asm.workflows.segment.records import (
    INSTANCES,
    LANDMARKS,
    MASKS,
    PART_MASKS,
    SURFACES,
    CaseResult,
    ImageResult,
    plain,
)
from napari_asm.workflows.thumbnails import jpeg, thumbnail


def described(template: Template, result: CaseResult, pixels: Array | None) -> CaseResult:
    """The result with the measurements of its outline, and with a thumbnail if its `pixels` are at hand."""
    case, shapes = result.info, [result.shape] if result.landmarks else []
    facts = case.pixel_size, case.unit, case.direction, result.voxels
    values = {one.column: one.value for shape in shapes for one in measured(template, shape, *facts)}
    picture = b"" if pixels is None else jpeg(thumbnail(pixels, template, shapes, case.pixel_size).drawn())
    return replace(result, measurements=values, thumbnail=base64.b64encode(picture).decode())


def outlined_image(result: ImageResult, info: ImageInfo) -> OutlinedImage:
    """The image's current outlines, as the formats' writers take them."""
    cases = [Outlined(c.info, c.shape, c.origin, c.confidence, c.voxels or {}) for c in result.cases if c.landmarks]
    return OutlinedImage(result.name, info, cases)


def publish(folder: BatchFolder, template: Template, result: ImageResult, info: ImageInfo, key: str | None) -> None:
    """Put the files of the image's current outlines in the place of those it had, and the result in the ledger."""
    formats = {LANDMARKS: "csv"} | {name: name for name in result.formats}
    if any(part.is_surface for part in template.parts):
        formats[SURFACES] = "ply"
    with folder.staging() as staging:
        image = outlined_image(result, info)
        for subfolder, name in formats.items() if image.cases else ():
            get_format(name).write(staging.folder(subfolder), template, [image])
        _write_masks(staging, template, image, result.numbered)
        folder.publish(result.name, key, plain(result), staging.files())


def _write_masks(staging: Staging, template: Template, image: OutlinedImage, numbered: bool) -> None:
    """Parts by number; objects by number where there may be several; and each part alone where some hide others."""
    write_parts(staging.folder(MASKS), template, [image])
    if numbered or any(one.case.specimen for one in image.cases):
        write_instances(staging.folder(INSTANCES), template, [image])
    if template.ndim == 2 and any(_parts_overlap(template, one.shape, image.info.shape) for one in image.cases):
        for number, (part, span) in enumerate(template.spans(), 1):
            alone = replace(image, cases=[replace(one, shape=one.shape[span]) for one in image.cases])
            write_parts(staging.folder(PART_MASKS) / safe_name(f"{number}_{part.name}"), Template((part,)), [alone])


def _parts_overlap(template: Template, shape: Array, size: tuple[int, ...]) -> bool:
    """Whether a label image hides some of a part behind another."""
    boxes = [(np.fmin.reduce(shape[span]) - 1, np.fmax.reduce(shape[span]) + 1) for span in template.slices]
    if not any((a[0] <= b[1]).all() and (b[0] <= a[1]).all() for a, b in combinations(boxes, 2)):
        return False
    masks = (part.mask(shape[span], size).view(np.uint8) for part, span in template.spans())
    return bool(np.max(sum(masks)) > 1)
