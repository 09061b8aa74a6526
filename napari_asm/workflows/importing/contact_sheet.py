"""One picture of many overlays, on which a flip, a shift or a wrong pairing shows at a glance."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.template import Template
from napari_asm.io.files import write_atomic
from napari_asm.io.images.discovery import CONTACT_SHEET
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.importing.storing import Decision
from napari_asm.workflows.thumbnails import SHEET_COLUMNS, SIDE, sheet, thumbnail

MOST_TILES = {2: 96, 3: 24}
"""How many planes or volumes a sheet shows."""


def write_contact_sheet(
    project: Project, decisions: Sequence[Decision], observer: str, progress: Progress
) -> Path | None:
    """Held cases come first. A large import shows those, the tidied and a sample of the rest."""
    saved, template = [(one.entry, one.case) for one in decisions if one.case], project.template
    if not saved or template is None:
        return None
    notable = sorted((one for one in saved if one[0].remarks), key=lambda one: one[0].outcome != "held")
    plain, most = [one for one in saved if not one[0].remarks], MOST_TILES[template.ndim]
    notable = notable[: most - min(len(plain), SHEET_COLUMNS)]
    shown = notable + plain[:: math.ceil(len(plain) / (most - len(notable) or 1)) or 1]
    tiles: list[tuple[Array, str, str, bool]] = []
    for entry, case in shown:
        progress("Drawing the overlays", len(tiles) / len(shown))
        held = entry.outcome == "held"
        tiles.append((_tile(project, template, case, observer), case.id, "held" if held else "", held))
    write_atomic(project.path / CONTACT_SHEET, sheet(f"{len(shown)} of {len(saved)} imported", tiles), durable=False)
    return project.path / CONTACT_SHEET


def _tile(project: Project, template: Template, case: Case, observer: str) -> Array:
    try:
        shapes = [case.annotations[observer].shape(template)]
    except InputError:  # its fixed landmarks are still to be placed
        shapes = []
    try:
        return thumbnail(project.load_plane(case), template, shapes, case.pixel_size, whole=True).drawn()
    except InputError:
        return np.zeros((SIDE, SIDE, 3), np.uint8)
