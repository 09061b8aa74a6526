"""A model and its outlines as plain values for JSON. Arrays go as the base64 of their bytes."""

from base64 import b64encode
from functools import lru_cache
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import REVIEW_BELOW
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.pins import MET
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.editing.canvas.colours import part_colour
from napari_asm.editing.canvas.readouts import readouts
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.view import OpenImage

HANDLE_STRIDE = 6
"""One in so many of a surface's vertices can be dragged, which leaves a few on each slice."""


def describe_model(model: Model, path: str) -> dict[str, Any]:
    """The model's parts, each with its place in a shape and the landmarks that get a handle."""
    parts = []
    for number, (part, span) in enumerate(model.template.spans()):
        handles = range(span.start, span.stop, HANDLE_STRIDE if part.is_surface else 1)
        names = dict(zip(part.fixed, part.names, strict=True))
        parts.append(
            {
                "name": part.name,
                "kind": part.kind,
                "colour": part_colour(number),
                "span": [span.start, span.stop],
                "handles": list(handles),
                "labels": {span.start + index: name for index, name in names.items()},
                "faces": part.faces,
            }
        )
    return {"path": path, "ndim": model.ndim, "parts": parts}


def describe_result(segmenter: Segmenter) -> list[dict[str, Any]]:
    """Each specimen's landmarks. One at rest also has its masks, and one being searched for nothing else."""
    player, canvas, image = segmenter.player, segmenter.canvas, segmenter.canvas.sight.image
    if player.showing and player.recording:
        return [{"key": segmenter.editor.key, "points": _packed(player.recording.steps[int(player.position)].shape)}]
    drafts = sorted({**canvas.others, segmenter.editor.key: canvas.draft}.items(), key=lambda item: int(item[0]))
    return [
        {"key": key, **_describe(draft, image), **({} if canvas.is_moving else {"masks": _masks(draft, image.shape)})}
        for key, draft in drafts
        if not draft.problem
    ]


def _describe(draft: Draft, image: OpenImage) -> dict[str, Any]:
    annotation, shape = draft.annotation, draft.shape
    gaps = [np.abs(shape - pin.position).max(axis=1) for pin in annotation.pins]
    return {
        "points": _packed(shape),
        "pinned": [int(gap.argmin()) for gap in gaps if gap.min() < MET],
        "confidence": annotation.confidence,
        "review": (annotation.confidence or 0) < REVIEW_BELOW,
        "reasons": annotation.reasons,
        "measurements": [(one.name, one.text) for one in readouts(draft, image)],
    }


@lru_cache(maxsize=32)
def _masks(draft: Draft, size: tuple[int, ...]) -> dict[str, dict[str, Any]]:
    """Each region's voxels, as the packed bits of a (z, y, x) box. Contours may overlap; surfaces share no voxel."""
    template, masks = draft.template, {}
    assert template is not None
    labels = label_image(template, draft.shape, size) if len(size) == 3 else None
    for part, span in template.regions:
        number = template.parts.index(part) + 1
        voxels = Voxels.of(part.mask(draft.shape[span], size)[None] if labels is None else labels == number)
        bits = b64encode(np.packbits(voxels.mask).tobytes()).decode()
        masks[part.name] = {"origin": voxels.origin, "shape": voxels.mask.shape, "bits": bits}
    return masks


def _packed(points: Array) -> str:
    return b64encode(points.astype("<f8").tobytes()).decode()
