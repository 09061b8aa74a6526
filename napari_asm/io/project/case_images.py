"""Finding and loading the images of a project's cases."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.threads import map_threads
from napari_asm.io.files import Stamp, file_stamp
from napari_asm.io.images.discovery import find_images
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import ImageFile, read_image, read_info
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.image_ref import ImageRef, fingerprint, image_stamp
from napari_asm.io.project.migration import format1_fingerprint


@dataclass
class _Kept:
    """The image that was asked for last, and what has been learnt of it. One thread reads it while others wait."""

    ref: ImageRef | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    path: Path | None = None
    stamp: Stamp = ()
    info: ImageInfo | None = None
    image: ImageFile | None = None


class CaseImages:
    """Loads the images of the project in a folder. The last is kept, so that a stack is read once for all planes."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._kept = _Kept()
        self._choosing = threading.Lock()
        self._verified: dict[ImageRef, str] = {}

    def path(self, case: CaseInfo) -> Path:
        """Where the case's image is now. An image that has changed is refused, as its outlines would not fit it."""
        places = case.image.places(self._project)
        for path in places:
            stamp = image_stamp(path)
            is_known = stamp and stamp in (case.image.stamp, self._verified.get(case.image))
            if is_known or fingerprint(path) == case.image.fingerprint:
                self._verified[case.image] = stamp
                return path
        if places:
            raise InputError(f"{places[0]}: has changed since case {case.id!r} was made; restore it or relink")
        raise InputError(f"{case.image.absolute}: the image of case {case.id!r} is missing; relink the project")

    def info(self, case: CaseInfo) -> ImageInfo:
        """The header of the case's image, sliced as the case is."""
        with (kept := self._keep(case)).lock:
            path = self._checked_path(kept, case)
            kept.info = kept.info or read_info(path)
            return _on_channel(kept.info.sliced(case.slice_axis), case)

    def read(self, case: CaseInfo) -> ImageFile:
        """The whole of the case's image, sliced as the case is."""
        with (kept := self._keep(case)).lock:
            path = self._checked_path(kept, case)
            kept.image = kept.image or read_image(path)
            kept.info = kept.image.info
            image = kept.image.sliced(case.slice_axis)
        if case.channel is None or image.info.n_channels <= case.channel:
            return image
        return ImageFile(image.pixels[..., case.channel], _on_channel(image.info, case))

    def load(self, case: CaseInfo) -> Array:
        """The case's plane or volume."""
        image = self.read(case)
        lengths = image.info.frames_shape if case.volume else image.stack_shape
        if len(case.plane) != len(lengths) or np.greater_equal(case.plane, lengths).any():
            raise InputError(f"{case.image.absolute}: has no plane {case.plane} for case {case.id!r}")
        return np.ascontiguousarray(image.volume(case.plane) if case.volume else image.plane(case.plane))

    def _keep(self, case: CaseInfo) -> _Kept:
        with self._choosing:
            if self._kept.ref != case.image:
                self._kept = _Kept(case.image)
            return self._kept

    def _checked_path(self, kept: _Kept, case: CaseInfo) -> Path:
        if kept.path is None or file_stamp(kept.path) != kept.stamp:
            kept.path, kept.info, kept.image = self.path(case), None, None
            kept.stamp = file_stamp(kept.path)
        return kept.path


def _on_channel(info: ImageInfo, case: CaseInfo) -> ImageInfo:
    return info if case.channel is None else replace(info, n_channels=1, rgb=False)


def image_finder(folder: Path, project: Path) -> Callable[[ImageRef], ImageRef]:
    """A function that gives the image in `folder` that a reference means, or that reference if there is none.

    Among copies of one image, it is the one whose path ends most like the old one.
    """

    def identify(path: Path) -> Iterable[ImageRef]:
        try:
            ref = ImageRef.to(path, project)
            return {ref, replace(ref, fingerprint=format1_fingerprint(path) or ref.fingerprint)}
        except InputError:
            return ()

    by_ending: dict[tuple[str, ...], ImageRef] = {}
    for refs in map_threads(identify, find_images([folder])):
        for ref in refs:
            for key in _endings(ref):
                by_ending.setdefault(key, ref)
    return lambda old: next((by_ending[key] for key in _endings(old) if key in by_ending), old)


def _endings(ref: ImageRef) -> list[tuple[str, ...]]:
    """The fingerprint with ever shorter ends of the path, down to none."""
    parts = ref.absolute.split("/")
    return [(ref.fingerprint, *parts[start:]) for start in range(len(parts) + 1)]
