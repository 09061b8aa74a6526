"""NRRD, with its units of space and its axes that are sequences or channels."""

import gzip
import io
import math
import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.imaging.units import canonical_unit, convert_length
from napari_asm.io.images.detached import DATA_FIELD, data_files, read_text_header
from napari_asm.io.images.info import ImageInfo, Opened
from napari_asm.io.images.layout import Layout, own_mark, placed, read_values, without_alpha

SPACE_KINDS = ("domain", "space", "???", "none")
SEQUENCE_KINDS = ("list", "time")
SIGNS = {("right-anterior", "ras"): (-1, -1, 1), ("left-anterior", "las"): (1, -1, 1)}
"""What takes coordinates to LPS, by how the name of their space begins."""
PLACING_FIELDS = ("space", "space dimension", "space directions", "space origin", "space units", "spacings", "units")
SKIP_FIELDS = ("line skip", "lineskip", "byte skip", "byteskip")
MARK_FIELD = "napari-asm"


def open_image(path: Path, indices: bool) -> Opened:
    """The header of a NRRD file, and its decoder."""
    header, offset = read_header(path)
    layout, kinds = _layout(header), [kind.lower() for kind in header.get("kinds", ())]
    info = layout.info(mark=own_mark(header.get(MARK_FIELD)))
    has_alpha = "rgba-color" in kinds
    is_bytes = header["type"] in ("uchar", "unsigned char", "uint8", "uint8_t")
    info = replace(info, rgb=has_alpha or (info.n_channels == 3 and (is_bytes or "rgb-color" in kinds)))
    stated = _stated_units(header)
    if unknown := [unit for unit in stated if not canonical_unit(unit)]:
        info = replace(info, notes=(f"its spacing is in {unknown[0]!r}, which is no unit of length, and is not used",))
    geometry, is_oriented = geometry_of(header), "space directions" in header
    is_calibrated = (is_oriented or "spacings" in header) and not unknown

    def load() -> Array:
        pixels = layout.arrange(_stored_values(path, header, offset))
        return without_alpha(pixels, indices) if has_alpha else pixels

    return placed(info, path, geometry, geometry.unit if is_calibrated else None, is_oriented), load


def geometry_of(header: dict[str, Any]) -> Geometry:
    """Where a header that pynrrd has read puts the voxels, in LPS and in its own unit."""
    axes = _space_axes(header)
    steps, origin = np.eye(3), np.zeros(3)
    if "space directions" in header:
        directions = np.array([header["space directions"][axis] for axis in axes], float)[:, :3]
        steps[: len(axes), : directions.shape[1]] = directions
        origin[: directions.shape[1]] = np.nan_to_num(header.get("space origin", origin)[: directions.shape[1]])
    elif "spacings" in header:
        steps[: len(axes)] *= np.nan_to_num(header["spacings"][axes], nan=1.0)[:, None]
    space = header.get("space", "").lower()
    scale = np.array(next((signs for names, signs in SIGNS.items() if space.startswith(names)), (1, 1, 1)), float)
    units = [canonical_unit(unit) or "mm" for unit in _stated_units(header)] or ["mm"]
    scale[: len(units)] *= [convert_length(1.0, unit, units[0]) for unit in units]
    return replace(Geometry.of_steps(steps[: len(axes)] * scale, origin * scale), unit=units[0])


def read_header(path: Path) -> tuple[dict[str, Any], int]:
    """The fields, and where attached data begins. pynrrd alone would drop the first letter of a micrometre sign."""
    text = read_text_header(path)
    data_field = DATA_FIELD.search(text)
    is_list = data_field is not None and data_field[2].startswith(b"LIST")
    fields = text[: data_field.start()] if data_field and is_list else DATA_FIELD.sub(b"#", text)
    return nrrd.read_header(fields.decode(errors="replace").split("\n")), len(text)


