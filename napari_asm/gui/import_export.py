"""Import and export. Their workflows are slow to import, so each job does that on its own thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Labels

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.gui.project_actions import run_batch
from napari_asm.gui.session import Session
from napari_asm.gui.viewer.layer_cases import OpenLayer, add_layers, labels_by_case
from napari_asm.gui.workbench import Workbench
from napari_asm.io.project.store import Project

if TYPE_CHECKING:
    from napari_asm.workflows.importing.run import ImportSummary


@dataclass(frozen=True)
class ImportRequest:
    """The arguments of `import_annotations`."""

    images: Path
    annotations: Path
    options: Mapping[str, Any] = field(default_factory=dict)

    def run(self, project: Path | Project, progress: Progress) -> "ImportSummary":
        from napari_asm.workflows.importing.run import import_annotations

        return import_annotations(self.images, self.annotations, project, progress=progress, **self.options)


def import_as_new(bench: Workbench, request: ImportRequest, folder: Path) -> None:
    def done(summary: "ImportSummary") -> None:
        bench.imported = summary
        bench.open(folder)

    bench.jobs.start("project", partial(request.run, folder), done, "Importing")


def import_into(bench: Workbench, session: Session, request: ImportRequest) -> None:
    run_batch(session, "Importing", partial(request.run, session.project), partial(setattr, bench, "imported"))


def import_selected_labels(bench: Workbench, session: Session) -> None:
    """Turn the masks of a Labels layer into the outlines of the cases on the open image."""
    layer, project = session.viewer.layers.selection.active, session.project
    if not isinstance(layer, Labels) or session.canvas.layer is None:
        raise InputError("select a Labels layer that lies over the open case's image")
    source, cases = OpenLayer.of(session.viewer, layer), project.cases_on(session.editor.case.image)
    shape = session.canvas.layer.data.shape[: session.canvas.layer.ndim]

    def work(progress: Progress) -> "ImportSummary":
        from napari_asm.workflows.importing.run import import_labels

        return import_labels(project, labels_by_case(source, cases, shape), progress=progress)

    run_batch(session, "Importing the labels", work, partial(setattr, bench, "imported"))


def import_case_table(session: Session, path: Path) -> None:
    def work(_: Progress) -> list[str]:
        from napari_asm.workflows.importing.run import apply_case_table

        return apply_case_table(session.project, path)

    def done(notes: list[str]) -> None:
        session.jobs.tell(" ".join([f"Read {path.name}.", *notes]))
        session.open(session.wanted)

    run_batch(session, "Reading the table", work, done)


def add_folder(session: Session, folder: Path) -> None:
    def work(progress: Progress) -> list[str]:
        from napari_asm.workflows.importing.run import add_images

        return add_images(session.project, [folder], progress=progress)

    run_batch(session, "Adding images", work, partial(_added, session))


def add_open_layers(session: Session, layers: Sequence[OpenLayer]) -> None:
    run_batch(session, "Adding layers", partial(add_layers, session.project, layers), partial(_added, session))


def export_to(session: Session, folder: Path, kind: str, *, proposed: bool) -> None:
    def work(progress: Progress) -> list[Path]:
        from napari_asm.workflows.exporting import export

        return export(session.project, folder, kind, proposed=proposed, progress=progress)

    run_batch(session, "Exporting", work, lambda files: session.jobs.tell(f"Wrote {len(files)} files to {folder}"))


def _added(session: Session, case_ids: list[str]) -> None:
    session.jobs.tell(f"Added {len(case_ids)} cases.")
    if case_ids and session.problem:
        session.open(case_ids[0])
