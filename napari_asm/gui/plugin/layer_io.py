"""napari's own File > Open and File > Save for our image and annotation formats.

Annotations are read onto, and written for, the selected image layer, or else the topmost.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Points

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.units import canonical_unit
from napari_asm.core.ingest.part_names import DEFAULT_NAMES
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.shapes.template import Part, Template
from napari_asm.gui.viewer.layer_cases import users_images
from napari_asm.gui.viewer.planes import PLACEMENT, full_resolution, placement, world_matrix
from napari_asm.io.annotations import FORMATS, Format, detect_format, get_format
from napari_asm.io.annotations.formats.napari_csv import point_specimens, shape_specimens
from napari_asm.io.annotations.records import (
    NO_IMAGE,
    AmbiguousFormat,
    Outlined,
    OutlinedImage,
    ReadOptions,
    Record,
    naming,
)
from napari_asm.io.files import staging_folder
from napari_asm.io.images.discovery import IMAGE_SUFFIXES, backend_of
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_image, read_info
from napari_asm.io.names import case_name, image_stem, unused_name
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.workflows.exporting import move_exported
from napari_asm.workflows.importing.pairing import InputImage, Pairer

LayerData = tuple[Any, dict[str, Any], str]
Reader = Callable[[str], list[LayerData]]
NAPARIS_OWN = ("napari", "mask")
NAPARIS_BACKENDS = ("pillow", "tiff")
PTS_FLAVOUR = "pts-ibug"
"""The dialogs have no options, so `.pts` is taken as this, and the layer's name says so."""


@dataclass(frozen=True, eq=False)
class _Backdrop:
    """The image that annotations lie on, how its layer is placed, and the way from the world to its pixels."""

    picture: InputImage
    placement: dict[str, Any]
    from_world: Array


def image_reader(path: str | list[str]) -> Reader | None:
    """DICOM files and series folders, NIfTI, NRRD and MetaImage."""
    if not isinstance(path, str) or path.lower().endswith(".seg.nrrd"):
        return None
    if not Path(path).is_dir() and backend_of(Path(path)) in (None, *NAPARIS_BACKENDS):
        return None
    with suppress(InputError):
        read_info(path)
        return lambda path: [_image_layer(Path(path))]
    return None


def annotation_reader(path: str | list[str]) -> Reader | None:
    """Every annotation format that napari does not read itself."""
    if not isinstance(path, str):
        return None
    try:
        chosen, label = detect_format(Path(path)), ""
    except AmbiguousFormat:
        chosen, label = get_format(PTS_FLAVOUR), f" ({PTS_FLAVOUR})"
    except InputError:
        return None
    return None if chosen.name in NAPARIS_OWN else lambda path: _annotation_layers(Path(path), chosen, label)


def write_layers(path: str, layers: list[LayerData]) -> list[str]:
    """Shapes and points in the format that the suffix names, or one Labels layer as a Slicer segmentation."""
    target, backdrop = Path(path), _backdrop()
    name = PTS_FLAVOUR if target.suffix.lower() == ".pts" else None
    found = [one for one in FORMATS if 2 in one.writes and target.name.lower().endswith(one.suffixes)]
    if not found:
        raise InputError(f"{target}: end the name in .mrk.json, .seg.nrrd, .geojson, .tps, .zip, .pts or .csv")
    chosen = get_format(name) if name else found[0]
    if backdrop is None and chosen.needs_image:
        raise InputError(f"{target}: {chosen.title} coordinates depend on the image, so open that first")
    info = backdrop.picture.info if backdrop else NO_IMAGE
    if any(kind == "labels" for _, _, kind in layers):
        labels = np.asarray(layers[0][0])
        if len(layers) > 1 or chosen.name != "slicer-seg" or labels.shape != (*info.stack_shape, *info.shape):
            raise InputError(f"{target}: save a Labels layer of the image's shape alone, as .seg.nrrd")
        return [str(chosen.module.write_segments(target, labels, info))]
    specimens = [one for layer in layers for one in _specimens(layer, backdrop)]
    template, cases = _outlined(image_stem(target), specimens, info)
    with staging_folder(target.parent) as staging:
        written = chosen.write(staging, template, [OutlinedImage(image_stem(target), info, cases)])
        own = [one for one in written if one.parent == staging][: 1 if chosen.one_file else None]
        targets = {one: target if len(own) == 1 else target.with_name(one.name) for one in own}
        targets |= {one: target.parent / one.relative_to(staging) for one in written if one.parent != staging}
        move_exported(targets, replaceable={target})
    return [str(targets[one]) for one in own]


