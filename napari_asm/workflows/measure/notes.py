"""Saying which cases a result leaves out, or rests on without anyone's review."""

from collections.abc import Sequence

from napari_asm.io.batch_folder import BatchFolder, is_results
from napari_asm.io.project.store import Project
from napari_asm.workflows.segment.records import REVIEW, read_index, read_results

FAILED = "Segmentation failed"
MOST_NAMED = 5
"""How many cases a note names before it counts the rest."""


def failed_images(project: Project) -> dict[str, str]:
    """If the project is a batch's review, the cause for each image that the batch could not segment."""
    folder = BatchFolder(project.path.parent)
    if project.path.name != REVIEW or not is_results(folder.path) or not (index := read_index(folder)):
        return {}
    return {result.name: result.cause for result in read_results(folder, index) if result.cause}


def note_on(names: Sequence[str], remark: str) -> str:
    """A remark, followed by what it is about."""
    rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return f"{remark}: {', '.join(names[:MOST_NAMED])}{rest}."
