"""A project's `project.json`, which holds its template and the facts of its cases."""

from functools import cached_property
from pathlib import Path

from napari_asm.io.files import Stamp, file_stamp, write_atomic
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.migration import migrate
from napari_asm.io.project.records import ProjectRecord, read_record


class Index:
    """`project.json` as it was read at one moment, with its cases by id, by image and by plane."""

    def __init__(self, record: ProjectRecord, stamp: Stamp, is_newer_than_file: bool = False) -> None:
        self.is_newer_than_file = is_newer_than_file
        self.record = record
        self.stamp = stamp
        self.by_id = {case.id: case for case in record.cases}
        self.unmigrated = set(record.unmigrated)

    @classmethod
    def read(cls, path: Path) -> "Index":
        """The index in a file, migrated to today's format."""
        stamp = file_stamp(path)
        record = read_record(path, ProjectRecord)
        return cls(record, stamp, migrate(record, path))

    @classmethod
    def write(cls, path: Path, record: ProjectRecord) -> "Index":
        """Save a record, and return it as an index."""
        write_atomic(path, record.model_dump_json(indent=1))
        return cls(record, file_stamp(path))

    @cached_property
    def groups(self) -> dict[object, list[CaseInfo]]:
        """The cases by their image's relative path, and by their `place`."""
        groups: dict[object, list[CaseInfo]] = {}
        for case in self.record.cases:
            groups.setdefault(case.image.relative, []).append(case)
            groups.setdefault(case.place, []).append(case)
        return groups

    @cached_property
    def attribute_names(self) -> list[str]:
        """What the cases can be grouped by."""
        names = list(dict.fromkeys(name for case in self.record.cases for name in case.attributes))
        return [*names, "subject"] if any(case.subject for case in self.record.cases) else names
