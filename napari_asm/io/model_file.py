"""The model file: a zip of `model.json` and `.npy` arrays. Loading one runs no code from it."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_MODEL_BYTES, MAX_NESTING
from napari_asm.core.model import Model
from napari_asm.io.files import PathLike, explained, write_atomic
from napari_asm.io.model_types import STORED_TYPES

FORMAT = "napari-asm model"
VERSION = 1
_NAMES = {f"napari_asm.core.{place}": name for name, place in STORED_TYPES.items()}


def model_bytes(model: Model) -> bytes:
    """The file's content. Equal models give equal bytes."""
    arrays: list[Array] = []
    header = {"format": FORMAT, "version": VERSION, "model": _encode(model, arrays)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def save_model(model: Model, path: PathLike) -> None:
    """Write the model, whole or not at all. An existing file is replaced only if it is a model."""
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
    """Read a model file."""
    with explained(Path(path), "read"), Path(path).open("rb") as file:
        return read_model(file, str(path))


def read_model(file: io.BufferedIOBase, name: str) -> Model:
    """Read a model from an open file; `name` is for messages."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"unpacks to more than the limit of {MAX_MODEL_BYTES // 2**20} MB")
            header = json.loads(archive.read("model.json"))
            if header["format"] != FORMAT:
                raise ValueError("it has another format")
            if header["version"] > VERSION:
                raise InputError(f"saved by a newer napari-asm (format {header['version']}); upgrade it")
            model = _decode(header["model"], archive, set(), 0)
        if not isinstance(model, Model) or model.shape_model.mean.shape != (model.template.n_landmarks, 2):
            raise ValueError("its parts do not agree")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(f"{name}: damaged, or not a napari-asm model: {error}") from None
    return model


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
        return _read_array(archive.read(f"{number}.npy"))
    kind = resolve_name(f"napari_asm.core.{STORED_TYPES[value['type']]}")
    return kind(**{name: _decode(item, archive, used, depth + 1) for name, item in value["fields"].items()})


def _read_array(content: bytes) -> Array:
    """The array, after checking that its header asks for no more memory than its data fills."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "buifc" or math.prod(shape) * dtype.itemsize != len(content) - file.tell():
        raise ValueError("an array does not match its header")
    file.seek(0)
    return np.load(file, allow_pickle=False)
