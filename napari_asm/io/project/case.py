"""A case: which specimen on which image, and how far its outlines have come."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, Literal

from napari_asm.core.arrays import PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import standard_direction
from napari_asm.core.imaging.units import search_size
from napari_asm.core.search.stage import REVIEW_BELOW
from napari_asm.core.shapes.annotation import Annotation, Origin
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.names import case_name, unused_name
from napari_asm.io.project.image_ref import ImageRef

Status = Literal["empty", "proposed", "draft", "accepted", "absent", "excluded"]
MAIN_OBSERVER = "main"
"""The observer whose annotations train. Others are there to be compared with."""


@dataclass(frozen=True)
class Summary:
    """How far one observer has come with a case, without the outlines. `origin` is None if there are none.

    Attributes
    ----------
    status : str
        As in `Case`.
    origin : {"drawn", "imported", "corrected", "proposal"} or None
        Who made the outlines.
    confidence : float or None
        The model's, from 0 to 1; `reasons` say why it is low.
    revision, note : str
        As in `Case`.
    pinned : bool
        Whether the user has set a pin.
    """

    status: Status = "empty"
    origin: Origin | None = None
    confidence: float | None = None
    revision: str = ""
    note: str = ""
    reasons: tuple[str, ...] = ()
    pinned: bool = False

    @classmethod
    def of(cls, status: Status, annotation: Any, revision: str, note: str) -> "Summary":
        """The summary of an `Annotation`, of its stored record, or of None.

        Parameters
        ----------
        status : str
            As in `Case`.
        annotation : Annotation or None
            The observer's.
        revision, note : str
            The case's.

        Returns
        -------
        Summary
        """
        if annotation is None or not annotation.outlines:
            return cls(status, revision=revision, note=note, reasons=annotation.reasons if annotation else ())
        pinned = bool(annotation.pins)
        return cls(status, annotation.origin, annotation.confidence, revision, note, annotation.reasons, pinned)

    @property
    def replaceable(self) -> bool:
        """Whether a model may replace it: it holds nothing, or a proposal that nobody has touched or judged."""
        return self.status in ("empty", "proposed") and self.origin in (None, "proposal") and not self.pinned

    @property
    def needs_review(self) -> bool:
        """Whether it is a proposal that its model marked for review."""
        return self.status == "proposed" and (bool(self.reasons) or (self.confidence or 0) < REVIEW_BELOW)


@dataclass(frozen=True)
class CaseInfo:
    """The facts of one specimen on one plane or volume of an image.

    Attributes
    ----------
    id : str
        The case's name, unique in its project.
    image : ImageRef
        Which image it is on; `image_name` is that image's name in exports.
    plane : tuple of int
        The index of its plane in a stack, or of its frame if `volume` is true.
    pixel_size : tuple of float or None
        (row, col), or (z, y, x) for a volume, in `unit`.
    subject : str or None
        The patient or animal, whose cases are never split between folds.
    attributes : mapping of str to str
        The user's own columns, such as a group.
    specimen : int
        Its number among the specimens on its plane, from 0; `specimen_id` is what its annotation file called it.
    direction : str or None
        Toward which sides of the body its indices grow, such as "PL" or "SPL".
    slice_axis : int
        Which of the file's (z, y, x) axes the planes are stacked along.
    slice_spacing : float or None
        The distance between a stack's planes in `unit`, if the user set it; it overrides the file's.
    channel : int or None
        The one channel that it is on, if not all: projects of format 1 have a case for each.
    """

    id: str
    image: ImageRef
    plane: Plane = ()
    pixel_size: PixelSize | None = None
    unit: str | None = None
    subject: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    _: KW_ONLY
    image_name: str = ""
    specimen: int = 0
    specimen_id: str | None = None
    volume: bool = False
    direction: str | None = None
    slice_axis: int = 0
    slice_spacing: float | None = None
    channel: int | None = None

    def __post_init__(self) -> None:
        if not self.image_name:
            object.__setattr__(self, "image_name", self.id)
        if min((*self.plane, self.specimen, self.channel or 0)) < 0 or self.slice_axis not in (0, 1, 2):
            raise InputError(f"case {self.id!r}: its plane, specimen, channel or axis is out of range")
        size = self.pixel_size
        if size is not None and not (len(size) == self.ndim and all(0 < step < math.inf for step in size)):
            raise InputError(f"case {self.id!r}: its pixel size needs {self.ndim} positive numbers", "pixel_size")
        if self.slice_spacing is not None and not 0 < self.slice_spacing < math.inf:
            raise InputError(f"case {self.id!r}: its slice spacing must be a positive number", "pixel_size")
        if self.direction is not None:
            standard_direction(self.direction)

    @property
    def ndim(self) -> int:
        """The number of coordinates of its points."""
        return 3 if self.volume else 2

    @property
    def search_size(self) -> PixelSize | None:
        """The pixel size to give a model, which for a volume is in millimetres whatever `unit` is."""
        return search_size(self.pixel_size, self.unit)

    @property
    def place(self) -> tuple[object, ...]:
        """A key that is equal for the specimens on one plane or volume."""
        return self.image.relative, self.slice_axis, self.volume, self.plane, self.channel

    @property
    def info(self) -> "CaseInfo":
        """These facts alone, which compare by value."""
        return CaseInfo(**self.facts())

    def facts(self) -> dict[str, Any]:
        """The fields of `CaseInfo` by name."""
        return {name: getattr(self, name) for name in _FACTS}


_FACTS = tuple(one.name for one in fields(CaseInfo))


@dataclass(frozen=True, eq=False, kw_only=True)
class Case(CaseInfo):
    """A case with its outlines. It has every field of `CaseInfo` too.

    Attributes
    ----------
    annotations : mapping of str to Annotation
        The outlines of each observer.
    status : {"empty", "proposed", "draft", "accepted", "absent", "excluded"}
        The main observer's; `other_statuses` has those of the others.
    note : str
        The user's remark.
    revision : str
        Names the saved version that this one was read from.
    """

    annotations: Mapping[str, Annotation] = field(default_factory=dict)
    status: Status = "empty"
    other_statuses: Mapping[str, Status] = field(default_factory=dict)
    note: str = ""
    revision: str = ""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def of(cls, info: CaseInfo) -> "Case":
        """The empty case that has the facts of `info`, a `CaseInfo`.

        Parameters
        ----------
        info : CaseInfo
            Its facts.

        Returns
        -------
        Case
        """
        return cls(**info.facts())

    @property
    def annotation(self) -> Annotation | None:
        """The main observer's annotation."""
        return self.annotations.get(MAIN_OBSERVER)

    @property
    def summary(self) -> Summary:
        """How far the main observer has come."""
        return self.summary_of(MAIN_OBSERVER)

    @property
    def replaceable(self) -> bool:
        """Whether a model may replace the main annotation: there is none, or a proposal that nobody has touched."""
        return self.summary.replaceable

    @property
    def is_truth(self) -> bool:
        """Whether a model may be scored against it: it is accepted, and not a model's own output."""
        return self.status == "accepted" and self.summary.origin not in (None, "proposal")

    def status_of(self, observer: str) -> Status:
        """The status that the observer named `observer` has given the case.

        Parameters
        ----------
        observer : str
            One of `Project.observers`.

        Returns
        -------
        str
        """
        if observer == MAIN_OBSERVER:
            return self.status
        return self.other_statuses.get(observer, "accepted" if observer in self.annotations else "empty")

    def summary_of(self, observer: str) -> Summary:
        """How far the observer named `observer` has come.

        Parameters
        ----------
        observer : str
            One of `Project.observers`.

        Returns
        -------
        Summary
        """
        return Summary.of(self.status_of(observer), self.annotations.get(observer), self.revision, self.note)

    def annotated(self, annotation: Annotation | None, status: Status, observer: str = MAIN_OBSERVER) -> "Case":
        """A copy with one observer's annotation and status replaced.

        Parameters
        ----------
        annotation : Annotation or None
            The outlines; None drops them.
        status : str
            One of the statuses above.
        observer : str
            Whose they are.

        Returns
        -------
        Case
            To be given to `Project.save_case`.
        """
        annotations = {name: one for name, one in {**self.annotations, observer: annotation}.items() if one is not None}
        if observer == MAIN_OBSERVER:
            return replace(self, annotations=annotations, status=status)
        return replace(self, annotations=annotations, other_statuses={**self.other_statuses, observer: status})


