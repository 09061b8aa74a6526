"""Searching with a model of format 1, which learned from images as they were stored.

It may have seen photographs on their side, one channel of several, or a WhiteIsZero TIFF as a negative, and does not
say so. Where it is unsure of an image as that is read now, it is shown those other readings.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from napari_asm.core.imaging.direction import Reorientation
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.search.loop import Trace, best_trace
from napari_asm.core.search.stage import Stage, State

SURE = 0.75
"""Below this confidence the other readings are tried."""
CONVINCING = 0.7
LEAD = 0.15
"""Another reading is taken only at `CONVINCING` and by this much, as ten tries give a wrong fit ten chances."""


def format1_trace(stages: Sequence[Stage], states: Sequence[State]) -> Trace:
    """The search of `best_trace`, or a clearly better one on another reading of the image."""
    first, steps = states[0], list(best_trace(stages, states))
    is_fresh = first.image is first.source and not first.pins and not first.source.is_flat
    if not (is_fresh and steps and steps[-1][2].confidence < SURE):
        return iter(steps)
    needed = max(CONVINCING, steps[-1][2].confidence + LEAD)
    given = transform(first.image.to_input, first.shape)
    for view in _other_readings(first.source):
        shape = first.shape if first.start is None else transform(view.from_input, given)
        other = list(best_trace(stages, [replace(first, source=view, image=view, shape=shape)]))
        if other and other[-1][2].confidence >= needed:
            return iter(other)
    return iter(steps)


def _other_readings(image: PreparedImage) -> Iterator[PreparedImage]:
    """Each channel alone, the quarter turns and the negative; last the mirror images, which few cameras write."""
    if image.shape != image.input_shape:  # format 1 missed some DICOM files' oblong pixels
        yield image.view(image.from_input, (image.input_shape[0], image.input_shape[1]))
    for channel in range(len(image.mix)):
        yield PreparedImage(np.ascontiguousarray(image.raw[..., channel]), image.to_input, image.input_shape)
    turns = [Reorientation(axes, flips) for axes in ((1, 0), (0, 1)) for flips in product((False, True), repeat=2)]
    yield from (_turned(image, turn) for turn in turns if not (turn.mirrors or turn.is_identity))
    if not image.mix:
        yield PreparedImage(
            -image.raw if image.raw.dtype.kind == "f" else ~image.raw, image.to_input, image.input_shape
        )
    yield from (_turned(image, turn) for turn in turns if turn.mirrors)


def _turned(image: PreparedImage, turn: Reorientation) -> PreparedImage:
    pixels = np.ascontiguousarray(turn.of_pixels(image.raw))
    return PreparedImage(pixels, image.to_input @ turn.to_source(image.shape), image.input_shape, image.mix)
