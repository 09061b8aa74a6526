"""A text file's content, and how names in it are compared."""

import locale
import re
import sys
import unicodedata
from functools import lru_cache
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.io.files import read_limited

ENCODINGS = ["utf_8", "utf_16", "utf_32", locale.getencoding() if sys.platform == "win32" else "cp1252"]
"""The first that fits is taken. Given all code pages to guess from, the library reads a short `Köln` as Korean."""


def read_text(path: Path) -> str:
    """A file in Unicode or the Windows code page as text, with one kind of line end and of space."""
    from charset_normalizer import from_bytes

    # With one sample of no bytes to judge, the order of the encodings decides, and not how natural the text looks.
    best = from_bytes(read_limited(path), 1, 0, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if best is None or "\0" in (text := str(best)):
        raise InputError(f"{path}: is not text in UTF-8, marked UTF-16 or the Windows code page; save it as UTF-8")
    if "\n" in text:  # 3D Slicer 5.6 leaves a carriage return in the middle of its rows
        text = text.replace("\r,", ",")
    return re.sub(r"\r\r\n|\r\n?", "\n", plain(text))


def plain(text: str) -> str:
    """Text with ordinary spaces, and with its accents composed, as macOS does not store them."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """What is the same in all spellings of a name: in either letter case, and however accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
