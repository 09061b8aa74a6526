"""What is under the mouse."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.contours import nearest_on_contour
from napari_asm.core.shapes.part import Part
from napari_asm.editing.canvas.sight import NEAR, Sight
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.view import Stroke

REACH = 9
"""How near, in screen pixels, a press must be to take hold of something."""


@dataclass(frozen=True)
class Landmark:
    """A part's fixed landmark `number`."""

    part: Part
    number: int

    @property
    def name(self) -> str:
        return f"{self.part.name}/{self.part.names[self.number]}"


@dataclass(frozen=True, eq=False)
class Vertex:
    """Vertex `number` of a stroke of the part that is called `part`."""

    part: str
    stroke: Stroke
    number: int


@dataclass(frozen=True, eq=False)
class Pointer:
    """The mouse at a `position` in the image, with or without Shift."""

    sight: Sight
    position: Array
    shift: bool = False

    def nearest(self, points: Array, reach: float = REACH, depth: float = 0.5) -> int | None:
        """Which of the points in sight is nearest, if any is within `reach`."""
        points = np.reshape(points, (-1, len(self.position)))
        distances = np.linalg.norm(self.sight.on_screen(points - self.position), axis=1)
        distances[~self.sight.shows(points, depth)] = np.inf
        return int(distances.argmin()) if distances.min(initial=np.inf) <= min(reach, 1e9) else None

    def pin(self, draft: Draft) -> int | None:
        return self.nearest(np.array([pin.position for pin in draft.annotation.pins]))

    def landmark(self, draft: Draft, reach: float = REACH) -> Landmark | None:
        placed = [(Landmark(part, n), at) for part, outline in draft.outlined for n, at in enumerate(outline.fixed)]
        found = self.nearest(np.array([at for _, at in placed]), reach, NEAR)
        return None if found is None else placed[found][0]

    def vertex(self, draft: Draft, reach: float = REACH) -> Vertex | None:
        """The nearest vertex of the contour that passes nearest, within `reach`."""
        gaps = [(self._gap(stroke), name, stroke) for name, stroke in self.sight.strokes(draft)]
        if not gaps or (best := min(gaps, key=lambda found: found[0]))[0] > reach:
            return None
        return Vertex(best[1], best[2], self.nearest(best[2].points, np.inf) or 0)

    def specimen(self, drafts: Mapping[str, Draft]) -> str | None:
        """The key of the draft that the mouse is on or inside; of several, the one whose outline is nearest."""
        from skimage.measure import points_in_poly

        here, gaps = self.sight.on_screen(self.position)[None], {}
        for key, draft in drafts.items():
            strokes = [stroke for _, stroke in self.sight.strokes(draft)]
            landmarks = self.sight.on_screen(draft.shape[self.sight.shows(draft.shape)]) if draft.parts else here[:0]
            regions = [self.sight.on_screen(stroke.points) for stroke in strokes] or [landmarks]
            gap = min([*map(self._gap, strokes), *np.linalg.norm(landmarks - here, axis=1)], default=np.inf)
            if gap <= REACH or any(len(region) > 2 and points_in_poly(here, region)[0] for region in regions):
                gaps[key] = gap
        return min(gaps, key=gaps.__getitem__, default=None)

    def _gap(self, stroke: Stroke) -> float:
        here = self.sight.on_screen(self.position)[None]
        nearest = nearest_on_contour(self.sight.on_screen(stroke.points), here, stroke.closed)[0]
        return float(np.linalg.norm(nearest - here))
