"""3D Slicer's `.seg.nrrd`: named segments on layers of labels, with a geometry of their own."""

import colorsys
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import nrrd
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.ingest.trace_labels import label_name
from napari_asm.core.limits import MAX_OBJECTS
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.label_files import LabelFile, label_files, part_mask, with_file_mark
from napari_asm.io.annotations.label_layers import Layer, layer_specimens
from napari_asm.io.annotations.marks import KEY, integers, joined, mark_of, read_mark
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record
from napari_asm.io.annotations.slicer_images import write_rescaled
from napari_asm.io.annotations.space import as_slices
from napari_asm.io.files import write_atomic
from napari_asm.io.images.backends.nrrd import geometry_of, read_header
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import check_size, decoding
from napari_asm.io.names import output_path

TO_RAS = np.diag([-1, -1, 1, 1])
PARAMETERS = "Segmentation_ConversionParameters"


@dataclass(frozen=True)
class _Segment:
    """A named label on a layer. `tag` is our mark on a further specimen's, which Slicer keeps on saving."""

    name: str
    layer: int
    value: int
    tag: str = ""


def read(path: Path, options: ReadOptions) -> list[Record]:
    def place(image: ImageInfo) -> list[Specimen]:
        with decoding(path, "a segmentation"):
            header, layers, geometry = _load(path)
            by_specimen = grouped((read_mark(one.tag).get("specimen"), one) for one in _segments(header, len(layers)))
            image = as_slices(image)
            image = replace(image, placement=_drawn_on(header, geometry, layers.shape[1:], image))
        fields, specimens = read_mark(header.get(KEY)), []
        plane = integers(fields["plane"]) if "plane" in fields else None
        for segments in by_specimen.values() or [[]]:
            own = _layers(layers, geometry, segments, alone=len(by_specimen) < 2)
            specimens += layer_specimens(own, image, options, plane)
        return [with_file_mark(specimen, fields, image) for specimen in specimens]

    return [Record(place)]


def check(template: Template) -> None:
    if not template.regions:
        raise InputError("a segmentation needs a closed part; export the format slicer for curves and points")


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write a segment for each closed part or surface of each specimen, on another layer where they overlap."""
    paths, images = [], [replace(image, info=as_slices(image.info)) for image in images]
    for image in images:
        for file in label_files(replace(image, info=image.calibrated), template.ndim, with_time=False):
            mark = file.mark(plane=joined(file.plane) if image.info.frames_shape else None)
            paths.append(output_path(folder, file.name, ".seg.nrrd"))
            _save(paths[-1], *_draw(template, file), file.info.geometry, image.calibrated, mark)
    return paths + write_rescaled(folder, images)


def write_segments(path: Path, labels: Array, image: ImageInfo) -> Path:
    """Labels of the image's shape as they are, a segment a value."""
    if (image := as_slices(image)).frames_shape:
        raise InputError(f"{path.name}: a Slicer segmentation has no time axis")
    volume = labels.reshape(-1, *image.shape)
    values = np.unique(volume[volume > 0])
    if not 0 < len(values) <= MAX_OBJECTS:
        raise InputError(f"the labels have {len(values):,} values; a segmentation takes 1 to {MAX_OBJECTS:,}")
    layer = np.searchsorted(values, volume, side="right").astype(np.min_scalar_type(len(values)))
    segments = [_Segment(label_name(int(value)), 0, number) for number, value in enumerate(values, 1)]
    _save(path, [layer], segments, image.geometry, image, "")
    return path


def _load(path: Path) -> tuple[dict[str, Any], Array, Geometry]:
    """The header, the labels as (layers, slices, rows, cols), and their geometry."""
    header, offset = read_header(path)
    *stack, rows, cols = map(int, header["sizes"][::-1])
    n_layers = cols if len(stack) > 1 else 1
    check_size((stack[1], rows) if len(stack) > 1 else (rows, cols), (n_layers, *stack[:1]))
    with path.open("rb") as file:
        file.seek(offset)
        labels = nrrd.read_data(header, file, index_order="C")
    if labels.ndim > 4 or labels.dtype.kind not in "ui":
        raise InputError("is not a volume of whole numbers, or layers of such")
    labels = np.moveaxis(labels, -1, 0) if labels.ndim > 3 else labels.reshape(1, -1, rows, cols)
    return header, labels, geometry_of(header)


def _segments(header: Mapping[str, Any], n_layers: int) -> Iterator[_Segment]:
    """The header's segments. Before layers could be shared, segment i was the only one on layer i."""
    for number in (found[1] for key in header if (found := re.fullmatch(r"Segment(\d+)_ID", key))):
        name, tags, layer, value = (
            header.get(f"Segment{number}_{key}", "") for key in ("Name", "Tags", "Layer", "LabelValue")
        )
        name = read_mark(tags).get("part") or name.replace("\\\\", "\\")
        yield _Segment(name, int(layer or (number if n_layers > 1 else 0)), int(value or 1), tags)


