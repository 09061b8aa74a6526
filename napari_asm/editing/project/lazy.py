"""Values that are worked out for a case only when something asks for them."""

from collections.abc import Callable
from typing import Generic, TypeVar

from psygnal import Signal

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.jobs import Jobs

T = TypeVar("T")


class LazyValues(Generic[T]):
    """A value for each case, which `make` computes in the background, `batch` at a time and newest request first.

    A value serves for as long as the case's `stamp` stays equal. Only the `most` that were made last are kept.
    """

    ready = Signal(str)
    """The value of this case can be had."""

    def __init__(
        self, jobs: Jobs, name: str, make: Callable[[str], T], stamp: Callable[[str], object], batch: int, most: int
    ) -> None:
        self.jobs, self.name, self.make, self._stamp, self._batch, self._most = jobs, name, make, stamp, batch, most
        self._made: dict[str, tuple[object, T | None]] = {}
        self._wanted: dict[str, object] = {}

    def get(self, case_id: str) -> T | None:
        """The value if it is up to date. Otherwise None, and it is asked for. One that cannot be made stays None."""
        try:
            stamp, made = self._stamp(case_id), self._made.get(case_id)
        except InputError:  # another window has just removed it
            return None
        if made and made[0] == stamp:
            return made[1]
        self._wanted.pop(case_id, None)
        self._wanted[case_id] = stamp
        if len(self._wanted) > self._most:
            del self._wanted[next(iter(self._wanted))]
        if self.name not in self.jobs.running:
            self._start()
        return None

    def _start(self) -> None:
        chosen = list(self._wanted.items())[: -self._batch - 1 : -1]

        def work(progress: Progress) -> dict[str, tuple[object, T | None]]:
            return {case_id: (stamp, self._try(case_id, progress)) for case_id, stamp in chosen}

        self.jobs.start(self.name, work, self._take)

    def _try(self, case_id: str, progress: Progress) -> T | None:
        progress(case_id, 0.0)
        try:
            return self.make(case_id)
        except InputError:
            return None

    def _take(self, made: dict[str, tuple[object, T | None]]) -> None:
        for case_id, (stamp, value) in made.items():
            self._made.pop(case_id, None)
            self._made[case_id] = stamp, value
            if self._wanted.get(case_id) == stamp:
                del self._wanted[case_id]
        while len(self._made) > self._most:
            del self._made[next(iter(self._made))]
        if self._wanted:
            self._start()
        for case_id in made:
            self.ready.emit(case_id)
