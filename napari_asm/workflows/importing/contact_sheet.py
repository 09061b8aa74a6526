"""One picture of many overlays, on which a flip, a shift or a wrong pairing shows at a glance."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import to_grey
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.io.files import write_atomic
from napari_asm.io.images.read import CONTACT_SHEET
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.importing.storing import Decision

TILE, CAPTION, COLUMNS, MOST_TILES = 200, 16, 8, 96
PART_COLOURS = (255, 200, 0), (60, 220, 120), (255, 120, 255), (0, 200, 255)
WHITE, RED = (255, 255, 255), (60, 60, 255)


def write_contact_sheet(
    project: Project, decisions: Sequence[Decision], observer: str, progress: Progress
) -> Path | None:
    """Held cases come first, with a red caption. A large import shows those, the tidied and a sample of the rest."""
    saved = [decision for decision in decisions if decision.case]
    if not saved or project.template is None:
        return None
    notable = sorted((one for one in saved if one.entry.remarks), key=lambda one: one.entry.outcome != "held")
    plain = [one for one in saved if not one.entry.remarks]
    notable = notable[: MOST_TILES - min(len(plain), COLUMNS)]
    shown = notable + plain[:: max(-(-len(plain) // max(MOST_TILES - len(notable), 1)), 1)]
    n_rows = -(-len(shown) // COLUMNS)
    sheet = np.zeros((n_rows * (TILE + CAPTION), min(len(shown), COLUMNS) * TILE, 3), np.uint8)
    for number, decision in enumerate(shown):
        assert decision.case is not None
        progress("Drawing the overlays", number / len(shown))
        top, left = number // COLUMNS * (TILE + CAPTION), number % COLUMNS * TILE
        tile = _tile(project, project.template, decision.case, decision.case.annotations[observer])
        colour = RED if decision.entry.outcome == "held" else WHITE
        caption = decision.case.id[-28:].encode("ascii", "replace").decode()
        cv2.putText(tile, caption, (2, TILE + 11), cv2.FONT_HERSHEY_SIMPLEX, 0.38, colour, 1, cv2.LINE_AA)
        sheet[top : top + TILE + CAPTION, left : left + TILE] = tile
    write_atomic(project.path / CONTACT_SHEET, cv2.imencode(".jpg", sheet)[1].tobytes(), durable=False)
    return project.path / CONTACT_SHEET


def _tile(project: Project, template: Template, case: Case, annotation: Annotation) -> Array:
    tile = np.zeros((TILE + CAPTION, TILE, 3), np.uint8)
    try:
        grey = to_grey(project.load_plane(case))
    except InputError:
        cv2.putText(tile, "unreadable image", (20, TILE // 2), cv2.FONT_HERSHEY_SIMPLEX, 0.5, RED, 1, cv2.LINE_AA)
        return tile
    extent = np.multiply(grey.shape, case.pixel_size or 1)
    rows, cols = np.maximum(extent / extent.max() * (TILE - 2), 1).astype(int)
    small = cv2.resize(grey, (cols, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
    low, high = np.percentile(small[::2, ::2], (0.5, 99.5))
    tile[:rows, :cols] = np.clip((small - low) * (255 / max(high - low, 1e-30)), 0, 255)[..., None]

    def pixels(points: Array) -> Array:
        """As OpenCV's (x, y) with four fractional bits."""
        return (((points[present(points)] + 0.5) * (rows, cols) / grey.shape - 0.5)[:, ::-1] * 16).astype(np.int32)

    for number, part in enumerate(template.parts):
        if outline := annotation.outlines.get(part.name):
            colour = PART_COLOURS[number % len(PART_COLOURS)]
            cv2.polylines(tile, [pixels(outline.contour)], part.kind == "closed", colour, 1, cv2.LINE_AA, 4)
            for index, point in enumerate(pixels(outline.fixed).tolist()):
                cv2.circle(tile, point, 36, colour if index else RED, -1, cv2.LINE_AA, 4)
    return tile
