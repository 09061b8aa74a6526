"""The stages of a search for ribbons."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods.confidence.stage import ODD_SHAPE, UNLIKE, verdict
from napari_asm.core.methods.pins.snap_to_pins import untangle
from napari_asm.core.methods.ribbon.marks import VIEW_WIDTH, Marks, chances, patches
from napari_asm.core.methods.ribbon.midline import Ribbon, length_of, midline_of, tangents_of
from napari_asm.core.methods.ribbon.selection import choose
from napari_asm.core.methods.ribbon.tracing import WORST_STEP, WORST_TIP, log_chance, trace
from napari_asm.core.methods.shared.border import REACH, BorderDetector, inward
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.search.stage import Click, State
from napari_asm.core.search.start import into_box

BORDER_STEP = 1.0
"""The spacing of the border's samples, in pixels of the view."""
SIGNS = {
    "constant": (1.0, ""),
    "middle": (-0.2, UNLIKE),
    "worst stretch": (-0.5, "it runs into another object, or loses its own"),
    "tips": (-0.5, "an end cannot be made out"),
    "length": (0.5, ODD_SHAPE),
    "border": (0.6, "no border shows along part of the outline"),
}
"""As in the confidence of other objects."""
WEIGHTS = (-1.0, 7.73, 1.4, 0.36, -1.08, 5.02)
"""The log-odds of a good fit, per unit of each. `python -m benchmarks.objects` fits them."""


@dataclass(frozen=True, eq=False)
class TraceRibbons:
    """The stage that finds all ribbons of an image. `image_size` is the root of the area of the examples' images."""

    ribbon: Ribbon
    marks: Marks
    image_size: float

    @property
    def name(self) -> str:
        return "Tracing midlines"

    def run(self, state: State) -> Iterator[State]:
        if not state.refitting:
            yield from next(self.candidates(state))
        elif state.image is state.source:
            width = 2 * midline_of(to_complex(state.shape), self.ribbon.tips)[1].max()
            view = self.marks.view(state.source, min(self._widths(state.source), key=lambda one: abs(one - width)))
            yield replace(state, image=view, shape=transform(view.from_input @ state.image.to_input, state.shape))

    def candidates(self, state: State) -> Iterator[list[State]]:
        """The ribbon nearest to the start, or else the clearest. Where there is none, the start itself."""
        found, given = list(self.every(state)), transform(state.image.to_input, state.shape)

        def distance(one: State) -> float:
            shape = transform(one.image.to_input, one.shape)
            if isinstance(state.start, Click):
                return float(np.linalg.norm(shape - state.start.position, axis=1).min())
            if state.box is not None:
                return float(np.abs([shape.min(axis=0), shape.max(axis=0)] - state.box).mean())
            return float(np.linalg.norm(shape[:, None] - given, axis=-1).min(axis=0).mean())

        if found and state.start is None:
            yield found[:1]
        elif (
            found
            and distance(nearest := min(found, key=distance))
            < 0.25 * self.ribbon.length * nearest.image.pixel_width * VIEW_WIDTH / self.ribbon.width
        ):
            yield [nearest]
        else:
            yield list(self.run(replace(state, refitting=True)))

    def every(self, state: State) -> Iterator[State]:
        source = state.source
        options = (source.cached((self, width), partial(self._traced, source, width)) for width in self._widths(source))
        _, view, outlines = max(options, key=lambda option: option[0])
        return (replace(state, image=view, shape=from_complex(outline)) for outline in outlines)

    def _widths(self, source: PreparedImage) -> list[float]:
        """A ribbon is as wide as the examples in pixels, or else beside its image."""
        ratio = math.sqrt(math.prod(source.shape)) / self.image_size
        is_other = abs(math.log(ratio)) > 0.2 and self.ribbon.width * ratio > VIEW_WIDTH / 4
        return [self.ribbon.width, self.ribbon.width * ratio][: 1 + is_other]

    def _traced(self, source: PreparedImage, width: float) -> tuple[float, PreparedImage, list[Array]]:
        """How convincing the image is for ribbons of this width; its view; and their outlines, clearest first."""
        view = self.marks.view(source, width)
        scene, widths = self.marks.scene(view), self.ribbon.half_widths * VIEW_WIDTH / self.ribbon.width
        midlines, scores = trace(self.marks, self.ribbon, scene)
        chosen = sorted(choose(self.ribbon, chances(scene), midlines, scores), key=lambda number: -scores[number])
        outlines = [self.ribbon.outline(_smoothed(midlines[number]), widths) for number in chosen]
        return float(np.exp(2 * scores[chosen]).sum()), view, outlines


