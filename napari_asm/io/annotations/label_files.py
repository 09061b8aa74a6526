"""Which label files an image's cases become, and who is recorded as their maker. The two raster formats share this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.grouping import grouped
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.shapes.template import Part
from napari_asm.io.annotations.marks import Fields, mark_of, with_mark
from napari_asm.io.annotations.records import Outlined, OutlinedImage
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.names import case_name

LONGEST_MARK = 79
"""What NIfTI's description holds."""


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Labels to write on the grid of `info`. `cases` are by their index into it; `plane` says which piece it is."""

    name: str
    info: ImageInfo
    cases: Mapping[Plane, Sequence[Outlined]]
    plane: Plane = ()

    @property
    def has_several(self) -> bool:
        """Whether some plane or volume has more than one specimen."""
        return any(len(own) > 1 for own in self.cases.values())

    def mark(self, **others: object) -> str:
        """Its cases' origin. Where a model made only some planes, a bit for each says which, if there is room."""
        cases = [one for own in self.cases.values() for one in own]
        by_model = [one for one in cases if one.origin == "proposal"]
        if not by_model:
            return mark_of(cases[0] if len({one.origin for one in cases}) == 1 else None, **others)
        least_sure = min(by_model, key=lambda one: one.confidence or 0)
        planes = {plane for plane, own in self.cases.items() if any(one.origin == "proposal" for one in own)}
        bits = sum(1 << _number(plane, self.info) for plane in planes)
        partial = mark_of(replace(least_sure, confidence=None), on=f"{bits:x}", **others)
        return (
            partial if len(planes) < len(self.cases) and len(partial) <= LONGEST_MARK else mark_of(least_sure, **others)
        )


def with_file_mark(specimen: Specimen, fields: Fields, image: ImageInfo) -> Specimen:
    """The inverse of `LabelFile.mark`."""
    bits = fields.get("on", "")
    if (
        bits
        and set(bits) <= set("0123456789abcdef")
        and specimen.plane
        and len(specimen.plane) <= len(image.stack_shape)
    ):
        inside = all(0 <= index < length for index, length in zip(specimen.plane, image.stack_shape, strict=False))
        if inside and not int(bits, 16) >> _number(specimen.plane, image) & 1:
            return specimen
    return with_mark(specimen, fields)


def label_files(image: OutlinedImage, ndim: int, *, with_time: bool = True) -> Iterator[LabelFile]:
    """One file for the image, unless zeros in it would stand for planes that nobody has decided.

    Then each decided plane or volume is a file. So is each frame in time, if the format is not one `with_time`.
    """
    info, by_plane = image.info, grouped((one.case.plane, one) for one in image.cases)
    if not image.undecided and (with_time or not info.frames_shape):
        yield LabelFile(image.name, info, by_plane)
        return
    for plane in info.volumes() if ndim == 3 else info.planes():
        if plane not in image.undecided:
            cases: dict[Plane, list[Outlined]] = {(): by_plane[plane]} if plane in by_plane else {}
            yield LabelFile(case_name(image.name, plane), _piece(info, plane, ndim), cases, plane)


def part_mask(part: Part, span: slice, outlined: Outlined, info: ImageInfo) -> Array:
    """One part's pixels or voxels on the grid of its plane or volume. A surface's true mask goes before its mesh."""
    size = info.volume_shape if outlined.case.volume else info.shape
    true = outlined.voxels.get(part.name)
    return part.mask(outlined.shape[span], size) if true is None else true.dense(size)


def _piece(info: ImageInfo, plane: Plane, ndim: int) -> ImageInfo:
    if ndim == 3:
        return replace(info, stack_shape=info.stack_shape[-1:], axes="Z")
    shift = np.eye(4)
    shift[0, 3] = info.slice_of(plane)
    return ImageInfo(info.shape, (), False, info.pixel_size, info.unit, placement=info.geometry.reindexed(shift))


def _number(plane: Plane, info: ImageInfo) -> int:
    return int(np.ravel_multi_index(plane, info.stack_shape[: len(plane)])) if plane else 0
