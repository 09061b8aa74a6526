"""Placing each record on its image, and joining the files that describe one specimen."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError, mention
from napari_asm.core.grouping import rows_by
from napari_asm.core.ingest.part_names import is_generic
from napari_asm.core.ingest.placement import SLIVER
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.progress import Progress
from napari_asm.io.annotations import FORMATS, Format
from napari_asm.io.annotations.records import Record
from napari_asm.io.images.discovery import unread_kind
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.workflows.importing.discovery import Source
from napari_asm.workflows.importing.pairing import Match, Pairer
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
    from_stored: Array | None = None


def place_all(
    sources: Sequence[Source], pairer: Pairer, volumes: bool, progress: Progress
) -> tuple[list[Placed], list[Entry]]:
    """Every specimen that has an image, and an entry for each record that has none or does not fit it."""
    placed, entries = list[Placed](), list[Entry]()
    for number, source in enumerate(sources):
        progress(f"Tracing {source.path.name}", number / len(sources))
        alone = len({record.image for record in source.records}) == 1
        for record in source.records:
            try:
                match = pairer.pair(source.path, record, alone)
                if match is None:
                    name = record.image or record.id
                    unread = unread_kind(Path(name)) if name else None
                    raise InputError(unread or f"no image is named {name or 'like it'}")
                placed += _place(source, record, match, volumes)
            except InputError as error:
                entries.append(Entry.skipped(source.path, error, record.image or record.id))
    return _joined(list(_without_strays(placed, entries)), entries), entries


def thin_axes(placed: Sequence[Placed]) -> dict[Path, int]:
    """The axis to slice each volume across whose outlines are all slivers, as they were drawn on other planes."""
    axes = {}
    for picture, rows in rows_by(one.match.picture for one in placed).items():
        spans = [trace.span for row in rows for trace in placed[row].specimen.traces if trace.dense]
        if picture.info.is_volume and len(spans) > 2:
            thin = np.max([np.ptp(span, axis=0) for span in spans if len(span)], axis=0) <= SLIVER
            if thin.sum() == 1:
                axes[picture.path] = picture.info.turn.axes[1 + int(thin.argmax())]
    return axes


def _place(source: Source, record: Record, match: Match, volumes: bool) -> Iterator[Placed]:
    info = match.picture.info
    specimens = record.place(info)
    if not specimens:
        raise InputError("holds no object")
    tag = "" if len(source.records) > 1 else match.tag or source.path.parent.name
    size, stack_shape = (info.volume_shape, info.frames_shape) if volumes else (info.shape, info.stack_shape)
    planes = [_plane(specimen.plane or match.plane, stack_shape, match.picture.name) for specimen in specimens]
    if any(one.span.shape[1] != len(size) for one in specimens if len(one.span)):
        raise InputError(f"its points are not {len(size)}-D", "volumes")
    for specimen, plane in zip(specimens, planes, strict=True):
        own = replace(specimen, image_size=size)
        yield Placed(own, plane, match, source.path, source.format, tag, _from_stored(record, info, specimens[0]))


def _from_stored(record: Record, info: ImageInfo, first: Specimen) -> Array | None:
    """For a photograph that viewers turn, the matrix that corrects points which were set on its stored pixels.

    A format that counts from the bottom places them by the image's height, so they shift too.
    """
    if info.source is None or info.source.is_volume or not len(first.span):
        return None
    with suppress(InputError):
        stored = record.place(info.source)[0].span
        if stored.shape == first.span.shape and np.ptp(shifts := stored - first.span, axis=0).max() < 1e-6:
            origin, *ends = info.points_from_stored(shifts[0] + np.array([(0, 0), (1, 0), (0, 1)]))
            return np.vstack([np.column_stack([*(ends - origin), origin]), (0, 0, 1)])
    return None


def _plane(plane: Plane | None, stack_shape: tuple[int, ...], image_name: str) -> Plane:
    if math.prod(stack_shape) == 1 and not any(plane or ()):
        return (0,) * len(stack_shape)
    if plane is None:
        raise InputError(f"does not say which plane of {image_name} it is on; end its name in _plane0 or so")
    if len(plane) != len(stack_shape) or not all(0 <= i < n for i, n in zip(plane, stack_shape, strict=True)):
        raise InputError(f"is on plane {plane}, which {image_name} does not have")
    return plane


def _without_strays(placed: Sequence[Placed], entries: list[Entry]) -> Iterator[Placed]:
    """Leave out the files of images that are absent, which would otherwise go to one of a like name.

    Where most files have their image's very name, `fish_b` is not `fish`'s. Where most lie in their image's folder
    or one named like it, one that does not is another folder's.
    """
    files = {one.source: one.match for one in placed if one.match.nearness is not None}
    tags = Counter(match.tag for match in files.values())
    strays = {source for source, match in files.items() if match.tag and 2 * tags[match.tag] < tags[""]}
    nearness = Counter(match.nearness or 0 for match in files.values()).most_common(1)
    namesakes = Counter(source.name.casefold() for source in files)
    strays |= {
        source
        for source, match in files.items()
        if (match.nearness or 0) < nearness[0][0] and namesakes[source.name.casefold()] > 1
    }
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
            reason = (
                f"{len(sources)} files annotate {group[0].match.picture.name}; each needs its own {mention('observer')}"
            )
            entries += (Entry.skipped(source, reason) for source in sorted(sources))
    return joined


def _preferred(group: Sequence[Placed], entries: list[Entry]) -> Iterator[Placed]:
    """Of the same case in two formats or two folders, the one with landmarks, and in the image's own folder."""

    def rank(one: Placed) -> tuple[int, int]:
        return FORMATS.index(one.format), -(one.match.nearness or 0)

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
