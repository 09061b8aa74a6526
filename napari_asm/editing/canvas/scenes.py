"""From outlines to the lines, dots and text that show them."""

from collections.abc import Iterator

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.contours import path_of
from napari_asm.core.shapes.measurements import measurement_lines
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template
from napari_asm.editing.canvas import captions, colours
from napari_asm.editing.canvas.readouts import readouts
from napari_asm.editing.canvas.sight import NEAR, Sight
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.surface_edits import surface_of
from napari_asm.editing.view import Mark, Mesh, Scene

DOT, LANDMARK, SMALLEST = 5.0, 10.0, 4.0
"""Sizes in screen pixels: of an equidistant point, and the bounds for a fixed landmark or a pin."""
DOTS_APART = 14
"""Equidistant points closer than this on screen would hide the contour, so only those in doubt are drawn."""
NAMES_FROM = 70
"""The extent on screen from which an object's landmarks have room for their names."""


def add_lines(scene: Scene, colour: str, segments: Array) -> None:
    """Add (n, 2 ends, ndim) segments."""
    scene.segments[colour] = (
        np.concatenate([scene.segments[colour], segments]) if colour in scene.segments else segments
    )


def add_path(scene: Scene, colour: str, points: Array, closed: bool = False) -> None:
    path = path_of(points, closed)
    add_lines(scene, colour, np.stack([path[:-1], path[1:]], axis=1))


def add_crosses(scene: Scene, sight: Sight, colour: str, points: Array, radius: float = 4) -> None:
    """Crosses of a `radius` in screen pixels, which unlike dots cost a moving scene nothing."""
    points, arms = points[sight.shows(points)], np.zeros((2, 2, sight.image.ndim))
    arms[..., sight.axes[-2:]] = [[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]]
    add_lines(scene, colour, (points[:, None, None] + radius * sight.screen_pixel * arms).reshape(-1, *arms.shape[1:]))


def add_shape(scene: Scene, sight: Sight, template: Template, shape: Array) -> None:
    """Bare landmarks joined up, with crosses on the fixed ones."""
    for number, (part, span) in enumerate(template.spans()):
        colour, points = colours.part_colour(number), shape[span]
        if part.is_contour:
            add_path(scene, colour, points, part.is_closed)
        elif part.is_surface and sight.is_3d:
            scene.meshes.append(Mesh(points, part.triangles, colour))
        elif part.is_surface:
            for contour in sight.cut(points, part.triangles):
                add_path(scene, colour, contour, closed=True)
    add_crosses(scene, sight, colours.LANDMARK, shape[template.is_fixed])


def add_background(scene: Scene, sight: Sight, draft: Draft, colour: str | None = None) -> None:
    """An outline that is not the one being edited, in one colour or faintly in its parts'."""
    for _, stroke in sight.strokes(draft):
        add_path(scene, colour or colours.faded(stroke.colour), stroke.points, stroke.closed)
    for number, (part, span) in enumerate(draft.template.spans() if draft.template else ()):
        if part.is_loose:
            add_crosses(scene, sight, colour or colours.faded(colours.part_colour(number)), draft.shape[span], 3)
    scene.meshes += [mesh._replace(colour=colour or colours.SET_ASIDE) for mesh in _meshes(sight, draft)]


def add_held(scene: Scene, sight: Sight, draft: Draft) -> None:
    """The draft under the mouse."""
    scene.strokes += [stroke for _, stroke in sight.strokes(draft)]
    for _, outline in draft.outlined:
        add_crosses(scene, sight, colours.LANDMARK, outline.fixed.reshape(-1, sight.image.ndim))
    add_crosses(scene, sight, colours.PIN, _pins(sight, draft))
    _add_measurement_lines(scene, sight, draft)


