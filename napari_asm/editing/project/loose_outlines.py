"""Keeping outlines that were made without a project. Each function returns what to tell the user."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.editor import working_status
from napari_asm.editing.project.long_jobs import count_of
from napari_asm.editing.project.sources import cases_of
from napari_asm.editing.view import OpenImage
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.names import output_path
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, create_project, is_project, open_project


def save_outlines(image: OpenImage, drafts: Sequence[Draft], folder: Path, format_name: str, progress: Progress) -> str:
    """Export the outlines and their measurements. Only what was saved earlier of this same image is replaced."""
    from napari_asm.workflows.exporting import export
    from napari_asm.workflows.measure import export_measurements

    target = BatchFolder(folder)
    with tempfile.TemporaryDirectory() as scratch, target.claimed():
        project = create_project(Path(scratch, "project"), drafts[0].template)
        case = _put(project, image, drafts, accept_all=False)
        export_measurements(project, table := Path(scratch, "measurements.csv"))
        job = f"{case.id} {case.image.fingerprint}"
        with target.replacing(f"{format_name} of {job}") as staged:
            files = export(project, staged, format_name, proposed=True, progress=progress)
        with target.replacing(f"measurements of {job}") as staged:
            shutil.copyfile(table, staged / output_path(Path(), case.id, "_measurements.csv").name)
    return ". ".join([f"Wrote {count_of(len(files) + 1, 'file')} to {folder}", *files.notes])


def add_outlines(image: OpenImage, drafts: Sequence[Draft], folder: Path, progress: Progress) -> str:
    """Add the outlines, accepted, to the project in `folder`, which is made if it is new."""
    template = drafts[0].template
    project = open_project(folder) if is_project(folder) else create_project(folder, template)
    if len(project) and project.described(project.case_ids[0]).volume != image.is_volume:
        raise InputError(f"{folder}: is a project of {'planes' if image.is_volume else 'volumes'}")
    if project.template is None:
        project.set_template(template)
    elif not project.template.same_parts(template):
        raise InputError(f"{folder}: its parts are not this model's")
    return f"Added {_put(project, image, drafts, accept_all=True).id} to {folder}"


def _put(project: Project, image: OpenImage, drafts: Sequence[Draft], *, accept_all: bool) -> Case:
    """Give the outlines to the cases on the image's plane or volume, and return the first.

    One that a person has corrected is accepted. A case that has a person's work already is refused.
    """
    _, new = cases_of(project, replace(image, stack=None), project.taken_names(), volumes=image.is_volume)
    place = new.image.fingerprint, *new.place[1:]
    there = [
        one for one in map(project.described, project.case_ids) if (one.image.fingerprint, *one.place[1:]) == place
    ]
    if not there:
        project.add_cases([new])
    cases = [project.case(one.id) for one in there or [new]]
    if worked := [one.id for one in cases if not one.replaceable]:
        raise InputError(f"{project.path}: has an outline of this image already, as {worked[0]}; correct it there")
    for number, draft in enumerate(drafts):
        case = cases[number] if number < len(cases) else project.add_specimen(cases[0])
        is_accepted = accept_all or working_status(draft) == "draft"
        project.save_case(case.annotated(draft.annotation, "accepted" if is_accepted else "proposed"))
    return cases[0]
