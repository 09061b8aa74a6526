"""Which images a batch is given, what each is called in its results, and what the table of cases says of it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.search.model import Model
from napari_asm.core.threads import map_threads
from napari_asm.io.annotations import WRITABLE
from napari_asm.io.batch_folder import BatchFolder, is_results
from napari_asm.io.files import PathLike, safe_name
from napari_asm.io.images.discovery import discover_images
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_info
from napari_asm.io.names import image_names, unused_name
from napari_asm.io.project.case import Case, new_cases
from napari_asm.io.project.image_ref import ImageRef, fingerprint
from napari_asm.io.tables.case_table import CaseFacts, CaseTable
from napari_asm.io.tables.matching import CaseNames
from napari_asm.workflows.segment import records
from napari_asm.workflows.segment.records import image_result


@dataclass(frozen=True)
class Item:
    """One image of a batch, with its rows of the table by case, or the `cause` for which it cannot be read.

    `taken` are other images' names that its planes must not get.
    """

    name: str
    path: str
    cause: str = ""
    taken: tuple[str, ...] = ()
    facts: Mapping[str, CaseFacts] = field(default_factory=dict)

    def cases(self, info: ImageInfo, model: Model) -> list[Case]:
        """A case for each plane or volume. The results may move, so these do not say where their image is."""
        return new_cases(ImageRef("", "", ""), info, self.name, set(self.taken), volumes=model.ndim == 3)


def sliced_for(model: Model, info: ImageInfo) -> ImageInfo:
    """The image as planes that lie as the model's examples did, however the file stores them."""
    return info.for_planes(model.direction) if model.ndim == 2 and model.reorients else info


def find_items(images: Sequence[PathLike], folder: BatchFolder, earlier: Mapping[str, str]) -> list[Item]:
    """The images, named apart from each other and from the `earlier` runs'. The batch's own pictures are none."""
    found = discover_images(images)
    causes = {path.absolute(): "" for path in found.images} | {p.absolute(): why for p, why in found.skipped.items()}
    if is_results(folder.path):
        names = records.MASKS, records.PART_MASKS, records.INSTANCES, records.REVIEW, records.SHEET, *WRITABLE
        made = tuple(f"{(folder.path / name).resolve()}{os.sep}" for name in names)
        causes = {path: why for path, why in causes.items() if not f"{path.resolve()}{os.sep}".startswith(made)}
    if not causes:
        given = ", ".join(map(str, images)) or "images"
        raise InputError(f"{given}: no image found; name image files or the folders that hold them")
    named = _names(list(causes), folder, earlier)
    like_planes = grouped((name.rpartition("_plane")[0], name) for name in map(str.casefold, {*named, *earlier}))
    return [
        Item(name, str(path), cause, tuple(sorted(like_planes.get(name.casefold(), ()))))
        for name, (path, cause) in zip(named, causes.items(), strict=True)
    ]


def with_facts(items: Sequence[Item], table: CaseTable, model: Model) -> tuple[list[Item], list[str]]:
    """The items with their rows, and lines on what is left over. Left over on both sides means a wrong name."""

    def names_of(item: Item) -> list[CaseNames]:
        ids = [item.name]
        with suppress(InputError):
            ids = [case.id for case in item.cases(sliced_for(model, read_info(item.path)), model)]
        return [CaseNames(one, item.name, Path(item.path).as_posix()) for one in ids]

    names = list(map_threads(names_of, items))
    matching = table.match(case for own in names for case in own)
    if matching.rows_left and matching.cases_left:
        raise InputError(f"{table.path}: {'; '.join(matching.notes)}. Correct or remove those rows")
    facts = ({case.id: matching.facts[case.id] for case in own if case.id in matching.facts} for own in names)
    described = [replace(item, facts=own) for item, own in zip(items, facts, strict=True)]
    return described, [f"{table.path}: {note}" for note in matching.notes]


def _names(paths: Sequence[Path], folder: BatchFolder, earlier: Mapping[str, str]) -> list[str]:
    """An image keeps the name that it had, also if it has moved. No other image gets that name."""
    by_path = {os.path.realpath(path): name for name, path in earlier.items()}
    kept = [by_path.pop(os.path.realpath(path), None) for path in paths]
    others = {name: image_result(folder.content(name)) for name in by_path.values()}
    held = {name: result.fingerprint for name, result in others.items() if result and result.fingerprint}
    gone = {(Path(earlier[name]).name, own): name for name, own in held.items() if not Path(earlier[name]).exists()}
    taken, file_names = {name.casefold() for name in (*held, *filter(None, kept))}, {name for name, _ in gone}
    names = []
    for path, name, fresh in zip(paths, kept, image_names(paths), strict=True):
        if name is None and path.name in file_names:
            with suppress(InputError):
                name = gone.pop((path.name, fingerprint(path)), None)
        clashes = fresh.casefold() in taken
        names.append(name or unused_name(f"{safe_name(path.parent.name)}/{fresh}" if clashes else fresh, taken))
    return names