def add_draft(scene: Scene, sight: Sight, draft: Draft, *, accepted: bool, uncertain: Array | None) -> None:
    """The draft at rest. Its dots shrink and its names go as it gets small on screen."""
    scene.strokes += [stroke for _, stroke in sight.strokes(draft)]
    scene.meshes += _meshes(sight, draft)
    for number, name in enumerate(draft.part_names):
        for contour in draft.annotation.outlines[name].sections if name in draft.annotation.outlines else ():
            scene.marks += [Mark(at, DOT + 1, colours.part_colour(number)) for at in _crossings(sight, contour)]
    placed = [draft.shape, *(points for _, outline in draft.outlined for points in (outline.contour, outline.fixed))]
    seen = np.concatenate([points.reshape(-1, sight.image.ndim) for points in placed])
    if not len(seen := seen[present(seen)]):
        return
    extent = float(np.ptp(sight.on_screen(seen), axis=0).max()) or np.inf
    size = float(np.clip(extent / 14, SMALLEST, LANDMARK))
    doubts = np.zeros(len(draft.shape), bool) if uncertain is None else uncertain
    plain = colours.ACCEPTED if accepted else colours.LANDMARK
    for part, span in draft.template.spans() if draft.template else ():
        if part.name not in draft.annotation.outlines:
            continue
        scene.marks += _dots(sight, part, draft.shape[span], doubts[span], min(DOT, 0.7 * size))
        fixed = draft.annotation.outlines[part.name].fixed.reshape(-1, sight.image.ndim)
        on_slice, places = sight.shows(fixed), sight.onto_slice(fixed)
        for number in np.flatnonzero(sight.shows(fixed, NEAR)).tolist():
            colour = colours.UNCERTAIN if doubts[span][part.fixed[number]] else plain
            if not on_slice[number]:
                scene.marks.append(Mark(places[number], DOT, colours.faded(colour)))
                continue
            scene.marks.append(Mark(places[number], size, colour))
            if extent >= NAMES_FROM:
                scene.captions.append(captions.beside(sight, places[number], seen.mean(axis=0), part.names[number]))
    pins = _pins(sight, draft)
    scene.marks += [Mark(pin, size + 1, colours.PIN) for pin in pins[sight.shows(pins)]]
    lines = _add_measurement_lines(scene, sight, draft)
    named = [one for one in readouts(draft, sight.image) if one.named and one.name in lines] if lines else []
    values = [captions.places_for_value(sight, lines[one.name], one.text) for one in named]
    scene.captions = captions.apart(sight, [*values, *([name] for name in scene.captions)])


def _pins(sight: Sight, draft: Draft) -> Array:
    return np.reshape([pin.position for pin in draft.annotation.pins], (-1, sight.image.ndim))


def _meshes(sight: Sight, draft: Draft) -> list[Mesh]:
    surfaces = [surface_of(draft, name) for name in draft.part_names] if sight.is_3d else []
    return [Mesh(*surface, colours.part_colour(number)) for number, surface in enumerate(surfaces) if surface]


def _dots(sight: Sight, part: Part, points: Array, doubts: Array, size: float) -> Iterator[Mark]:
    """The equidistant points, where there is room for them, and those in doubt."""
    shown = sight.shows(points) & (not sight.is_3d)
    shown[list(part.fixed)] = False
    gaps = np.linalg.norm(np.diff(sight.on_screen(points[shown]), axis=0), axis=1)
    gap = float(np.median(gaps)) if len(gaps) else np.inf
    if part.is_surface or gap < DOTS_APART:
        shown &= doubts & (np.arange(len(points)) % (1 if part.is_surface else np.ceil(DOTS_APART / (gap + 0.1))) == 0)
    for point, doubt in zip(points[shown], doubts[shown], strict=True):
        yield Mark(point, 1.4 * size, colours.UNCERTAIN) if doubt else Mark(point, size, colours.LANDMARK)


def _crossings(sight: Sight, contour: Array) -> Array:
    """Where a section drawn in another direction passes through the slice."""
    if sight.slice is None or sight.shows(contour).all():
        return contour[:0]
    path = path_of(contour, closed=True)
    heights = path[:, sight.slice.axis] - sight.slice.position
    edges = np.flatnonzero((heights[:-1] > 0) != (heights[1:] > 0))
    shares = heights[edges] / (heights[edges] - heights[edges + 1])
    return path[edges] + shares[:, None] * (path[edges + 1] - path[edges])


def _add_measurement_lines(scene: Scene, sight: Sight, draft: Draft) -> dict[str, Array]:
    """Draw the named measurements, with a cross at each end. On a slice they are drawn as if they lay in it."""
    if draft.template is None or not draft.template.measurements:
        return {}
    lines = measurement_lines(draft.template, draft.shape, sight.image.pixel_size, sight.image.direction)
    lines = {name: sight.onto_slice(line) for name, line in lines.items()}
    for line in lines.values():
        add_path(scene, colours.MEASUREMENT, line)
        add_crosses(scene, sight, colours.MEASUREMENT, line[[0, -1]], 3)
    return lines
