"""Which image an annotation belongs to. Only names decide, so a missing file never shifts the others."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PureWindowsPath

from napari_asm.core.errors import InputError
from napari_asm.io.formats.records import Record
from napari_asm.io.image_info import ImageInfo, Plane
from napari_asm.io.naming import image_stem, split_case_name

_ROLE = r"(?:images?|img|raw|masks?|labels?|seg|segmentation|gt|landmarks|points|rois?|roiset|annotations?)"
_ROLE_WORDS = re.compile(rf"^{_ROLE}(?:[ ._-]|$|(?=\d))|[ ._-]{_ROLE}$|(?<=\d)_0000$")
_TAG = re.compile(r"[ ._-]+(?=[^\W\d_])")


@dataclass(frozen=True, eq=False)
class Picture:
    """An image file or series, and the name that its cases start with."""

    path: Path
    name: str
    info: ImageInfo


@dataclass(frozen=True)
class Match:
    """`tag` is what the annotation's name adds to the image's, and `nearness` how much of their paths they share."""

    picture: Picture
    plane: Plane | None = None
    specimen: int = 0
    tag: str = ""
    nearness: int = 0


class Pairer:
    """Finds images by name, whatever the letter case, the suffix and the kind of slashes."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self._exact: dict[str, list[Match]] = {}
        self._loose: dict[str, list[Match]] = {}
        for picture in pictures:
            stem = _key(image_stem(picture.path))
            for key in {stem, _key(picture.path.name), _key(picture.name.rpartition("/")[2])}:
                self._exact.setdefault(key, []).append(Match(picture))
            self._loose.setdefault(_ROLE_WORDS.sub("", stem), []).append(Match(picture))
            for number, name in enumerate(picture.info.plane_names):
                on_slice = Match(picture, picture.info.plane_at(number))
                self._exact.setdefault(_key(image_stem(PurePath(name))), []).append(on_slice)

    def pair(self, source: Path, record: Record, alone: bool) -> Match | None:
        """By the image that the record names, else its ID, else the file's own name if the record is `alone` in it."""
        named = self.named(record.image, source) if record.image else None
        counter = record.id.isdigit() and bool(record.image)  # tpsDig numbers its specimens from 0
        by_id = self.named(record.id, source) if record.id and not counter else None
        by_file = self.by_file_name(source) if alone and not named else None
        if named and by_id and by_id.picture is named.picture:
            return by_id if by_id.plane else Match(named.picture, named.plane, by_id.specimen)
        return named or by_file or by_id

    def named(self, name: str, source: Path) -> Match | None:
        written = PureWindowsPath(name)
        return _nearest(list(self._by_name(written)), [*source.absolute().parent.parts, *written.parts])

    def by_file_name(self, source: Path) -> Match | None:
        return _nearest(self.candidates(source), source.absolute().parts)

    def candidates(self, source: Path) -> list[Match]:
        """The other images whose name the file has, or has but for a word such as `mask`, or has with a word added."""
        stem = _key(image_stem(source))

        def others(matches: Sequence[Match], tag: str = "") -> list[Match]:
            return [replace(match, tag=tag) for match in matches if match.picture.path != source]

        found = others(list(self._by_name(source))) or others(self._loose.get(_ROLE_WORDS.sub("", stem), []))
        for cut in reversed(list(_TAG.finditer(stem))):
            start, tag = stem[: cut.start()], stem[cut.end() :]
            found = found or others([*self._by_stem(start)] or self._loose.get(start or "/", []), tag)
        return found

    def _by_name(self, path: PurePath) -> Iterator[Match]:
        stem = image_stem(path)
        for name in (path.name, stem, image_stem(PurePath(stem))):
            if found := list(self._by_stem(_key(name))):
                return iter(found)
        return iter(())

    def _by_stem(self, stem: str) -> Iterator[Match]:
        if stem in self._exact:
            return iter(self._exact[stem])
        name, plane, specimen = split_case_name(stem)
        return (Match(match.picture, plane or match.plane, specimen) for match in self._exact.get(name, []))


def _nearest(matches: Sequence[Match], parts: Sequence[str]) -> Match | None:
    """Among namesakes, the one whose path has most in common with the annotation's."""
    own = set(map(_key, parts))
    scores = [len(own.intersection(map(_key, match.picture.path.absolute().parts[:-1]))) for match in matches]
    top = max(scores, default=0)
    best = [match for match, score in zip(matches, scores, strict=True) if score == top]
    if len(best) > 1:
        raise InputError(f"fits both {best[0].picture.path} and {best[1].picture.path}; mirror the images' folders")
    return replace(best[0], nearness=top) if best else None


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().strip()
