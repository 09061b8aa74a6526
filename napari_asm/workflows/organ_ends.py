"""Where along a stack an organ begins and ends, from how confident its planes' fits are."""

from collections.abc import Mapping

import numpy as np

from napari_asm.core.grouping import grouped
from napari_asm.core.search.stage import REVIEW_BELOW

Plane = tuple[int, ...]
DOUBTFUL = 0.2
"""The confidence above which a plane speaks for the organ's going on, and below which against it."""
BEYOND_THE_ENDS = "the object seems to end before this plane"


def beyond_the_ends(confidences: Mapping[Plane, float], axes: str) -> set[Plane]:
    """The planes that hold no organ: the unconvincing ones outside the run of slices with the most evidence for it.

    `axes` has the stack's letters. Each frame of a time series is judged alone, and a stack of time alone has no
    ends. Nor has one with no convincing plane. An infinite confidence stands for a person's outline, and its
    negative for their word that there is none.
    """
    axis = axes.find("Z") if "Z" in axes else axes.rfind("Q")
    lines = grouped((plane[:axis] + plane[axis + 1 :], plane) for plane in sorted(confidences) if axis >= 0)
    absent = set()
    for planes in lines.values():
        own = np.array([confidences[plane] for plane in planes])
        if own.max() >= REVIEW_BELOW:
            totals = np.concatenate([[0], np.cumsum(own.clip(-len(own), 2 * len(own) ** 2) - DOUBTFUL)])
            stop = int((totals - np.minimum.accumulate(totals)).argmax())
            start = int(totals[:stop].argmin())
            absent |= {plane for n, plane in enumerate(planes) if not start <= n < stop and own[n] < REVIEW_BELOW}
    return absent
