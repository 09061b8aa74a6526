"""What a user has asked to be measured, in terms that outlast new names and new counts of landmarks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.part import Part

MeasurementKind = Literal["distance", "angle", "width", "height", "depth", "major axis", "minor axis", "ratio"]
EXTENTS = {"height": 0, "depth": 1, "width": -1}
"""The axis that each extent runs along, in the standard direction."""
ELLIPSE_AXES = ("major axis", "minor axis")


@dataclass(frozen=True)
class Site:
    """A place on a part, as `Template.site` gives it.

    Parameters
    ----------
    part : str
        The part's name.
    landmark : str or None
        The fixed landmark at or before the place; None counts from the part's first point.
    along : float
        The share of the way from there to the next fixed landmark, from 0 up to 1.
    """

    part: str
    landmark: str | None = None
    along: float = 0.0


@dataclass(frozen=True)
class Measurement:
    """A named distance, angle, extent, ellipse axis or ratio. `Template.with_measurement` adds one.

    Parameters
    ----------
    name : str
        What its column is called, before the unit.
    kind : {"distance", "angle", "width", "height", "depth", "major axis", "minor axis", "ratio"}
        A distance takes two `sites`, and an angle three, with the vertex in the middle. A width, a height or a
        volume's depth spans all of its `parts` and `sites`. An axis is that of the ellipse or ellipsoid with the
        second moments of one of `parts`. A ratio takes `of`.
    sites : tuple of Site, optional
        Places on the parts.
    parts : tuple of str, optional
        Names of parts.
    of : tuple of str, optional
        A ratio's numerator and denominator: earlier measurements' names, or parts' sizes such as `cup_area`.

    Raises
    ------
    InputError
        If it has no name, or not what its kind takes.
    """

    name: str
    kind: MeasurementKind
    sites: tuple[Site, ...] = ()
    parts: tuple[str, ...] = ()
    of: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("sites", "parts", "of"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if not self.name.strip():
            raise InputError("a measurement needs a name")
        if self.kind not in get_args(MeasurementKind):
            raise InputError(
                f"measurement {self.name!r}: the kind must be one of {', '.join(get_args(MeasurementKind))}"
            )
        counts = len(self.sites), len(self.parts), len(self.of)
        if self.kind in EXTENTS:
            complete, needs = not self.of and (bool(self.parts) or len(self.sites) > 1), "a part or two places"
        elif self.kind in ELLIPSE_AXES:
            complete, needs = counts == (0, 1, 0), "one part"
        else:
            wanted, needs = _NEEDS[self.kind]
            complete = counts == wanted
        if not complete:
            raise InputError(f"measurement {self.name!r}: the {self.kind} needs {needs}")


_NEEDS = {
    "distance": ((2, 0, 0), "two places"),
    "angle": ((3, 0, 0), "three places"),
    "ratio": ((0, 0, 2), "two measurements"),
}


def check_measurements(measurements: Sequence[Measurement], parts: Sequence[Part], ndim: int) -> None:
    """Refuse a measurement whose name is taken, or that needs what these parts and the earlier ones do not have."""
    by_name = {part.name: part for part in parts}
    known = {f"{part.name}_{size}" for part in parts for size in part.quantities}
    known |= {"centroid_size"} if len(parts) > 1 else set()
    for one in measurements:
        needs = f"the measurement {one.name!r} needs"
        if ratio_column(one.name) in map(ratio_column, known):
            raise InputError(f"there is a measurement named {one.name!r} already")
        if unknown := (set(one.of) - known) | ({*one.parts, *(site.part for site in one.sites)} - by_name.keys()):
            raise InputError(f"{needs} {min(unknown)!r}")
        for site in one.sites:
            if site.landmark not in (None, *by_name[site.part].names) or not 0 <= site.along < 1:
                raise InputError(f"{needs} a place that {site.part!r} does not have")
        if one.kind in ELLIPSE_AXES and not by_name[one.parts[0]].has_interior:
            raise InputError(f"{needs} a closed contour or a surface")
        if one.kind == "depth" and ndim == 2:
            raise InputError(f"{needs} a volume")
        known.add(one.name)


def ratio_column(name: str) -> str:
    """The column of a ratio that has no unit."""
    return name if name.casefold().endswith("ratio") else f"{name}_ratio"


def site_at(part: Part, position: float) -> Site:
    """The site at an index into the part's landmarks, which on a contour may lie between two."""
    if not part.fixed or part.is_surface:
        return Site(part.name, None, position / part.n_landmarks)
    number = (sum(index <= position for index in part.fixed) - 1) % len(part.fixed)
    start, length = _stretch(part, part.names[number])
    return Site(part.name, part.names[number], (position - start) % part.n_landmarks / length)


def locate(site: Site, part: Part, points: Array) -> Array:
    """Where the site lies among the part's landmarks."""
    index, share = divmod(round(_position(site, part), 9), 1)
    here = points[int(index) % part.n_landmarks]
    return here + share * (points[(int(index) + 1) % part.n_landmarks] - here) if share else here


def follow_parts(measurement: Measurement, successors: Mapping[str, tuple[Part, Part]]) -> Measurement:
    """The measurement after an edit. `successors` has each remaining part as it was and is, by its old name."""
    sizes = {f"{old.name}_{size}": f"{new.name}_{size}" for old, new in successors.values() for size in old.quantities}
    for name in (*measurement.parts, *(site.part for site in measurement.sites)):
        if name not in successors:
            raise InputError(f"the measurement {measurement.name!r} uses the part {name!r}; remove it first")
    return replace(
        measurement,
        sites=tuple(_follow_site(site, *successors[site.part], measurement.name) for site in measurement.sites),
        parts=tuple(successors[name][1].name for name in measurement.parts),
        of=tuple(sizes.get(name, name) for name in measurement.of),
    )


def _stretch(part: Part, landmark: str | None) -> tuple[int, int]:
    """The index of a fixed landmark, and the number of steps to the next."""
    if landmark is None:
        return 0, part.n_landmarks
    number = part.names.index(landmark)
    return part.fixed[number], (*part.between, 0)[number] + 1 if part.is_contour else 1


def _position(site: Site, part: Part) -> float:
    start, length = _stretch(part, site.landmark)
    return start + site.along * length


def _follow_site(site: Site, old: Part, new: Part, user: str) -> Site:
    """The same place on the edited part. Where fixed landmarks came or went, it is counted from one that stayed."""
    if old.kind == new.kind and old.faces == new.faces:
        if len(old.names) == len(new.names):
            kept = site.landmark is None or set(old.names) == set(new.names)
            return Site(
                new.name, site.landmark if kept else new.names[old.names.index(site.landmark or "")], site.along
            )
        if site.landmark in new.names and not site.along:
            return Site(new.name, site.landmark)
        stayed = [name for name in old.names if name in new.names]
        if old.is_contour and stayed:
            before, after = ([_stretch(part, name)[0] for name in stayed] for part in (old, new))
            if old.is_closed:
                after = [after[0] + (index - after[0]) % new.n_landmarks for index in (*after, after[0])]
                before, after[-1] = [*before, before[0] + old.n_landmarks], after[0] + new.n_landmarks
            position = before[0] + (_position(site, old) - before[0]) % old.n_landmarks
            return site_at(new, float(np.interp(position, before, after)) % new.n_landmarks)
    raise InputError(f"the measurement {user!r} uses a place on {old.name!r} that this change loses; remove it first")