def _image_layer(path: Path) -> LayerData:
    """Channels other than RGB become a layer each. A volume's slices get their spacing too, for rolled views."""
    image = read_image(path)
    info, options = image.info, dict[str, Any](name=image_stem(path))
    options |= {"channel_axis": -1} if info.n_channels > 1 and not image.rgb else {"rgb": image.rgb}
    if size := info.voxel_size or info.pixel_size:
        n_others = len(info.stack_shape) + 2 - len(size)
        unit = canonical_unit((info.unit or "").partition(" ")[0]) or "pixel"
        options |= {"scale": (1.0,) * n_others + tuple(size), "units": ("pixel",) * n_others + (unit,) * len(size)}
    return image.pixels, options, "image"


def _backdrop() -> _Backdrop | None:
    viewer = napari.current_viewer()
    if viewer is None:
        return None
    layers = sorted(users_images(viewer), key=lambda layer: layer in viewer.layers.selection)
    if not layers:
        return None
    layer = layers[-1]
    *stack, rows, cols = full_resolution(layer).shape[: layer.ndim]
    path, info = Path(layer.source.path or layer.name), ImageInfo((rows, cols), tuple(stack))
    with suppress(InputError):
        own = read_info(path) if layer.source.path else info
        info = own if (own.shape, own.stack_shape) == (info.shape, info.stack_shape) else info
    return _Backdrop(InputImage(path, layer.name, info), placement(layer), np.linalg.inv(world_matrix(layer)))


def _annotation_layers(path: Path, chosen: Format, label: str) -> list[LayerData]:
    """With no image open, the one beside the file that it is named after is opened too."""
    with naming(path):
        records, backdrop = chosen.read(path, ReadOptions()), _backdrop()
        picture = backdrop.picture if backdrop else _picture_beside(path, records)
        if picture is None and chosen.needs_image:
            raise InputError("its coordinates depend on the image, so open that first")
        info = picture.info if picture else NO_IMAGE
        try:
            specimens = [one for record in _records_for(path, records, picture) for one in record.place(info)]
        except InputError as error:
            if error.option != "volumes":
                raise
            records = chosen.read(path, ReadOptions(volumes=True))
            specimens = [one for record in _records_for(path, records, picture) for one in record.place(info)]
    if backdrop is None and picture is not None:
        image = _image_layer(picture.path)
        where = {key: value for key, value in image[1].items() if key in PLACEMENT}
        return [image, *_drawn(image_stem(path) + label, specimens, where, info)]
    return _drawn(image_stem(path) + label, specimens, backdrop.placement if backdrop else {}, info)


def _picture_beside(path: Path, records: Sequence[Record]) -> InputImage | None:
    beside = (one for one in sorted(path.parent.iterdir()) if one != path and one.name.lower().endswith(IMAGE_SUFFIXES))
    pairer = Pairer([InputImage(one, image_stem(one), ImageInfo((0, 0))) for one in beside if ".seg." not in one.name])
    matches = (pairer.pair(path, record, len(records) == 1) for record in records)
    match = next(filter(None, matches), None)
    return InputImage(match.picture.path, match.picture.name, read_info(match.picture.path)) if match else None


def _records_for(path: Path, records: Sequence[Record], picture: InputImage | None) -> Sequence[Record]:
    if len({record.image for record in records}) <= 1:
        return records
    pairer = Pairer([picture] if picture else [])
    if own := [record for record in records if pairer.pair(path, record, alone=False)]:
        return own
    raise InputError("annotates several images, and none of them is open; use Import in the workbench for all")