def _layers(layers: Array, geometry: Geometry, segments: Sequence[_Segment], alone: bool) -> Iterator[Layer]:
    for number, labels in enumerate(layers):
        names = {one.value: one.name for one in segments if one.layer == number}
        if alone or names:
            yield Layer(labels if alone else labels * np.isin(labels, list(names)), geometry, names)


def _drawn_on(header: Mapping[str, Any], own: Geometry, size: tuple[int, ...], image: ImageInfo) -> Geometry:
    """Where the image lay in Slicer: on the file's reference grid, if that is the image's but for its spacing."""
    if found := re.search(r"Reference image geometry\|([^|]+)", header.get(PARAMETERS, "")):
        numbers = np.array(found[1].strip(";").split(";"), float)
        own, size = Geometry(TO_RAS @ numbers[:16].reshape(4, 4)), tuple((numbers[17::2] - numbers[16::2] + 1)[::-1])
    rescaled = image.geometry.with_spacing(own.spacing[::-1].tolist())
    is_same_grid = size == image.volume_shape and np.allclose(rescaled.matrix, own.matrix, atol=1e-3)
    return rescaled if is_same_grid else image.geometry


def _draw(template: Template, file: LabelFile) -> tuple[list[Array], list[_Segment]]:
    size = file.info.volume_shape
    n_specimens = max(map(len, file.cases.values()), default=1)
    dtype = np.min_scalar_type(n_specimens * len(template.parts))
    layers: list[Array] = []
    segments: list[_Segment] = []
    for specimen in range(n_specimens):
        for part, span in template.regions:
            mask = np.zeros(size, bool)
            for plane, own in file.cases.items():
                if specimen < len(own):
                    mask[plane] = part_mask(part, span, own[specimen], file.info)
            layer = next((index for index, labels in enumerate(layers) if not labels[mask].any()), len(layers))
            if layer == len(layers):
                layers.append(np.zeros(size, dtype))
            layers[layer][mask] = value = len(segments) + 1
            tag = f"{KEY}:{mark_of(None, specimen=specimen + 1, part=part.name)}|" if specimen else ""
            segments.append(_Segment(f"{part.name} ({specimen + 1})" if specimen else part.name, layer, value, tag))
    return layers, segments


def _save(
    path: Path, layers: Sequence[Array], segments: Sequence[_Segment], own: Geometry, image: ImageInfo, mark: str
) -> None:
    """Write the file. pynrrd writes only ASCII and Slicer reads UTF-8, so texts pass through percent-encoded."""
    texts = {KEY: mark} if mark else {}
    for number, segment in enumerate(segments):
        values = {
            "ID": f"Segment_{number + 1}",
            "Name": " ".join(segment.name.replace("\\", "\\\\").splitlines()),
            "LabelValue": segment.value,
            "Layer": segment.layer,
            "Color": " ".join(f"{value:.3f}" for value in colorsys.hsv_to_rgb(0.618 * number % 1, 0.6, 0.95)),
            "Extent": " ".join(f"0 {length - 1}" for length in layers[0].shape[::-1]),
            "Tags": segment.tag,
        }
        texts |= {f"Segment{number}_{key}": str(value) for key, value in values.items() if value != ""}
    header = _header(own, image, len(layers)) | {key: quote(text) for key, text in texts.items()}
    data = np.stack(layers, axis=-1) if len(layers) > 1 else layers[0]
    nrrd.write(stream := io.BytesIO(), data, header, index_order="C", compression_level=3)
    head, gap, body = stream.getvalue().partition(b"\n\n")
    undated = re.sub(rb"\n#.*", b"", head)  # so that the same outlines give the same file
    write_atomic(path, unquote_to_bytes(undated) + gap + body, durable=False)


def _header(own: Geometry, image: ImageInfo, n_layers: int) -> dict[str, Any]:
    """The fields of the grid. The reference geometry, in RAS, is the one on which Slicer edits segments."""
    list_axes = 1 if n_layers > 1 else 0
    extent = [end for length in image.volume_shape[::-1] for end in (0, length - 1)]
    reference = ";".join(map(str, [*(TO_RAS @ image.geometry.matrix).ravel().tolist(), *extent]))
    return {
        "space": "left-posterior-superior",
        "kinds": ["list"] * list_axes + ["domain"] * 3,
        "space directions": np.array([[np.nan] * 3] * list_axes + own.matrix[:3, :3].T.tolist()),
        "space origin": own.matrix[:3, 3],
        "encoding": "gzip",
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        PARAMETERS: f"Reference image geometry|{reference};|The image's grid&",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
