"""The model file: a zip of `model.json` and `.npy` arrays. Loading one runs no code from it."""

import io
import json
import math
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from types import UnionType
from typing import Any, Literal, Protocol, Union, get_args, get_origin

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.limits import MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES, MAX_NESTING
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.threads import serial_blas
from napari_asm.io.files import PathLike, check_file, explained, write_atomic
from napari_asm.io.model.layout import feature_layout
from napari_asm.io.model.migrations import MIGRATIONS
from napari_asm.io.model.types import STORED_TYPES

FORMAT = "napari-asm model"
VERSION = 2
TRIAL_SIDE = 16
"""The side of the image on which a loaded model is tried."""
_NAMES = {f"napari_asm.core.{place}": name for name, place in STORED_TYPES.items()}


def model_bytes(model: Model) -> bytes:
    """The file's content. Equal models give equal bytes."""
    arrays: list[Array] = []
    header = {"format": FORMAT, "version": VERSION, "layout": feature_layout(), "model": _encode(model, arrays)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def save_model(model: Model, path: PathLike) -> None:
    """Write a model to a file, whole or not at all.

    Parameters
    ----------
    model : Model
        What `train` gave.
    path : path
        Usually ending in `.asm`. Missing folders are made.

    Raises
    ------
    InputError
        If the path is a folder, or a file that is no model, or cannot be written.
    """
    check_model_path(Path(path))
    write_atomic(Path(path), model_bytes(model))


def check_model_path(path: Path) -> None:
    """Refuse a place where saving a model would destroy something else."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file such as model.asm")
    if path.exists() and path.suffix.lower() != ".asm" and path.stat().st_size:
        try:
            load_model(path)
        except InputError:
            raise InputError(f"{path}: exists and is not a model; choose another name") from None


def load_model(path: PathLike) -> Model:
    """Read a model file of this or any earlier format. No code in it is run.

    Parameters
    ----------
    path : path
        What `save_model` wrote.

    Returns
    -------
    Model
        Ready to fit.

    Raises
    ------
    InputError
        If the file is missing, damaged, too large, or from a newer version.
    """
    check_file(Path(path), MAX_MODEL_BYTES)
    with explained(Path(path), "read"), Path(path).open("rb") as file:
        return read_model(file, str(path))


def read_model(file: io.BufferedIOBase, name: str) -> Model:
    """Read a model from an open file; `name` is for messages."""
    try:
        with zipfile.ZipFile(file) as archive:
            header = _read_header(archive)
            for version in range(header["version"], VERSION):
                MIGRATIONS[version](header)
            if not header["layout"].items() <= feature_layout().items():
                raise InputError("it describes images in another way than this napari-asm does; train it again")
            model = _decode(header["model"], archive, set(), 0)
        _check_agreement(model)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # zipfile, json and NumPy share no exception for a damaged file
        raise InputError(f"{name}: damaged, or not a napari-asm model: {error}") from error
    return model


def _read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    members = archive.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError("it is compressed in an unusual way")  # zipfile unpacks the others without a bound
    if sum(member.file_size for member in members) > MAX_MODEL_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_MODEL_BYTES // 2**20} MB")
    if (size := archive.getinfo("model.json").file_size) > MAX_MODEL_HEADER_BYTES:
        raise InputError(f"its model.json is larger than the limit of {MAX_MODEL_HEADER_BYTES // 2**20} MB")
    with archive.open("model.json") as member:
        header = json.loads(member.read(size))
    if header["format"] != FORMAT:
        raise ValueError("it has another format")
    if header["version"] > VERSION:
        raise InputError(f"saved by a newer napari-asm (format {header['version']}); upgrade it")
    return header


def _check_agreement(model: object) -> None:
    if not isinstance(model, Model):
        raise ValueError("it holds no model")
    shapes, points = model.shape_model, (model.template.n_landmarks, model.ndim)
    if (shapes.mean.shape, shapes.modes.shape) != (points, (shapes.n_modes, *points)):
        raise ValueError("its template and shape model do not agree")
    if shapes.alignment_weights.shape != points[:1]:
        raise ValueError("its template and alignment weights do not agree")
    if not all(hasattr(stage, "run") for stage in model.stages):
        raise ValueError("one of its stages is none")
    try:
        with serial_blas, np.errstate(all="ignore"):
            _try_stages(model)
    except Exception as error:  # whatever NumPy or OpenCV make of arrays that do not fit together
        raise ValueError(f"its arrays do not agree ({error})") from error


def _try_stages(model: Model) -> None:
    """Run one iteration of each stage on noise, so that a fault in the model is never blamed on an image."""
    image = model.prepare(np.random.default_rng(0).random((TRIAL_SIDE,) * model.ndim))
    state = State(model.template, model.shape_model, image, image, model.shape_model.placed_mean)
    for stage in model.stages:
        pin = Pin(tuple(transform(state.image.to_input, state.shape[0]) + TRIAL_SIDE))
        state = next(iter(stage.run(state)), None) or next(iter(stage.run(replace(state, pins=(pin,)))), state)
        state = replace(state, pins=())
        if state.shape.shape != model.shape_model.mean.shape or not np.isfinite(state.shape).all():
            raise ValueError("a stage gives another shape than the template's")


def _encode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(np.array(value, order="C"))
        return {"array": len(arrays) - 1}
    if is_dataclass(value):
        kind = _NAMES[f"{type(value).__module__}:{type(value).__name__}"]
        return {"type": kind, "fields": {f.name: _encode(getattr(value, f.name), arrays) for f in fields(value)}}
    if isinstance(value, Mapping):
        return {"plain": dict(value)}
    if isinstance(value, tuple):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, archive: zipfile.ZipFile, used: set[int], depth: int) -> Any:
    if depth > MAX_NESTING:
        raise InputError(f"nested deeper than the limit of {MAX_NESTING}")
    if isinstance(value, list):
        return tuple(_decode(item, archive, used, depth + 1) for item in value)
    if not isinstance(value, dict):
        return value
    if "plain" in value:
        return value["plain"]
    if "array" in value:
        if (number := int(value["array"])) in used:
            raise ValueError("an array is used twice")
        used.add(number)
        return _read_array(archive, f"{number}.npy")
    if value["type"] not in STORED_TYPES:
        raise InputError(f"holds a {value['type']!r}, which this napari-asm does not know; upgrade it")
    kind = resolve_name(f"napari_asm.core.{STORED_TYPES[value['type']]}")
    values = {name: _decode(item, archive, used, depth + 1) for name, item in value["fields"].items()}
    for field in fields(kind):
        if field.name in values and not _is_a(values[field.name], field.type):
            raise ValueError(f"the {field.name} of a {value['type']} is of the wrong kind")
    return kind(**values)


def _is_a(value: Any, hint: Any) -> bool:
    """Whether a decoded value is of the kind that its field's annotation names."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_is_a(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str | int) and value in arguments
    if origin is tuple and isinstance(value, tuple) and arguments:
        hints = arguments[:1] * len(value) if arguments[-1] is Ellipsis else arguments
        return len(hints) == len(value) and all(map(_is_a, value, hints))
    if origin is float:
        return isinstance(value, int | float)
    if Protocol in getattr(origin, "__bases__", ()):
        return is_dataclass(value)
    return isinstance(value, origin) if isinstance(origin, type) and origin is not Any else True


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """The array, after checking that its header asks for no more memory than its data fills."""
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        n_bytes = archive.getinfo(name).file_size - member.tell()
        if dtype.kind not in "buifc" or math.prod(shape) * dtype.itemsize != n_bytes:
            raise ValueError("an array does not match its header")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
