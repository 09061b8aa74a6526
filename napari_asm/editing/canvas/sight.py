"""The open image as the user sees it now: at which zoom, and of a volume which slice."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.meshes import section
from napari_asm.editing.canvas.colours import part_colour
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.surface_edits import surface_of
from napari_asm.editing.view import OpenImage, Slice, Stroke

NEAR = 3
"""A landmark of a volume shows, faintly, and can be dragged from up to this many slices away."""


@dataclass(frozen=True, eq=False)
class Sight:
    """An `image` under a view's `screen_pixel` (one extent an axis) and `slice`."""

    image: OpenImage
    screen_pixel: Array
    slice: Slice | None

    @property
    def is_3d(self) -> bool:
        """Whether a volume is displayed whole."""
        return self.image.is_volume and self.slice is None

    @property
    def axes(self) -> list[int]:
        """The image's axes that lie in the screen."""
        return [axis for axis in range(self.image.ndim) if self.slice is None or axis != self.slice.axis]

    def is_like(self, other: "Sight | None") -> bool:
        """Whether what was drawn for the other sight still serves."""
        if other is None or (other.image, other.slice) != (self.image, self.slice):
            return False
        return bool(0.8 < self.screen_pixel[-1] / other.screen_pixel[-1] < 1.25)

    def shows(self, points: Array, depth: float = 0.5) -> Array:
        """Which of the points are there, and within `depth` slices of the one in view."""
        if self.slice is None:
            return present(points)
        return np.abs(points[:, self.slice.axis] - self.slice.position) <= depth

    def onto_slice(self, points: Array) -> Array:
        """The points as if they lay in the slice."""
        if self.slice is None:
            return points
        return np.where(np.arange(3) == self.slice.axis, self.slice.position, points)

    def on_screen(self, points: Array) -> Array:
        """Points in screen pixels."""
        return (points / self.screen_pixel)[..., self.axes]

    def cut(self, vertices: Array, faces: Array) -> list[Array]:
        """The contours of a surface on the slice."""
        return [] if self.slice is None else section(vertices, faces, *self.slice)

    def strokes(self, draft: Draft) -> list[tuple[str, Stroke]]:
        """The draft's contours that are in sight, each with its part's name."""
        found = []
        for number, name in enumerate(draft.part_names):
            if (outline := draft.annotation.outlines.get(name)) is None:
                continue
            colour = part_colour(number)
            if len(outline.contour) > 1:
                found.append((name, Stroke(outline.contour, draft.parts[number].is_closed, colour, (name, 0))))
            drawn = [
                Stroke(contour, True, colour, None if self.is_3d else (name, count))
                for count, contour in enumerate(outline.sections)
                if self.shows(contour).all()
            ]
            if not drawn and self.slice and (surface := surface_of(draft, name)):
                drawn = [Stroke(contour, True, colour) for contour in self.cut(*surface)]
            found += [(name, stroke) for stroke in drawn]
        return found
