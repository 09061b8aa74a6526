"""Where pins take hold of a shape, and what that asks of its landmarks."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.methods.pins.snap_to_pins import respace, slide_spots, snap_to_pins, untangle
from napari_asm.core.methods.shared.border import inward
from napari_asm.core.methods.shared.crossings import crossing
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.contours import onto_edges
from napari_asm.core.shapes.pins import MET, anchor_pins
from napari_asm.core.shapes.template import Template

STRAIGHT = 0.3
"""A contour counts as straight while it leaves its tangent by less than this slope."""
TIP, TIP_COSINE, TIP_REACH = 1.7, 0.85, 0.4
"""How much nearer a tip counts per radian of its turn, if it points away from the pin within a share of the radius."""


@dataclass(frozen=True, eq=False)
class PinContacts:
    """Where on a complex shape the pins take hold: pin i at `spots[i]`, counted in landmarks, belongs at `places[i]`.

    `owners` is the landmark that has to end there, or -1 if any will do.
    """

    spots: Array
    places: Array
    owners: Array

    def nearest(self, template: Template) -> Array:
        """The landmark nearest to each spot."""
        edges = self.spots.astype(int)
        return np.where(self.spots - edges > 0.5, template.neighbours[1][edges], edges)

    def meet(self, template: Template, shape: Array, before: Array, mean: Array) -> Array:
        """`shape` with a landmark exactly on each pin, and the others not spaced much unlike those of `mean`.

        A contour crosses itself only if it did so `before`.
        """
        result = shape.copy()
        result[self.owners[self.owners >= 0]] = self.places[self.owners >= 0]
        for part, span in template.contours:
            own, closed = (self.spots >= span.start) & (self.spots < span.stop), part.is_closed
            owners = np.maximum(self.owners[own] - span.start, -1)
            if own.any():
                places = self.places[own]
                spots = slide_spots(part, result[span], self.spots[own] - span.start, places)
                contour, spots = respace(part, result[span], mean[span], spots, owners)
                result[span] = snap_to_pins(part, contour, spots, places, owners)
            if crossing(result[span], closed) and not crossing(before[span], closed):
                result[span] = untangle(result[span], closed, owners)
        return result


def pin_contacts(state: State, shape: Array) -> PinContacts:
    """Each pin holds the point of the complex `shape` that was grabbed, or else the one that it seems to mean."""
    given = [(pin.position, pin.grabbed or (np.nan, np.nan)) for pin in state.pins]
    template, ends = state.template, transform(state.image.from_input, np.array(given))
    anchors = anchor_pins(template, from_complex(shape), state.pins, ends[:, 0])
    (places, grabbed), spots = to_complex(ends[anchors.pins]).T, anchors.indices.astype(float)
    owners = np.where(anchors.named | ~template.on_contour[anchors.indices], anchors.indices, -1)
    met = np.abs(places - shape[anchors.indices]) < MET
    for pin in np.flatnonzero((owners < 0) & ~met):
        if np.isnan(grabbed[pin]):
            spots[pin] = _meant(template, shape, places[pin], anchors.indices[met])
        else:
            spots[pin] = _dragged(template, shape, places[pin], grabbed[pin])
    return PinContacts(spots, places, owners)


def _dragged(template: Template, shape: Array, place: complex, grabbed: complex) -> float:
    """The spot that was grabbed. As far as the drag runs along the contour, it only changes the spot."""
    spot, held = _nearest(template, shape, grabbed)
    tangent = 1j * inward(template, shape)[np.abs(shape - held).argmin()]
    slid = held + tangent * ((place - held) * tangent.conjugate()).real
    other, point = _nearest(template, shape, slid)
    return other if abs(point - slid) < STRAIGHT * abs(slid - held) and abs(place - point) < abs(place - held) else spot


def _meant(template: Template, shape: Array, place: complex, pinned: Array) -> float:
    """The nearest spot, or a tip that overshoots the place, though the tip's sides are nearer."""
    spot, point = _nearest(template, shape, place)
    arriving, leaving = shape - shape[template.neighbours[0]], shape[template.neighbours[1]] - shape
    outward, beyond = arriving - leaving, shape - place
    overshoots = (beyond * outward.conj()).real > TIP_COSINE * np.abs(beyond * outward)
    overshoots &= np.abs(beyond) < TIP_REACH * shape.std()
    overshoots[pinned] = False
    distances = np.abs(beyond) / (1 + TIP * np.abs(np.angle(leaving * arriving.conj())))
    distances[~overshoots | ~template.on_contour] = np.inf
    return float(distances.argmin()) if distances.min() < abs(point - place) else spot


def _nearest(template: Template, shape: Array, place: complex) -> tuple[float, complex]:
    """The spot on the contours that is nearest to a place, and the point there."""
    after = template.neighbours[1]
    edges = shape[after] - shape
    shares, gaps = onto_edges(shape, edges, place)
    edge = int(np.where(template.on_contour, gaps, np.inf).argmin())
    return after[edge] if shares[edge] > 1 - 1e-6 else edge + shares[edge], shape[edge] + shares[edge] * edges[edge]


@dataclass(frozen=True, eq=False)
class PinConstraints:
    """What the pins ask of a complex shape: `mixes @ moves`, taken along `directions`, is to equal `amounts`."""

    mixes: Array
    directions: Array
    amounts: Array

    def seen(self, fields: Array) -> Array:
        """(k, n_demands): what each of the complex fields (k, n) contributes."""
        return (fields @ self.mixes.T * self.directions.conj()).real


def pin_constraints(template: Template, shape: Array, holds: PinContacts) -> PinConstraints:
    """A plain pin pulls its point of the contour straight to it, and leaves it free to slide."""
    across, rows = inward(template, shape), []
    for spot, place, owner in zip(holds.spots.tolist(), holds.places.tolist(), holds.owners.tolist(), strict=True):
        edge, mix = int(spot), np.zeros(len(shape))
        mix[template.neighbours[1][edge]] = spot - edge
        mix[edge] += 1 - (spot - edge)
        gap = place - mix @ shape
        ways = (1, 1j) if owner >= 0 else (gap / abs(gap) if abs(gap) > MET else across[edge] or 1,)
        rows += [(mix, way, gap / way) for way in ways]
    mixes, directions, amounts = (np.array(values) for values in zip(*rows, strict=True))
    return PinConstraints(mixes, directions.astype(complex), amounts.real)
