"""Asking what to import, and showing what came of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, ComboBox, FileEdit, LineEdit
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QPlainTextEdit, QWidget
from superqt import QCollapsible

from napari_asm.core.ingest.orientation import ORIENTATIONS
from napari_asm.editing import import_export
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.kit.forms import (
    UNITS,
    Field,
    Form,
    choice_field,
    folder_field,
    form_layout,
    given_path,
    length_field,
    open_outside,
    path_field,
)
from napari_asm.gui.docks.kit.icons import icon
from napari_asm.gui.docks.kit.theme import colour
from napari_asm.gui.docks.kit.widgets import button, column, holder, row
from napari_asm.gui.docks.kit.wording import OPTIONS, plain
from napari_asm.io.annotations import FORMATS
from napari_asm.io.project.case import MAIN_OBSERVER

if TYPE_CHECKING:
    from napari_asm.workflows.importing.summary import ImportSummary

AUTOMATIC = "As the files say"
TICKS = {
    "instances": "Otherwise each label is a part.",
    "correspond": "Even if all outlines have the same number of points.",
    "replace": "Otherwise a case that has an outline keeps it.",
    "accept_all": "Otherwise they wait for you to look at them.",
}
STACKS = {"Slice by slice (2-D)": False, "As volumes (3-D)": True}


def ask_import(parent: QWidget, bench: Workbench) -> None:
    """Open the form that imports annotations into the open project, or else into a new one."""

    def start(images: Path, annotations: Path, project: Path | None = None, **options: Any) -> None:
        names = {kind: options.pop(kind).split(",") for kind in ("open", "points")}
        options["kinds"] = {name.strip(): kind for kind in names for name in names[kind] if name.strip()}
        options["observer"] = options["observer"].strip() or MAIN_OBSERVER
        options["pixel_size"] = options["pixel_size"] or None
        paths = given_path(images, "the images"), given_path(annotations, "the annotations")
        request = import_export.ImportRequest(*paths, options)
        if bench.session is None:
            import_export.import_as_new(bench, request, given_path(project, "the project's folder"))
        else:
            import_export.import_into(bench, bench.session, request)

    source = path_field("images", "Images")
    main: list[Field] = [source, path_field("annotations", "Annotations"), stacks_field()]
    if bench.session is None:
        main.append(target := folder_field("project", "Save the project in"))
        follow_with_project(source, target)
    else:
        main[-1].value = bench.session.case.volume
    options, fold = _options(), QCollapsible("More options")
    fold.setCollapsedIcon(icon("next", colour("icon").name()))
    fold.setExpandedIcon(icon("down", colour("icon").name()))
    fold.addWidget(holder(form_layout(options)))
    fold.layout().setContentsMargins(0, 0, 0, 0)
    about = "Masks, landmarks or contours, from 3D Slicer, ImageJ, TPS and others. They are paired with images by name."
    body = holder(column(form_layout(main), fold))
    Form(parent, "Import annotations", "Import", main + options, start, about=about, body=body)


def stacks_field() -> ComboBox:
    """Whether each plane of a stack is a case, or each volume."""
    return choice_field("volumes", OPTIONS["volumes"], STACKS, tooltip="Single images are always 2-D.")


def follow_with_project(images: FileEdit, project: FileEdit) -> None:
    """Suggest a project's folder beside the images, whenever those are chosen."""

    def suggest(path: Path | None) -> None:
        if path and path.stem:
            project.value = path.with_name(f"{path.stem}-outlines")

    images.changed.connect(suggest)


def show_summary(parent: QWidget, summary: "ImportSummary") -> None:
    """Open a window with what an import did."""
    dialog, page, sheet = QDialog(parent), QPlainTextEdit(plain(summary.text()), readOnly=True), summary.contact_sheet
    sheets = [button("See the outlines on their images", "", lambda: open_outside(sheet))] if sheet else []
    dialog.setLayout(column(page, row(None, *sheets, button("Close", "", dialog.close, "primary"))))
    dialog.layout().setContentsMargins(12, 12, 12, 12)
    dialog.setWindowTitle("Imported")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.resize(560, 320)
    dialog.show()


def _options() -> list[Field]:
    choices: dict[str, dict[str, Any]] = {
        "format": {AUTOMATIC: None} | {kind.title: kind.name for kind in FORMATS},
        "coordinates": {AUTOMATIC: None, "Pixels": "pixels", "Physical units": "physical"},
        "orientation": {"as they best fit the images": None} | {words: name for name, words in ORIENTATIONS.items()},
        "slice_axis": {AUTOMATIC: None, "z": "z", "y": "y", "x": "x"},
        "unit": {AUTOMATIC: None} | UNITS,
    }
    names = "Names of parts, with commas between."
    return [
        *(choice_field(name, OPTIONS[name], options) for name, options in choices.items()),
        length_field("pixel_size", OPTIONS["pixel_size"], 0, unset=AUTOMATIC),
        LineEdit(name="open", label="Open contours", tooltip=names),
        LineEdit(name="points", label=OPTIONS["kinds"], tooltip=names),
        LineEdit(name="observer", label=OPTIONS["observer"], tooltip="A name, if these are a second reading."),
        *(CheckBox(name=name, text=OPTIONS[name], tooltip=tip) for name, tip in TICKS.items()),
    ]
