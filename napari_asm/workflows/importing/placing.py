"""Placing each record on its image, and joining the files that describe one specimen."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import present
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.part_names import is_generic
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.progress import Progress
from napari_asm.io.annotations import FORMATS, Format
from napari_asm.io.annotations.records import Record, rows_by
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.workflows.importing.discovery import Source
from napari_asm.workflows.importing.pairing import Match, Pairer, Picture
from napari_asm.workflows.importing.summary import Entry


@dataclass(frozen=True, eq=False)
class Placed:
    """A specimen on a known plane of an image. `tag` tells its file from others for the same image."""

    specimen: Specimen
    plane: Plane
    match: Match
    source: Path
    format: Format
    tag: str


def place_all(
    sources: Sequence[Source],
    pairer: Pairer,
    info_of: Callable[[Picture], ImageInfo],
    entries: list[Entry],
    progress: Progress,
) -> list[Placed]:
    """Every specimen that has an image."""
    placed = []
    for number, source in enumerate(sources):
        progress(f"Tracing {source.path.name}", number / len(sources))
        alone = len({record.image for record in source.records}) == 1
        for record in source.records:
            try:
                match = pairer.pair(source.path, record, alone)
                if match is None:
                    raise InputError(f"no image is named {record.image or record.id or 'like it'}")
                placed += _place(source, record, match, info_of(match.picture))
            except InputError as error:
                entries.append(Entry.skipped(source.path, error, record.image or record.id))
    return _joined(list(_without_strays(placed, entries)), entries)


def _place(source: Source, record: Record, match: Match, info: ImageInfo) -> list[Placed]:
    specimens = record.place(info)
    if not specimens:
        raise InputError("holds no object")
    tag = "" if len(source.records) > 1 else match.tag or source.path.parent.name
    return [
        Placed(_checked(specimen, info), _plane(specimen, match, info), match, source.path, source.format, tag)
        for specimen in specimens
    ]


def _plane(specimen: Specimen, match: Match, info: ImageInfo) -> Plane:
    plane = specimen.plane or match.plane
    if info.n_planes == 1 and not any(plane or ()):
        return info.plane_at(0)
    if plane is None:
        raise InputError(f"does not say which plane of {match.picture.name} it is on; end its name in _plane0 or so")
    if len(plane) != len(info.stack_shape) or not all(0 <= i < n for i, n in zip(plane, info.stack_shape, strict=True)):
        raise InputError(f"is on plane {plane}, which {match.picture.name} does not have")
    return plane


def _checked(specimen: Specimen, info: ImageInfo) -> Specimen:
    points = specimen.points
    inside = np.asarray(((points > -1) & (points < info.shape))[present(points)].all(axis=1))
    if inside.size and not inside.any():
        raise InputError(f"all its points lie outside the image of {info.shape[1]} x {info.shape[0]} pixels")
    if 2 * np.count_nonzero(inside) < len(inside):
        return replace(specimen, doubts=(*specimen.doubts, "most of its points lie outside the image"))
    return specimen


def _without_strays(placed: Sequence[Placed], entries: list[Entry]) -> Iterator[Placed]:
    """Where most files have their image's very name, `fish_b` is not `fish`'s but that of an image that is absent."""
    files = {one.source: one.match.tag for one in placed}
    counts = Counter(files.values())
    strays = {source for source, tag in files.items() if tag and 2 * counts[tag] < counts[""]}
    entries += (Entry.skipped(source, "no image is named like it") for source in sorted(strays))
    return (one for one in placed if one.source not in strays)


def _joined(placed: Sequence[Placed], entries: list[Entry]) -> list[Placed]:
    """Where several files have one specimen each for the same place, they are its parts, named by their tags."""
    places = rows_by((one.match.picture, one.plane, one.match.specimen) for one in placed)
    ordered = sorted(places, key=lambda place: place[2])
    groups = [list(_preferred([placed[row] for row in places[place]], entries)) for place in ordered]
    tagged = any(len({one.tag for one in group}) > 1 for group in groups)
    joined = []
    for group in groups:
        group = [_tagged(one) for one in group] if tagged else group
        names = [name for one in group for name in {trace.name.casefold() for trace in one.specimen.traces}]
        sources = {one.source for one in group}
        if len(sources) == 1:
            joined += group
        elif len(sources) == len(group) and len(set(names)) == len(names):
            joined.append(replace(group[0], specimen=Specimen.joined([one.specimen for one in group])))
        else:
            reason = f"{len(sources)} files annotate {group[0].match.picture.name}; import each as its own --observer"
            entries += (Entry.skipped(source, reason) for source in sorted(sources))
    return joined


def _preferred(group: Sequence[Placed], entries: list[Entry]) -> Iterator[Placed]:
    """Of the same case in two formats or two folders, the one with landmarks, and in the image's own folder."""

    def rank(one: Placed) -> tuple[int, int]:
        return FORMATS.index(one.format), -one.match.nearness

    best = min(group, key=rank)
    yield from (one for one in group if rank(one) == rank(best))
    for source in dict.fromkeys(one.source for one in group if rank(one) != rank(best)):
        entries.append(Entry.skipped(source, f"{best.source} was used for {best.match.picture.name}"))


def _tagged(one: Placed) -> Placed:
    traces = one.specimen.traces
    if not one.tag or not all(is_generic(trace.name) for trace in traces):
        return one
    several = len({trace.name for trace in traces}) > 1
    named = tuple(replace(trace, name=f"{one.tag}_{trace.name}" if several else one.tag) for trace in traces)
    return replace(one, specimen=replace(one.specimen, traces=named))
