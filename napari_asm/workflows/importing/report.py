"""What an import leaves for the user to read: its summary, its table and its overlays."""

from collections.abc import Sequence

from napari_asm.core.progress import Progress
from napari_asm.io.project.store import Project
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.importing.contact_sheet import write_contact_sheet
from napari_asm.workflows.importing.discovery import SUMMARY_TABLE
from napari_asm.workflows.importing.storing import Decision
from napari_asm.workflows.importing.summary import Entry, ImportSummary


def report(
    project: Project, decisions: Sequence[Decision], others: Sequence[Entry], observer: str, progress: Progress
) -> ImportSummary:
    """Write the table and the contact sheet into the project, and return the summary."""
    entries = [*(decision.entry for decision in decisions), *others]
    rows = ({**vars(entry), "remarks": "; ".join(entry.remarks)} for entry in entries)
    write_table(project.path / SUMMARY_TABLE, rows, ("case", "source", "outcome", "remarks"))
    sheet = write_contact_sheet(project, decisions, observer, progress)
    return ImportSummary(project, entries, sheet, project.path / SUMMARY_TABLE)
