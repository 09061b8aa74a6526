"""Which image an annotation belongs to. Only names decide, so a missing file never shifts the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePath, PureWindowsPath

from napari_asm.core.errors import InputError
from napari_asm.io.annotations.records import Record
from napari_asm.io.files import PathLike
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.names import image_stem, split_case_name
from napari_asm.io.tables.text import fold

_ROLE = r"(?:images?|img|raw|masks?|labels?|seg|segmentation|gt|landmarks|points|rois?|roiset|annotations?)"
_ROLE_WORDS = re.compile(rf"^{_ROLE}(?:[ ._-]|$|(?=\d))|[ ._-]{_ROLE}$|(?<=\d)_0000$")
_NUMBER = re.compile(r"\d{1,18}")
_TAG = re.compile(r"[ ._-]+(?=[^\W\d_])")


@dataclass(frozen=True, eq=False)
class InputImage:
    """An image file or series, and the name that its cases start with."""

    path: Path
    name: str
    info: ImageInfo

    @cached_property
    def folders(self) -> frozenset[str]:
        """The names on its path, casefolded."""
        return frozenset(map(fold, self.path.absolute().parts[:-1]))


@dataclass(frozen=True)
class Match:
    """`tag` is what the annotation's name adds to the image's, and `nearness` how much of their paths they share.

    That is None if DICOM identifiers decided.
    """

    picture: InputImage
    plane: Plane | None = None
    specimen: int = 0
    tag: str = ""
    nearness: int | None = 0


class Pairer:
    """Finds images by name, whatever the letter case, the suffix and the kind of slashes.

    With `any_name`, a file for one image goes with the first picture if no name says otherwise. `roots` are the
    paths that the user gave, whose own names are no evidence against a pair.
    """

    def __init__(
        self, pictures: Sequence[InputImage], *, any_name: bool = False, roots: Iterable[PathLike] = ()
    ) -> None:
        self._roots = {fold(name) for root in roots for name in Path(root).absolute().parts}
        self._pictures = pictures
        self._folders = set[str]().union(*(picture.folders for picture in pictures))
        self._fallback = Match(pictures[0]) if any_name else None
        self._exact: dict[str, list[Match]] = {}
        self._loose: dict[str, list[Match]] = {}
        for picture in pictures:
            stem = fold(image_stem(picture.path))
            for key in {stem, fold(picture.path.name), fold(picture.name.rpartition("/")[2])}:
                self._exact.setdefault(key, []).append(Match(picture))
            self._loose.setdefault(_ROLE_WORDS.sub("", stem), []).append(Match(picture))
            for number, name in enumerate(picture.info.plane_names):
                on_slice = Match(picture, picture.info.plane_at(number))
                self._exact.setdefault(fold(image_stem(PurePath(name))), []).append(on_slice)

    def pair(self, source: Path, record: Record, alone: bool) -> Match | None:
        """By the series or image that the record names, else its ID, else the file's name if it is `alone` in it."""
        if record.refers_to and len(drawn_on := [one for one in self._pictures if record.refers_to(one.info)]) == 1:
            return Match(drawn_on[0], nearness=None)
        named = self.named(record.image, source) if record.image else None
        counter = record.id.isdigit() and bool(record.image)  # tpsDig numbers its specimens from 0
        by_id = self.named(record.id, source) if record.id and not counter else None
        by_file = self.by_file_name(source) if alone and not named else None
        if named and by_id and by_id.picture is named.picture:
            return by_id if by_id.plane else Match(named.picture, named.plane, by_id.specimen)
        return named or by_file or by_id or (self._fallback if alone else None)

    def named(self, name: str, source: Path) -> Match | None:
        """The image that a file names inside itself."""
        written = PureWindowsPath(name)
        return self._nearest(self._by_name(written), [*source.absolute().parent.parts, *written.parts])

    def by_file_name(self, source: Path) -> Match | None:
        """The image that a file is named after."""
        matches, tag = self.candidates(source)
        match = self._nearest(matches, source.absolute().parts)
        return replace(match, tag=tag) if match else None

    def candidates(self, source: Path) -> tuple[list[Match], str]:
        """The other images whose name the file has, or has but for a word such as `mask`, or has with a tag added."""
        stem, own = fold(image_stem(source)), str(source)
        tries = [(self._by_name(source), ""), (self._loose.get(_ROLE_WORDS.sub("", stem), []), "")]
        for cut in reversed(list(_TAG.finditer(stem, 1))):
            start = stem[: cut.start()]
            tries.append((self._by_stem(start) or self._loose.get(start, []), stem[cut.end() :]))
        for matches, tag in tries:
            if others := [match for match in matches if str(match.picture.path) != own]:
                return others, tag
        return [], ""

    def _nearest(self, matches: Sequence[Match], parts: Sequence[str]) -> Match | None:
        """Among namesakes, the one whose path has most in common with the annotation's, and no rival folder."""
        own, stem = set(map(fold, parts[:-1])), image_stem(PurePath(parts[-1]))
        below = own - self._roots

        def rank(match: Match) -> tuple[int, int, bool]:
            path = match.picture.path.absolute()
            return (
                len(own & match.picture.folders),
                _common_ending(parts[:-1], path.parts[:-1]),
                image_stem(path) == stem,
            )

        ranks = {
            match: rank(match)
            for match in matches
            if not _is_rival(below, match.picture.folders) and not (below - match.picture.folders) & self._folders
        }
        top = max(ranks.values(), default=None)
        best = [match for match in ranks if ranks[match] == top]
        if len(best) > 1:
            raise InputError(f"fits both {best[0].picture.path} and {best[1].picture.path}; mirror the images' folders")
        return replace(best[0], nearness=top[0]) if top else None

    def _by_name(self, path: PurePath) -> list[Match]:
        stem = image_stem(path)
        return next(
            filter(None, (self._by_stem(fold(name)) for name in (path.name, stem, image_stem(PurePath(stem))))), []
        )

    def _by_stem(self, stem: str) -> list[Match]:
        if stem in self._exact:
            return self._exact[stem]
        name, plane, specimen = split_case_name(stem)
        return [Match(match.picture, plane or match.plane, specimen) for match in self._exact.get(name, [])]


def _is_rival(own: set[str], other: frozenset[str]) -> bool:
    """Whether two paths differ in the number of a folder, as `masks/patient3` and `images/patient1` do."""
    ours, theirs = ({_NUMBER.sub("0", name): name for name in side} for side in (own - other, other - own))
    numbers = ((_NUMBER.findall(ours[key]), _NUMBER.findall(theirs[key])) for key in ours.keys() & theirs.keys())
    return any(list(map(int, first)) != list(map(int, second)) for first, second in numbers)


def _common_ending(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return len(list(takewhile(lambda pair: fold(pair[0]) == fold(pair[1]), pairs)))
