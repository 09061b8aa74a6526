"""Where text goes on the image, so that it covers neither its subject nor other text."""

from collections.abc import Iterable, Sequence

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.editing.canvas import colours
from napari_asm.editing.canvas.sight import Sight
from napari_asm.editing.view import Caption

LETTER = np.array([7.0, 4.0])
"""Half the height and half the width of a caption's letter, in screen pixels."""
GAP = 8
"""Screen pixels between a caption and its point, which clear a landmark's dot."""
ALONG = (0.3, 0.7, 0.15, 0.85)
"""Where along a line its value may go: off the middle, where two axes would cross."""


def beside(sight: Sight, point: Array, away_from: Array, text: str) -> Caption:
    """A caption that clears its point, on the side that faces away from another."""
    axes, offset = sight.axes[-2:], np.zeros(len(point))
    outward = ((point - away_from) / sight.screen_pixel)[axes]
    outward = outward / np.abs(outward).max() if outward.any() else np.array([-1.0, 0.0])
    offset[axes] = outward * (LETTER * (1, len(text)) + GAP)
    return Caption(point + offset * sight.screen_pixel, text, colours.LANDMARK)


def places_for_value(sight: Sight, line: Array, text: str) -> list[Caption]:
    """The captions that would do, best first: inside an angle and then outside it, or beside a line."""
    if len(line) == 3:
        arms = (line[[0, 2]] - line[1]) / sight.screen_pixel
        arms /= np.maximum(np.linalg.norm(arms, axis=1, keepdims=True), 1e-9)
        reach = LETTER[1] * len(text) / max(float(np.linalg.norm(arms[0] - arms[1])) / 2, 0.25)
        inside = line[1] + reach * arms.mean(axis=0) * sight.screen_pixel
        return [beside(sight, inside, line[1], text), beside(sight, line[1], inside, text)]
    (down, right), across = sight.on_screen(line[1] - line[0])[-2:], np.zeros(line.shape[1])
    across[sight.axes[-2:]] = (right, -down) if right > 0 else (-right, down)
    points = line[0] + np.outer(ALONG, line[1] - line[0])
    return [beside(sight, at, at + across * sight.screen_pixel, text) for at in points]


def apart(sight: Sight, choices: Iterable[Sequence[Caption]]) -> list[Caption]:
    """Of each choice of captions, the first that lies on no earlier one. The rest come as the user zooms in."""
    kept: list[Caption] = []
    boxes = np.empty((0, 2, 2))
    for choice in choices:
        for caption in choice:
            centre, half = sight.on_screen(caption.position)[-2:], LETTER * (1, len(caption.text))
            if sight.is_3d or (np.abs(boxes[:, 0] - centre) >= boxes[:, 1] + half).any(axis=1).all():
                kept.append(caption)
                boxes = np.concatenate([boxes, [[centre, half]]])
                break
    return kept
