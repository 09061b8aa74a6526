"""The files that a batch writes for one image: landmarks, masks, meshes and further formats."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.measurements import measure
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import Outlined, OutlinedImage
from napari_asm.io.batch_folder import BatchFolder, Staging
from napari_asm.io.files import safe_name
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.write_labels import write_labels
from napari_asm.io.names import output_path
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
    values = measure(template, shapes[0], case.pixel_size, case.unit, case.direction) if shapes else {}
    picture = b"" if pixels is None else jpeg(thumbnail(pixels, template, shapes, case.pixel_size).drawn())
    return replace(result, measurements=values, thumbnail=base64.b64encode(picture).decode())


def outlined_image(result: ImageResult, info: ImageInfo) -> OutlinedImage:
    """The image's current outlines, as the formats' writers take them."""
    cases = [
        Outlined(c.info.id, c.shape, c.info.plane, c.info.pixel_size, c.info.unit, c.info.subject, c.info.attributes)
        for c in result.cases
        if c.landmarks
    ]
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
        _write_masks(staging, template, result, info)
        folder.publish(result.name, key, plain(result), staging.files())


def _write_masks(staging: Staging, template: Template, result: ImageResult, info: ImageInfo) -> None:
    """Parts by number; each part alone where some hide others; and objects by number where all were looked for."""
    cases = [case for case in result.cases if case.landmarks]
    size = info.volume_shape if template.ndim == 3 else info.shape
    sizes = {(case.info.pixel_size, case.info.unit) for case in result.cases}
    pixel_size, unit = sizes.pop() if len(sizes) == 1 else (None, None)

    def write(folder: str, subfolder: str, most: int, paint: Callable[[CaseResult], Array]) -> None:
        labels = np.zeros((*info.stack_shape, *info.shape), np.min_scalar_type(most))
        for case in reversed(cases):  # the most confident comes out on top
            painted = paint(case)
            np.copyto(labels[case.info.plane], painted, "unsafe", where=painted > 0)
        write_labels(output_path(staging.folder(folder) / subfolder, result.name), labels, info, pixel_size, unit)

    def parts(case: CaseResult) -> Array:
        return label_image(template, case.shape, size)

    def one_part(number: int, case: CaseResult) -> Array:
        return template.parts[number].mask(case.shape[template.slices[number]], size)

    write(MASKS, "", len(template.parts), parts)
    if result.numbered or any(case.info.specimen for case in cases):
        most = max((case.info.specimen + 1 for case in cases), default=0)
        write(INSTANCES, "", most, lambda case: (parts(case) > 0) * np.uint16(case.info.specimen + 1))
    if template.ndim == 2 and any(_parts_overlap(template, case.shape, size) for case in cases):
        for number, part in enumerate(template.parts):
            write(PART_MASKS, safe_name(f"{number + 1}_{part.name}"), 1, partial(one_part, number))


def _parts_overlap(template: Template, shape: Array, size: Sequence[int]) -> bool:
    """Whether a label image hides some of a part behind another."""
    boxes = [(np.fmin.reduce(shape[span]) - 1, np.fmax.reduce(shape[span]) + 1) for span in template.slices]
    if not any((a[0] <= b[1]).all() and (b[0] <= a[1]).all() for a, b in combinations(boxes, 2)):
        return False
    masks = (part.mask(shape[span], tuple(size)).view(np.uint8) for part, span in template.spans())
    return bool(np.max(sum(masks)) > 1)
