"""Reading projects of format 1."""

from pathlib import Path

from napari_asm.io.project.case import Case
from napari_asm.io.project.records import VERSION, Affine, ProjectRecord


def migrate(record: ProjectRecord, folder: Path) -> None:
    if record.version == 1:
        record.version, record.unmigrated = VERSION, [case.id for case in record.cases]


def move_case(case: Case, move: Affine) -> Case:
    return case


def format1_fingerprint(path: Path) -> str | None:
    return None
