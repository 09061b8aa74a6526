"""Label images and volumes: 0 is the background, and every other value or colour a part."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.ingest.orientation import TURNED_MASK
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.limits import MAX_OBJECTS
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.label_files import label_files, part_mask, with_file_mark
from napari_asm.io.annotations.label_layers import Layer, layer_specimens, traced
from napari_asm.io.annotations.label_values import label_values
from napari_asm.io.annotations.marks import Fields, read_mark
from napari_asm.io.annotations.records import Outlined, OutlinedImage, ReadOptions, Record, size_text
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_image
from napari_asm.io.images.write_labels import write_labels
from napari_asm.io.names import output_path

INSTANCES = "instances"


def read(path: Path, options: ReadOptions) -> list[Record]:
    def place(image: ImageInfo) -> list[Specimen]:
        mask = read_image(path, indices=True)
        fields = read_mark(mask.info.mark)
        if fields.get("holds") == INSTANCES and not options.instances:
            raise InputError("numbers the specimens of another mask, and is read with that one", "instances")
        if fields.get("holds") == "image":
            raise InputError("is a copy of the image for 3D Slicer, not a mask")
        labels, names, notes = label_values(mask)
        specimens = [
            specimen
            for own in _by_specimen(path, labels, fields, options)
            for specimen in _specimens(Layer(own, mask.info.placement or Geometry(), names), mask.info, image, options)
        ]
        return [with_file_mark(replace(one, notes=(*notes, *one.notes)), fields, image) for one in specimens]

    return [Record(place)]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write the parts' labels, and under `instances` the specimens' numbers for each image that has several."""
    several = [image for image in images if any(file.has_several for file in label_files(image, template.ndim))]
    return write_parts(folder, template, images) + write_instances(folder / INSTANCES, template, several)


def write_parts(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write label files in which part i is label i + 1, in every specimen."""
    return [path for image in images for path in _write(folder, template, image, numbered=False)]


def write_instances(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write label files in which a plane's or volume's specimen i is label i + 1, in all its parts."""
    return [path for image in images for path in _write(folder, template, image, numbered=True)]


def _write(folder: Path, template: Template, image: OutlinedImage, numbered: bool) -> Iterator[Path]:
    """Write an image's files. Where specimens overlap, the earlier one shows."""
    for file in label_files(image, template.ndim):
        info, most = file.info, max(map(len, file.cases.values()), default=1) if numbered else len(template.parts)
        labels = np.zeros((*info.stack_shape, *info.shape), np.min_scalar_type(most))
        for plane, cases in file.cases.items():
            for number, outlined in reversed(list(enumerate(cases, 1))):
                own = _drawn(template, outlined, info)
                np.copyto(labels[plane], labels.dtype.type(number) if numbered else own, where=own > 0)
        mark = file.mark(holds=INSTANCES if numbered else "several" if file.has_several else None)
        yield write_labels(output_path(folder, file.name), labels, info, *image.calibration, mark=mark)


def _drawn(template: Template, outlined: Outlined, info: ImageInfo) -> Array:
    """One case's labels. Surfaces that have true masks show those, the smallest on top."""
    shape = outlined.shape.copy()
    true = [
        (number, part, span) for number, (part, span) in enumerate(template.spans(), 1) if part.name in outlined.voxels
    ]
    for _, _, span in true:
        shape[span] = np.nan
    labels = label_image(template, shape, info.volume_shape if template.ndim == 3 else info.shape)
    for number, part, span in sorted(true, key=lambda item: -outlined.voxels[item[1].name].count):
        labels[part_mask(part, span, outlined, info)] = number
    return labels


def _by_specimen(path: Path, labels: Array, fields: Fields, options: ReadOptions) -> Iterable[Array]:
    """The labels of each specimen, if we wrote several into the file and their numbers beside it."""
    if fields.get("holds") != "several":
        return [labels]
    path = path.absolute()
    beside = (top / INSTANCES / path.relative_to(folder) for folder in path.parents for top in (folder, folder.parent))
    if (found := next((one for one in beside if one.is_file()), None)) is None:
        if options.instances:
            return [labels]
        cause = f"holds several specimens, and lacks the folder {INSTANCES} that numbers them"
        raise InputError(f"{cause}; put it back, or take each piece as a specimen", "instances")
    numbers = read_image(found, indices=True).pixels
    if numbers.shape != labels.shape:
        raise InputError(f"has another size than {found}")
    return (labels * (numbers == number) for number in np.unique(numbers[numbers > 0])[:MAX_OBJECTS])


def _specimens(layer: Layer, mask: ImageInfo, image: ImageInfo, options: ReadOptions) -> list[Specimen]:
    """The mask's specimens, placed by position if both files have one, and otherwise pixel for pixel."""
    stored, labels = image.source or image, layer.labels
    same_grid = (mask.shape, mask.stack_shape) == (stored.shape, stored.stack_shape)
    located = all(
        info.placement is not None and (info.oriented or not info.placement.is_default) for info in (mask, image)
    )
    if located and not (same_grid and _agree(mask.geometry, stored.geometry)):
        if mask.frames_shape not in ((), image.frames_shape):
            raise InputError("has a time axis that is not the image's")
        volumes = zip(np.ndindex(mask.frames_shape), labels.reshape(-1, *mask.volume_shape), strict=True)
        return [
            one
            for at, own in volumes
            for one in layer_specimens([replace(layer, labels=own)], image, options, at or None)
        ]
    if same_grid and (image.slice_axis or mask.shape != image.shape):  # or a photograph's mask in stored order
        labels = image.from_stored(labels)
    elif mask.n_planes == image.n_planes == 1 and mask.shape == image.shape[::-1] != image.shape:
        specimens = traced(labels.reshape(mask.shape), layer.names, mask, options)
        return [replace(one, doubts=(*one.doubts, TURNED_MASK)) for one in specimens]
    elif mask.shape != image.shape or (mask.n_planes not in (1, image.n_planes, image.volume_shape[0])):
        sizes = (size_text((*info.stack_shape, *info.shape)) for info in (mask, image))
        raise InputError("the mask has {} pixels, but the image has {}".format(*sizes))
    if options.volumes:
        image.require_volume()
    size = image.volume_shape if options.volumes else image.shape
    if labels.size % math.prod(size):
        raise InputError(f"is one plane, but the volume has {size[0]}")
    pieces, places = labels.reshape(-1, *size), image.volumes() if options.volumes else image.planes()
    if len(pieces) not in (1, len(places)):
        raise InputError("is one volume, but the image has a time axis, and it does not say which frame it is on")
    return [
        replace(specimen, plane=(place or None) if len(pieces) == len(places) else None)
        for place, piece in zip(places, pieces, strict=False)
        for specimen in traced(piece, layer.names, image, options)
    ]


def _agree(first: Geometry, second: Geometry) -> bool:
    """Whether two grids of one size are the same but for their spacing, which the user may have corrected."""
    return bool(np.allclose(first.with_spacing(second.spacing[::-1].tolist()).matrix, second.matrix, atol=1e-3))
