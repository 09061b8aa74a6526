"""Laying annotations the right way on their images, where the images show that they are flipped or turned."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError, mention
from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.core.ingest.orientation import (
    ORIENTATIONS,
    READINGS,
    TURNED_MASK,
    Finding,
    Orientation,
    describe_readings,
    fit_better,
    judge_one,
    judge_set,
)
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.search.training_set import evenly
from napari_asm.core.stats.outliers import typical_shape
from napari_asm.core.threads import map_threads

N_SAMPLED, MOST_SUSPECTS = 12, 36
"""How many images are opened for each group, and for the specimens that are doubted for another reason."""


@dataclass(frozen=True, eq=False)
class Overlay:
    """A shape on an image. Those of one `group`, such as a format, share their conventions."""

    load: Callable[[], Array]
    shape: Array
    group: Hashable = None
    suspect: bool = False


def find_orientations(overlays: Sequence[Overlay], accepted: Sequence[Overlay] = ()) -> dict[Overlay, Finding]:
    """The overlays that fit their images better in another orientation. The `accepted` show what is right."""
    groups: dict[Hashable, list[Overlay]] = {}
    for overlay in overlays:
        groups.setdefault(overlay.group, []).append(overlay)
    samples = [evenly(group, N_SAMPLED) for group in groups.values()]
    trusted = evenly(accepted, N_SAMPLED) if min(map(len, samples)) < N_SAMPLED else []
    suspects = [overlay for overlay in overlays if overlay.suspect][:MOST_SUSPECTS]
    following = {one: after for sample in samples for one, after in zip(sample, [*sample[1:], sample[0]], strict=True)}
    opened = list(dict.fromkeys([*following, *trusted, *suspects]))
    if len(opened) < 2:
        return {}
    typical = typical_shape(np.array([one.shape for one in (*following, *trusted)]))

    both = [(one.shape, following.get(one, one).shape) for one in opened]
    described = dict(zip(opened, _describe(opened, both, typical), strict=True))
    found: dict[Overlay, Finding] = {}
    for group, sample in zip(groups.values(), samples, strict=True):
        own, borrowed = np.stack([described[one] for one in sample], axis=1)
        if finding := judge_set(own, borrowed):
            found |= dict.fromkeys(group, finding)
    readings = {one: list(READINGS).index(found[one].orientation) if one in found else 0 for one in opened}
    patches = {one: np.nan_to_num(described[one][0, readings[one]]) for one in opened}
    total = np.sum(list(patches.values()), axis=0)
    for one in opened if len(opened) > 3 else ():
        own = described[one][0]
        if one not in trusted and (
            finding := judge_one(own, (total - patches[one]) / (len(opened) - 1), readings[one])
        ):
            found[one] = finding
    return {one: finding for one, finding in found.items() if finding.orientation != "as-is" or not finding.certain}


def others_fit_better(pairs: Sequence[tuple[Overlay, Overlay]]) -> bool:
    """Whether the second overlays of the pairs fit better than the first. Those that differ are marked `suspect`."""
    changed = evenly([pair for pair in pairs if pair[1].suspect], N_SAMPLED)
    sample = changed + evenly([pair for pair in pairs if not pair[1].suspect], N_SAMPLED // 2)
    if not changed or len(sample) < 2:
        return False
    described = []
    for overlays in zip(*sample, strict=True):
        typical = typical_shape(np.array([one.shape for one in overlays]))
        described.append(np.array(_describe(overlays, [[one.shape] for one in overlays], typical))[:, 0, 0])
    return fit_better(described[0], described[1], np.arange(len(sample)) < len(changed))


def oriented(specimen: Specimen, orientation: Orientation, from_stored: Array | None = None) -> Specimen:
    """The specimen laid on its image in another way."""
    if orientation == "stored":
        return specimen if from_stored is None else specimen.moved(from_stored)
    reading = READINGS[orientation]
    matrix = reading.matrix(specimen.image_size or ())
    if orientation == "flip-y" and not any(trace.dense for trace in specimen.traces):
        matrix[0, 2] += 1  # points are counted from the bottom as the height less y, as in TPS
    doubts = tuple(doubt for doubt in specimen.doubts if not (reading.swapped and doubt == TURNED_MASK))
    return replace(specimen.moved(matrix), doubts=doubts)


def with_finding(specimen: Specimen, finding: Finding | None, from_stored: Array | None = None) -> Specimen:
    """The specimen corrected and noted if the finding is certain, and otherwise doubted."""
    if finding is None:
        return specimen
    phrase = ORIENTATIONS[finding.orientation]
    if finding.certain:
        note = f"its coordinates fit the image only {phrase}, and were read so"
        return replace(oriented(specimen, finding.orientation, from_stored), notes=(note, *specimen.notes))
    settle = f"{mention('orientation', finding.orientation)} or {mention('orientation', 'as-is')}"
    return specimen.doubted(f"its coordinates may fit the image better {phrase}; use {settle}")


def _describe(overlays: Sequence[Overlay], shapes: Sequence[Sequence[Array]], typical: Array) -> list[Array]:
    def describe(number: int) -> Array:
        with suppress(InputError):  # an image that cannot be read is no evidence
            return describe_readings(prepare(overlays[number].load()), shapes[number], typical)
        return describe_readings(prepare(np.zeros((8, 8))), shapes[number], typical)

    return list(map_threads(describe, range(len(overlays))))