def new_cases(image: ImageRef, info: ImageInfo, name: str, taken: set[str], *, volumes: bool = False) -> list[Case]:
    """An empty case for each plane of `info`, or each volume, named apart from `taken`.

    `taken` holds the keys of ids and image names (`Project.taken_names`), and gains the new ones. The cases of a stack
    are one subject.
    """
    if volumes:
        info.require_volume()
    planes = info.volumes() if volumes else info.planes()
    name = unused_name(name, taken)
    size = info.voxel_size if volumes else info.pixel_size
    first = Case(
        name,
        image,
        pixel_size=size,
        unit=info.unit if size else None,
        subject=name if len(planes) > 1 else None,
        volume=volumes,
        direction=info.volume_direction if volumes else info.direction,
        slice_axis=info.slice_axis,
    )
    return [replace(first, id=unused_name(case_name(name, at), taken), plane=at) if at else first for at in planes]


def next_specimen(on_plane: list[Case], taken: set[str]) -> Case:
    """An empty case for one more specimen beside those of `on_plane`, named as by `new_cases`.

    It takes a subject and attributes only if they describe the image: all there share them, and none has an id.
    """
    first, number = on_plane[0], max(case.specimen for case in on_plane) + 1
    name = unused_name(case_name(first.image_name, first.plane, number), taken)
    alike = [] if any(case.specimen_id for case in on_plane) else on_plane
    shared = {
        key: value for key, value in first.attributes.items() if {c.attributes.get(key) for c in alike} == {value}
    }
    is_one_subject = first.subject == first.image_name or {case.subject for case in alike} == {first.subject}
    subject = first.subject if is_one_subject else None
    return replace(Case.of(first), id=name, specimen=number, specimen_id=None, subject=subject, attributes=shared)


def with_part_renamed(case: Case, old: str, new: str, keep_old: bool) -> Case:
    """The case with a part's outlines and pins under a new name, or with `keep_old` its outlines under both."""

    def renamed(annotation: Annotation) -> Annotation:
        outlines = {new if name == old else name: outline for name, outline in annotation.outlines.items()}
        if keep_old:
            return replace(annotation, outlines={**annotation.outlines, **outlines})
        pins = tuple(
            replace(pin, landmark=new + name.removeprefix(old)) if name.startswith(f"{old}/") else pin
            for pin in annotation.pins
            for name in [str(pin.landmark)]
        )
        return replace(annotation, outlines=outlines, pins=pins)

    return replace(case, annotations={observer: renamed(one) for observer, one in case.annotations.items()})
