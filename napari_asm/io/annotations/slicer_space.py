"""From 3D Slicer's positions in space to a plane of an image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.io.annotations.records import Record
from napari_asm.io.images.info import ImageInfo

FLAT = 0.02
"""Points are planar if their spread off their plane is below this share of their spread along it."""


def to_lps(positions: Array, system: str) -> Array:
    if system.upper() not in ("LPS", "1", "RAS", "0"):
        raise InputError(f"the coordinate system must be LPS or RAS, not {system[:40]!r}")
    if (np.abs(positions) > 1e9).any():
        raise InputError("a position is infinite or beyond any image")
    positions = np.where(np.isnan(positions).any(axis=1, keepdims=True), np.nan, positions)
    return positions * (1 if system.upper() in ("LPS", "1") else (-1, -1, 1))


def markups_record(markups: Sequence[tuple[Trace, Array]]) -> Record:
    """A specimen for each slice that has markups. Each is a trace that awaits its points, and its LPS positions."""
    for _, positions in markups:
        placed = positions[present(positions)]
        spreads = np.linalg.svd(placed - placed.mean(axis=0), compute_uv=False) if len(placed) > 3 else np.zeros(3)
        if spreads[2] > FLAT * spreads[0]:
            raise InputError("its points are 3-D, not on one plane, and only 2-D annotations can be imported")

    def place(image: ImageInfo) -> list[Specimen]:
        slices: dict[int | None, list[Trace]] = {}
        for trace, positions in markups:
            indices = image.geometry.to_index(positions)
            slices.setdefault(_slice(indices[present(indices), 0], image), []).append(
                replace(trace, points=indices[:, 1:])
            )
        if len(slices) == 2 and None in slices:  # parts that are missing whole belong to the only specimen
            slices = {max(index or 0 for index in slices): [trace for traces in slices.values() for trace in traces]}
        one_axis = len(image.stack_shape) == 1
        return [
            Specimen(tuple(traces), (index,) if one_axis and index is not None else None)
            for index, traces in slices.items()
        ]

    return Record(place)


def _slice(depths: Array, image: ImageInfo) -> int | None:
    if not len(depths):
        return None
    index = round(float(np.median(depths)))
    if np.abs(depths - index).max() > 0.51 or not 0 <= index < (image.stack_shape or (1,))[-1]:
        raise InputError("its points do not lie on one slice of the image, and only 2-D annotations can be imported")
    return index