def _smoothed(curve: Array) -> Array:
    """The complex curve without the zigzag of its grid. Its ends stay."""
    return np.concatenate([curve[:1], (curve[:-2] + 3 * curve[1:-1] + curve[2:]) / 5, curve[-1:]])


@dataclass(frozen=True, eq=False)
class RibbonBorder:
    """The stage that settles a ribbon's sides on the border, and turns it head first."""

    ribbon: Ribbon
    marks: Marks
    detector: BorderDetector

    @property
    def name(self) -> str:
        return "Border"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        template, scene, home = state.template, self.marks.scene(state.image), to_complex(state.shape)
        midline, widths = midline_of(home, self.ribbon.tips)
        ways = home, self.ribbon.outline(midline[::-1], widths)
        shape = home = max(ways, key=lambda way: _support(self.detector, state, scene, way).mean())
        for _ in range(2):
            steps = BORDER_STEP * inward(template, shape)
            targets = shape + steps * self.detector.search(template, scene, shape, steps, home, 2.0)[0]
            lines = from_complex(shape[:, None] + steps[:, None] * np.array([-REACH, REACH]))
            shape = untangle(self.ribbon.outline(*midline_of(targets, self.ribbon.tips)), True, np.empty(0, int))
            if state.box is not None:
                boxed = into_box(transform(state.image.to_input, from_complex(shape)), state.box, 0.04)
                shape = to_complex(transform(state.image.from_input, boxed))
            yield replace(state, shape=from_complex(shape), targets=from_complex(targets), lines=lines)


def _support(detector: BorderDetector, state: State, scene: Scene, shape: Array) -> Array:
    return detector.support(scene, np.arange(len(shape)), shape, BORDER_STEP * inward(state.template, shape))


@dataclass(frozen=True, eq=False)
class RibbonConfidence:
    """The stage that judges a ribbon, by the `weights` of its `SIGNS`."""

    ribbon: Ribbon
    marks: Marks
    detector: BorderDetector
    weights: tuple[float, ...]
    overhang: float

    @property
    def name(self) -> str:
        return "Checking the fit"

    def run(self, state: State) -> Iterator[State]:
        signs, support = self.evidence(state)
        judged = verdict(state, SIGNS, signs, self.weights, self.overhang, ())
        before, after = state.template.neighbours
        doubt = 1 - (support[before] + support + support[after]) / 3
        errors = VIEW_WIDTH * (0.05 + 0.3 * doubt + 2 * (1 - judged.presence) ** 4)
        # That the object is there was settled when the midlines were chosen.
        yield replace(judged, errors=errors, presence=1.0)

    def evidence(self, state: State) -> tuple[Array, Array]:
        """A value for each of `SIGNS`, and each landmark's probability of lying on a border."""
        scene, shape = self.marks.scene(state.image), to_complex(state.shape)
        midline = midline_of(shape, self.ribbon.tips)[0]
        tangents = tangents_of(midline)
        middles = log_chance(self.marks.middle.log_odds(patches(scene, midline[1:-1], tangents[1:-1])), WORST_STEP)
        ends = patches(scene, midline[[0, -1]], tangents[[0, -1]] * (-1, 1))
        length = length_of(midline) / VIEW_WIDTH / (self.ribbon.length / self.ribbon.width)
        worst = np.convolve(middles, np.full(4, 1 / 4), "valid").min()
        tips, support = (
            log_chance(self.marks.tip.log_odds(ends), WORST_TIP),
            _support(self.detector, state, scene, shape),
        )
        oddness = min(abs(math.log(length + 1e-9)) / self.ribbon.spread, 6)
        return np.array([1, middles.mean(), worst, tips.mean(), oddness, support.mean()]), support
