"""3D Slicer's `.seg.nrrd`: named segments on layers of labels, with a geometry of their own."""

import colorsys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.ingest.trace_labels import label_name, trace_labels
from napari_asm.core.limits import MAX_OBJECTS
from napari_asm.core.shapes.rasterise import part_mask
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.label_planes import planes_in_space
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record
from napari_asm.io.files import atomic_path
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.images.read import check_size, decoding
from napari_asm.io.names import output_path

ASCII = "".join(map(chr, range(33, 127))).replace("\\", "").replace("%", "") + " "


def read(path: Path, options: ReadOptions) -> list[Record]:
    def place(image: ImageInfo) -> list[Specimen]:
        layers, geometry, names = _load(path)
        found: dict[Plane | None, list[Specimen]] = {}
        for number, layer in enumerate(layers):
            for plane, labels in planes_in_space(layer, geometry, image):
                traced = trace_labels(labels, names.get(number), instances=options.instances)
                found.setdefault(plane, []).extend(traced)
        if len(image.stack_shape) > 1:
            raise InputError("the image has a time axis, and a segmentation does not say which frame it is on")
        groups = {plane: own if options.instances else [Specimen.joined(own)] for plane, own in found.items() if own}
        return [replace(specimen, plane=plane) for plane, own in groups.items() for specimen in own]

    return [Record(place)]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """A segment for each closed part. Parts that overlap go on different layers."""
    if not any(template.spans("closed")):
        raise InputError("a segmentation needs a closed part; export the format slicer for curves and points")
    return [_save(output_path(folder, one.name, ".seg.nrrd"), *_draw(template, one), one.info) for one in images]


def write_segments(path: Path, labels: Array, image: ImageInfo) -> Path:
    """Labels of the image's shape as they are, a segment a value."""
    volume = labels.reshape(-1, *image.shape)
    values = np.unique(volume[volume > 0])
    if not 0 < len(values) <= MAX_OBJECTS:
        raise InputError(f"the labels have {len(values):,} values; a segmentation takes 1 to {MAX_OBJECTS:,}")
    layer = np.searchsorted(values, volume, side="right").astype(np.min_scalar_type(len(values)))
    fields = (_segment(number, label_name(int(value)), 0, volume.shape) for number, value in enumerate(values))
    return _save(path, [layer], dict(chain.from_iterable(fields)), image)


def _save(path: Path, layers: Sequence[Array], fields: dict[str, str], image: ImageInfo) -> Path:
    import nrrd

    if len(image.stack_shape) > 1:
        raise InputError(f"{path.name}: a Slicer segmentation has no time axis; export the format mask")
    data, header = np.stack(layers, axis=-1) if len(layers) > 1 else layers[0], _header(image, len(layers))
    with atomic_path(path, durable=False) as temporary, temporary.open("wb") as file:
        nrrd.write(file, data, header | fields, index_order="C", compression_level=3)
    return path


def _load(path: Path) -> tuple[Array, Geometry, dict[int, dict[int, str]]]:
    """(layers, slices, rows, cols), and the names by layer and label."""
    import SimpleITK as sitk

    from napari_asm.io.images.backends.itk import field, read_header

    with decoding(path):
        reader = read_header(path, "NrrdImageIO")
        cols, rows, n_slices = (*reader.GetSize(), 1)[:3]
        check_size((rows, cols), (n_slices, reader.GetNumberOfComponents()))
        labels = sitk.GetArrayFromImage(reader.Execute()).reshape(n_slices, rows, cols, reader.GetNumberOfComponents())
        names: dict[int, dict[int, str]] = {}
        for segment in (key.removesuffix("ID") for key in reader.GetMetaDataKeys() if key.endswith("_ID")):
            number = segment.removeprefix("Segment").rstrip("_")
            layer = field(reader, f"{segment}Layer") or (number if labels.shape[-1] > 1 else 0)
            name = unquote(field(reader, f"{segment}Name"))
            names.setdefault(int(layer), {})[int(field(reader, f"{segment}LabelValue") or 1)] = name
        return np.moveaxis(labels, -1, 0), Geometry.of_itk(reader), names


def _draw(template: Template, image: OutlinedImage) -> tuple[list[Array], dict[str, str]]:
    shape = (image.info.n_planes, *image.info.shape)
    layers: list[Array] = []
    fields: dict[str, str] = {}
    for number, (part, span) in enumerate(template.spans("closed")):
        mask = np.zeros(shape, bool)
        for case in image.cases:
            mask[image.info.number_of(case.plane)] |= part_mask(part, case.shape[span], image.info.shape)
        layer = next((index for index, labels in enumerate(layers) if not labels[mask].any()), len(layers))
        if layer == len(layers):
            layers.append(np.zeros(shape, np.min_scalar_type(len(template.parts))))
        layers[layer][mask] = number + 1
        fields |= dict(_segment(number, part.name, layer, shape))
    return layers, fields


def _segment(number: int, name: str, layer: int, shape: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    colour = colorsys.hsv_to_rgb(0.618 * number % 1, 0.6, 0.95)
    values = {
        "ID": f"Segment_{number + 1}",
        "Name": quote(name, safe=ASCII),  # NRRD headers are ASCII
        "LabelValue": number + 1,
        "Layer": layer,
        "Color": " ".join(f"{value:.3f}" for value in colour),
        "Extent": " ".join(f"0 {length - 1}" for length in shape[::-1]),
    }
    return ((f"Segment{number}_{key}", str(value)) for key, value in values.items())


def _header(image: ImageInfo, n_layers: int) -> dict[str, Any]:
    """The reference geometry, in RAS, is the grid on which Slicer lets the segments be edited."""
    geometry, layered = image.geometry, n_layers > 1
    extent = [end for length in (*image.shape[::-1], image.n_planes) for end in (0, length - 1)]
    reference = ";".join(map(str, [*(np.diag([-1, -1, 1, 1]) @ geometry.matrix).ravel().tolist(), *extent]))
    return {
        "space": "left-posterior-superior",
        "kinds": ["list"] * layered + ["domain"] * 3,
        "space directions": np.array([[np.nan] * 3] * layered + geometry.matrix[:3, :3].T.tolist()),
        "space origin": geometry.matrix[:3, 3],
        "encoding": "gzip",
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ConversionParameters": f"Reference image geometry|{reference};|The image's grid&",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
