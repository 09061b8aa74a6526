"""Import and export. Their workflows are slow to import, so each job does that on its own thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.project import sources
from napari_asm.editing.project.long_jobs import count_of, run_batch
from napari_asm.editing.project.session import Session
from napari_asm.editing.view import OpenImage
from napari_asm.editing.workbench import Workbench
from napari_asm.io.project.store import Project

if TYPE_CHECKING:
    from napari_asm.workflows.exporting import Exported
    from napari_asm.workflows.importing.summary import ImportSummary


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
        bench.open(folder)
        bench.imported.emit(summary)

    bench.jobs.start("project", partial(request.run, folder), done, "Importing")


def import_into(bench: Workbench, session: Session, request: ImportRequest) -> None:
    run_batch(session.cases, "Importing", partial(request.run, session.project), bench.imported.emit)


def import_labels(bench: Workbench, session: Session, labels: Array) -> None:
    """Turn a label image of the open volume, or of the open image's whole stack, into outlines."""
    session.prepare_for_edit()
    image, project = session.canvas.sight.image, session.project
    shape = (*(() if image.stack is None else image.stack.shape[: len(image.index)]), *image.shape)
    if labels.shape != shape:
        raise InputError(f"the labels have the shape {labels.shape}, but the image has {shape}")
    if session.readers.is_second:
        raise InputError("labels can be imported only for the first reader")
    by_case = {session.case.id: labels}
    if image.stack is not None:
        planes = {case.plane: case.id for case in project.cases_on(session.case.image) if labels[case.plane].any()}
        by_case = {key: labels[plane] for plane, key in planes.items()}
    if not labels.any():
        raise InputError("the labels are empty")
    if shared := [key for key in by_case if len(project.cases_on_plane(project.described(key))) > 1]:
        raise InputError(f"{shared[0]} shares its image with other specimens, and labels do not say which is which")

    def work(progress: Progress) -> "ImportSummary":
        from napari_asm.workflows.importing.labels import import_labels

        return import_labels(project, by_case, progress=progress)

    run_batch(session.cases, "Importing the labels", work, bench.imported.emit)


def import_case_table(session: Session, path: Path) -> None:
    def work(_: Progress) -> list[str]:
        from napari_asm.workflows.importing.facts import apply_case_table

        return apply_case_table(session.project, path)

    run_batch(
        session.cases,
        "Reading the table",
        work,
        lambda notes: session.jobs.tell(" ".join([f"Read {path.name}.", *notes])),
    )


def add_folder(session: Session, folder: Path) -> None:
    def work(progress: Progress) -> list[str]:
        from napari_asm.workflows.importing.run import add_images

        return add_images(session.project, [folder], progress=progress, volumes=session.case.volume)

    run_batch(session.cases, "Adding images", work, partial(_added, session))


def add_open_images(session: Session, images: Sequence[OpenImage]) -> None:
    work = partial(sources.add_open_images, session.project, images, volumes=session.case.volume)
    run_batch(session.cases, "Adding images", work, partial(_added, session))


def export_to(session: Session, folder: Path, kind: str, *, proposed: bool) -> None:
    def work(progress: Progress) -> "Exported":
        from napari_asm.workflows.exporting import export

        return export(
            session.project, folder, kind, observer=session.readers.name, proposed=proposed, progress=progress
        )

    def done(files: "Exported") -> None:
        session.jobs.tell(". ".join([f"Wrote {count_of(len(files), 'file')} to {folder}", *files.notes]))

    session.editor.save_pending()
    run_batch(session.cases, "Exporting", work, done)


def export_measurements(session: Session, path: Path) -> None:
    """Write the table of measurements, in place of any file there: a dialog has asked the user."""
    if session.readers.is_second:
        raise InputError("that table is the first reader's; compare the readers and save that for yours")

    def work(progress: Progress) -> Sequence[str]:
        from napari_asm.workflows.measure import export_measurements

        return export_measurements(session.project, path, overwrite=True, progress=progress).notes

    session.editor.save_pending()
    run_batch(session.cases, "Measuring", work, lambda notes: session.jobs.tell(" ".join([f"Wrote {path}.", *notes])))


def relink(session: Session, folder: Path) -> None:
    def done(count: int) -> None:
        session.jobs.tell(f"Found the images of {count_of(count, 'case')}.")
        session.open(session.wanted)

    run_batch(session.cases, "Looking for the images", lambda _: session.project.relink(folder), done)


def _added(session: Session, case_ids: list[str]) -> None:
    session.jobs.tell(f"Added {count_of(len(case_ids), 'case')}.")
    if case_ids and session.problem:
        session.open(case_ids[0])
