"""Where contours cross themselves or each other."""

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape
from napari_asm.core.compiled import compiled
from napari_asm.core.shapes.template import Template

MAX_CROSSINGS = 256
"""Those that are reported at a time."""


@compiled()
def _crossings(starts: Array, ends: Array, parts: Array, ignored: Array, out: Array) -> int:
    """Fill `out` with pairs of complex edges that cross, except between `ignored` parts, and count them."""
    count = 0
    for first in range(len(starts)):
        a, ab = starts[first], ends[first] - starts[first]
        for second in range(first + 2, len(starts)):
            ac, ad = starts[second] - a, ends[second] - a
            if (ab.real * ac.imag - ab.imag * ac.real) * (ab.real * ad.imag - ab.imag * ad.real) < -1e-12:
                cd, bc = ad - ac, ac - ab
                crosses = (cd.real * ac.imag - cd.imag * ac.real) * (cd.real * bc.imag - cd.imag * bc.real) < -1e-12
                if crosses and not ignored[parts[first], parts[second]]:
                    out[count, 0], out[count, 1] = first, second
                    count += 1
                    if count == len(out):
                        return count
    return count


def crossing_edges(template: Template, shape: ComplexShape, ignored: Array) -> Array:
    """(k, 2): the first landmarks of edges that cross. `ignored` (n_parts, n_parts) has the pairs that do not count."""
    parts = np.repeat(np.arange(len(template.parts)), [part.n_landmarks for part in template.parts])
    out, shape = np.empty((MAX_CROSSINGS, 2), np.int64), np.ascontiguousarray(shape)
    return out[: _crossings(shape, shape[template.neighbours[1]], parts.astype(np.int64), ignored, out)]


def crossing(contour: Array, closed: bool) -> tuple[int, int] | None:
    """The first two edges of a complex contour that cross, if any do."""
    starts, out = np.ascontiguousarray(contour), np.empty((1, 2), np.int64)
    ends = np.append(starts[1:], starts[0 if closed else -1])
    found = _crossings(starts, ends, np.zeros(len(starts), np.int64), np.zeros((1, 1), bool), out)
    return (int(out[0, 0]), int(out[0, 1])) if found else None
