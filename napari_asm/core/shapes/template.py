"""What is outlined: named parts, their fixed landmarks, and the equidistant points between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_LANDMARKS

Kind = Literal["closed", "open", "points"]
FEWEST_LANDMARKS: dict[str, int] = {"closed": 3, "open": 2, "points": 1}


@dataclass(frozen=True)
class Part:
    """A closed contour, an open contour or loose points.

    `fixed` holds the indices of the fixed landmarks within the part, and `names` their names (1, 2, ... if not
    given). The ends of an open contour and all loose points are always fixed. `clockwise` is the direction on
    screen in which a closed contour's landmarks run; None allows both, for mirrored specimens.
    """

    name: str
    kind: Kind
    n_landmarks: int
    fixed: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    clockwise: bool | None = None

    def __post_init__(self) -> None:
        if self.kind not in FEWEST_LANDMARKS:
            raise InputError(f"part {self.name!r}: the kind must be closed, open or points, not {self.kind!r}")
        if not FEWEST_LANDMARKS[self.kind] <= self.n_landmarks <= MAX_LANDMARKS:
            raise InputError(
                f"part {self.name!r} ({self.kind}) has {self.n_landmarks} landmarks; "
                f"it needs {FEWEST_LANDMARKS[self.kind]} to {MAX_LANDMARKS}"
            )
        implied = {"closed": (), "open": (0, self.n_landmarks - 1), "points": range(self.n_landmarks)}[self.kind]
        fixed = tuple(sorted({*map(int, self.fixed), *implied}))
        names = tuple(self.names) or tuple(str(number + 1) for number in range(len(fixed)))
        if fixed and not 0 <= fixed[0] <= fixed[-1] < self.n_landmarks:
            raise InputError(f"part {self.name!r}: a fixed landmark's index is outside 0 to {self.n_landmarks - 1}")
        if len(names) != len(fixed) or len(set(names)) != len(names):
            raise InputError(f"part {self.name!r}: its {len(fixed)} fixed landmarks each need a name of their own")
        if len(self.names) == len(self.fixed) == len(fixed):  # each name goes with its index, in whatever order
            names = tuple(name for _, name in sorted(zip(self.fixed, self.names, strict=True)))
        object.__setattr__(self, "fixed", fixed)
        object.__setattr__(self, "names", names)

    @classmethod
    def from_counts(
        cls, name: str, kind: Kind, names: Sequence[str], between: Sequence[int] = (), clockwise: bool | None = None
    ) -> "Part":
        """A part with `between[i]` equidistant points after the fixed landmark `names[i]`.

        A closed contour with no fixed landmark takes one count: that of all its points.
        """
        if kind == "points":
            return cls(name, kind, len(names), names=tuple(names))
        expected = max(len(names), 1) if kind == "closed" else len(names) - 1
        if len(between) != expected or min(between, default=0) < 0:
            raise InputError(f"part {name!r}: {len(names)} fixed landmarks need {expected} counts of 0 or more")
        fixed = tuple(accumulate((count + 1 for count in between), initial=0))[: len(names)]
        return cls(name, kind, len(names) + sum(between), fixed, tuple(names), clockwise)

    @property
    def between(self) -> tuple[int, ...]:
        """The counts that `from_counts` takes."""
        if self.kind == "points":
            return ()
        if not self.fixed:
            return (self.n_landmarks,)
        ends = (*self.fixed, self.fixed[0] + self.n_landmarks) if self.kind == "closed" else self.fixed
        return tuple(after - before - 1 for before, after in pairwise(ends))


@dataclass(frozen=True)
class Template:
    """The parts of an object. A shape lists their landmarks one part after another."""

    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(self.parts))
        if not self.parts or len({part.name for part in self.parts}) != len(self.parts):
            raise InputError("a template needs at least one part, and each part a name of its own")
        if self.n_landmarks > MAX_LANDMARKS:
            raise InputError(f"the template has {self.n_landmarks} landmarks; the limit is {MAX_LANDMARKS}")

    @cached_property
    def n_landmarks(self) -> int:
        return sum(part.n_landmarks for part in self.parts)

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """Where each part lies in a shape."""
        edges = accumulate((part.n_landmarks for part in self.parts), initial=0)
        return tuple(slice(start, stop) for start, stop in pairwise(edges))

    def spans(self, *kinds: Kind) -> Iterator[tuple[Part, slice]]:
        """Each part, or each of the given kinds, with its place in a shape."""
        pairs = zip(self.parts, self.slices, strict=True)
        return ((part, span) for part, span in pairs if not kinds or part.kind in kinds)

    @cached_property
    def is_fixed(self) -> Array:
        flags = np.zeros(self.n_landmarks, bool)
        flags[[span.start + index for part, span in self.spans() for index in part.fixed]] = True
        return flags

    @cached_property
    def on_contour(self) -> Array:
        return np.repeat([part.kind != "points" for part in self.parts], [part.n_landmarks for part in self.parts])

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """Each landmark's predecessor and successor. An open end or a loose point stands in for the one it lacks."""
        before, after = np.arange(self.n_landmarks), np.arange(self.n_landmarks)
        for part, span in self.spans("closed", "open"):
            own = np.arange(span.start, span.stop)
            mode: Literal["wrap", "clip"] = "wrap" if part.kind == "closed" else "clip"
            before[span] = own.take(own - span.start - 1, mode=mode)
            after[span] = own.take(own - span.start + 1, mode=mode)
        return before, after

    @cached_property
    def landmark_names(self) -> tuple[str, ...]:
        """A unique name for every landmark: `part/name` if it is fixed, else `part/#index`."""
        names: list[str] = []
        for part in self.parts:
            given = dict(zip(part.fixed, part.names, strict=True))
            names += [f"{part.name}/{given.get(index, f'#{index}')}" for index in range(part.n_landmarks)]
        return tuple(names)

    def index(self, landmark: str | int) -> int:
        """The place in a shape of a landmark given by index, as `part/name`, or by a name that only one part uses."""
        if not isinstance(landmark, str):
            if not 0 <= landmark < self.n_landmarks:
                raise InputError(f"landmark {landmark} is outside 0 to {self.n_landmarks - 1}")
            return int(landmark)
        if landmark in self.landmark_names:
            return self.landmark_names.index(landmark)
        found = [span.start + p.fixed[p.names.index(landmark)] for p, span in self.spans() if landmark in p.names]
        if len(found) != 1:
            known = ", ".join(name for name, fixed in zip(self.landmark_names, self.is_fixed, strict=True) if fixed)
            raise InputError(f"{'several' if found else 'no'} landmarks are named {landmark!r}; choose from: {known}")
        return found[0]
