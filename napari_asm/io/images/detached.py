"""MetaImage and NRRD headers whose pixels are in other files."""

import os
import re
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_PLANES

SUFFIXES = (".mhd", ".mha", ".nhdr", ".nrrd")
DATA_FIELD = re.compile(rb"^(ElementDataFile[ \t]*=|data ?file:)[ \t]*(.*?)[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
NUMBERED = re.compile(r"(.*%0?\d?d[^%]*?)\s+(-?\d+)\s+(-?\d+)\s+(-?[1-9]\d*)(?:\s+\d)?")
"""A name with a place for a number, and the first number, the last and the step."""
HEADER_BYTES = 2**22


def read_text_header(path: Path) -> bytes:
    """The lines of a MetaImage or NRRD file before its pixels."""
    header = bytearray()
    with path.open("rb") as file:
        while line := file.readline(HEADER_BYTES - len(header)):
            header += line
            is_last = line.startswith(b"ElementDataFile") and not re.search(rb"=\s*LIST", line)
            if is_last or (header.startswith(b"NRRD") and not line.strip()):
                break
    return bytes(header)


def data_files(path: Path) -> list[Path]:
    """The files that a header names for its pixels, in order; none for a file that holds its own."""
    header = read_text_header(path) if path.suffix.lower() in SUFFIXES else b""
    field = DATA_FIELD.search(header)
    if field is None or field[2].upper() == b"LOCAL":
        return []
    name = os.fsdecode(field[2])
    if re.fullmatch(r"LIST(\s+\dD?)?", name):
        names = [os.fsdecode(line.strip()) for line in header[field.end() :].splitlines() if line.strip()]
    elif numbered := NUMBERED.fullmatch(name):
        first, last, step = map(int, numbered.groups()[1:])
        if (last - first) // step >= MAX_PLANES:
            raise InputError(f"{path}: names more data files than the limit of {MAX_PLANES:,}")
        names = [numbered[1] % number for number in range(first, last + (1 if step > 0 else -1), step)]
    else:
        names = [name]
    files = [path.parent / name for name in names]
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"{path}: its data file {missing[0].name} is missing")
    return files