def _stored_values(path: Path, header: dict[str, Any], offset: int) -> Array:
    files = data_files(path) or [path]
    flat = {**header, "dimension": 1, "sizes": np.array([math.prod(map(int, header["sizes"])) // len(files)])}
    parts = []
    for name in files:
        with name.open("rb") as file:
            file.seek(offset if name == path else 0)
            if header["encoding"] in ("gzip", "gz") and not any(header.get(field) for field in SKIP_FIELDS):
                parts.append(read_values(gzip.GzipFile(fileobj=file), flat["sizes"][0], _dtype(header)))
            else:
                parts.append(nrrd.read_data(flat, file))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _dtype(header: dict[str, Any]) -> np.dtype[Any]:
    """The type of the values, which pynrrd tells only by reading some."""
    return nrrd.read_data(
        {**header, "encoding": "raw", "dimension": 1, "sizes": np.ones(1, int)}, BytesIO(bytes(8))
    ).dtype


def _space_axes(header: dict[str, Any]) -> list[int]:
    """The numbers of the x, y and any z axis, counted from the fastest."""
    kinds = header.get("kinds", ["domain"] * header["dimension"])
    axes = [axis for axis, kind in enumerate(kinds) if kind.lower() in SPACE_KINDS]
    if "space directions" in header:
        axes = [axis for axis in axes if np.isfinite(np.array(header["space directions"][axis], float)).all()]
    return axes[:3]


def _layout(header: dict[str, Any]) -> Layout:
    kinds = header.get("kinds", ["domain"] * header["dimension"])
    letters = ["T" if kind.lower() in SEQUENCE_KINDS + SPACE_KINDS else "C" for kind in kinds]
    for axis, letter in zip(_space_axes(header), "XYZ", strict=False):
        letters[axis] = letter
    return Layout("".join(letters[::-1]), tuple(map(int, header["sizes"][::-1])))


def _stated_units(header: dict[str, Any]) -> list[str]:
    if "space directions" in header:
        units = header.get("space units", [])[:3]
    else:
        units = [header["units"][axis] for axis in _space_axes(header)] if "units" in header else []
    return [unit for unit in units if unit]


def write_image(path: Path, pixels: Array, info: ImageInfo) -> None:
    """Write pixels that are laid out as `info` says, with its geometry, as ITK and 3D Slicer read them."""
    geometry, n_axes = info.geometry, 3 + len(info.frames_shape)
    has_channels = pixels.ndim > len(info.stack_shape) + 2
    pixels = pixels.reshape(*info.frames_shape, *info.volume_shape, *([-1] if has_channels else []))
    directions = np.eye(n_axes)
    directions[:3, :3] = geometry.matrix[:3, :3].T
    units = [geometry.unit] * 3 + [""] * (n_axes - 3)
    header: dict[str, Any] = {"space": "left-posterior-superior"} if n_axes == 3 else {"space dimension": n_axes}
    header["kinds"] = ["domain"] * n_axes
    header["space directions"] = np.vstack([np.full((int(has_channels), n_axes), np.nan), directions])
    header["space origin"] = np.pad(geometry.matrix[:3, 3], (0, n_axes - 3))
    if geometry.unit != "mm":
        header["space units"] = units
    if has_channels:
        header["kinds"].insert(0, "RGB-color" if info.rgb else "vector")
    _write(path, pixels, header, info.mark)


def write_like_source(path: Path, labels: Array, info: ImageInfo) -> None:
    """Write labels on the axes of the NRRD file that `info` was read from, if they have its geometry and no channel."""
    source = read_header(info.path)[0]  # type: ignore[arg-type]
    if info.n_channels > 1 or not np.array_equal(geometry_of(source).matrix, info.geometry.matrix):
        return write_image(path, labels, info)
    header = {field: source[field] for field in (*PLACING_FIELDS, "kinds") if field in source}
    for field in header.keys() & {"space units", "units"}:
        header[field] = [canonical_unit(unit) or unit.encode("ascii", "replace").decode() for unit in header[field]]
    return _write(path, _layout(source).restore(labels), header, info.mark)


def _write(path: Path, pixels: Array, header: dict[str, Any], mark: str) -> None:
    if pixels.dtype in (bool, np.float16):  # NRRD has neither
        pixels = pixels.astype(np.uint8 if pixels.dtype == bool else np.float32)
    stream = io.BytesIO()
    nrrd.write(stream, pixels, header | ({MARK_FIELD: mark} if mark else {}), compression_level=1, index_order="C")
    head, gap, body = stream.getvalue().partition(b"\n\n")
    path.write_bytes(re.sub(rb"\n#.*", b"", head) + gap + body)  # undated, so the same pixels give the same file