def _drawn(name: str, specimens: Sequence[Specimen], where: dict[str, Any], info: ImageInfo) -> list[LayerData]:
    """A Shapes layer for the contours and a Points layer for the loose points, each with its names as a feature."""
    contours, types, parts, points, labels = [], [], [], [], []
    for specimen in specimens:
        plane = specimen.plane if specimen.plane and info.stack_shape else info.plane_at(0)
        for trace in specimen.traces:
            plane = plane[: len(info.stack_shape) + 2 - trace.points.shape[1]]
            seen = np.flatnonzero(present(trace.points))
            vertices = np.column_stack([np.tile(plane, (len(seen), 1)), trace.points[seen]])
            if trace.kind in ("closed", "open") and len(seen) > 1:
                contours.append(vertices)
                types.append("polygon" if trace.kind == "closed" and len(seen) > 2 else "path")
                parts.append(trace.name)
            else:
                points += list(vertices)
                labels += [trace.names[i] if len(trace.names) == len(trace.points) else str(i + 1) for i in seen]
    style = {"shape_type": types, "face_color": "transparent", "edge_color": "yellow", "features": {"part": parts}}
    layers: list[LayerData] = [(contours, {"name": name, **style, **where}, "shapes")] if contours else []
    if points:
        layers.append((np.array(points), {"name": name, "size": 5, "features": {"label": labels}, **where}, "points"))
    if not layers:
        raise InputError(f"{name}: holds no point")
    return layers


def _specimens(layer: LayerData, backdrop: _Backdrop | None) -> list[Specimen]:
    data, state, kind = layer
    if not len(data):
        return []
    ndim = np.shape(data[0])[-1]
    matrix = np.eye(ndim + 1)
    if backdrop:
        if len(backdrop.from_world) != ndim + 1:
            raise InputError(f"{state['name']}: has {ndim} axes, and the image has {len(backdrop.from_world) - 1}")
        matrix = backdrop.from_world @ world_matrix(Points(ndim=ndim, **{key: state[key] for key in PLACEMENT}))
    pixels = [np.asarray(item, float) @ matrix[:-1, :-1].T + matrix[:-1, -1] for item in data]
    column = "part" if kind == "shapes" else "label"
    names = [str(name) for name in state["features"].get(column, [""] * len(pixels))]
    if kind == "shapes":
        return shape_specimens(list(zip(state["shape_type"], names, pixels, strict=True)))
    try:
        return point_specimens(np.array(pixels), names)
    except InputError as error:
        if error.option != "volumes":
            raise
        return point_specimens(np.array(pixels), names, ndim=3)


def _outlined(name: str, specimens: Sequence[Specimen], info: ImageInfo) -> tuple[Template, list[Outlined]]:
    """A case a plane. Traces of the same name, kind and length are one part, and a plane without it misses it."""
    parts: dict[tuple[object, ...], Part] = {}
    planes: dict[tuple[int, ...], dict[Part, Array]] = {}
    repeats: Counter[tuple[object, ...]] = Counter()
    taken: set[str] = set()
    for specimen in specimens:
        for trace in specimen.traces:
            kind, n_points, plane = trace.kind or "points", len(trace.points), specimen.plane or ()
            repeats[plane, trace.name, kind, n_points] += 1
            key = trace.name, kind, n_points, repeats[plane, trace.name, kind, n_points]
            if key not in parts:
                parts[key] = Part(
                    unused_name(trace.name or DEFAULT_NAMES[kind], taken), kind, n_points, (), trace.names
                )
            planes.setdefault(plane, {})[parts[key]] = trace.points
    if not parts:
        raise InputError("the layers hold nothing to save")
    if len(ndims := {points.shape[1] for own in planes.values() for points in own.values()}) > 1:
        raise InputError("save the points in space apart from the outlines on planes")
    template, cases = Template(tuple(parts.values()), ndims.pop()), []
    size = info.voxel_size if template.ndim == 3 else info.pixel_size
    first = CaseInfo(name, ImageRef("", "", ""), (), size, info.unit, volume=template.ndim == 3)
    for plane, own in planes.items():
        gaps = {part: np.full((part.n_landmarks, template.ndim), np.nan) for part in template.parts}
        shape = np.concatenate(list((gaps | own).values()))
        cases.append(Outlined(replace(first, id=case_name(name, plane), plane=plane), shape))
    return template, cases
