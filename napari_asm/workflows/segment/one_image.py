"""What `segment` does with one image file: read it, fit each plane or volume, and save the results."""

import errno
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_asm import __version__
from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import Cancelled, InputError
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Fit
from napari_asm.core.threads import map_threads
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.images.info import Plane
from napari_asm.io.images.read import ImageFile, read_image
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.image_ref import fingerprint
from napari_asm.workflows.importing.facts import with_pixel_size
from napari_asm.workflows.organ_ends import BEYOND_THE_ENDS, PlaneFit, follow_the_organ
from napari_asm.workflows.propose import NOTHING_FOUND
from napari_asm.workflows.segment.image_files import described, publish
from napari_asm.workflows.segment.inputs import Item, sliced_for
from napari_asm.workflows.segment.records import CaseResult, ImageResult, digest, image_result, plain

_NO_FILE_WILL_FIT = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EFBIG, errno.EIO)


@dataclass(frozen=True, eq=False)
class SegmentTask:
    """The task of a batch. It puts each image's result in the ledger, and returns whether that was there already."""

    model: Model
    model_digest: str
    folder: BatchFolder
    formats: tuple[str, ...] = ()
    find_all: bool = False
    pixel_size: PixelSize | None = None
    unit: str | None = None
    n_threads: int = 1

    def __call__(self, item: Item, progress: Progress) -> bool:
        """Segment one image, unless an earlier run has."""
        result = ImageResult(
            item.name, item.path, "", self.model_digest, [], self.formats, self.find_all, self.options(item)
        )
        if item.cause:
            return self.failed(item, item.cause)
        try:
            result = replace(result, fingerprint=fingerprint(Path(item.path)))
            key = digest((__version__, result.options, result.fingerprint, self.formats and item.path))
            if image_result(self.folder.finished(item.name, key)):
                return True
            image = read_image(item.path)
            image = image.sliced(sliced_for(self.model, image.info).slice_axis)
            result = replace(result, fits=self._fit_image(item, image, progress), notes=image.info.notes)
        except Cancelled:
            raise
        except InputError as error:
            return self.failed(item, str(error), result.fingerprint)
        except Exception as error:  # whatever one file provokes, the rest go on
            self._check_model()
            return self.failed(item, f"{type(error).__name__}: {error}", result.fingerprint)
        try:
            publish(self.folder, self.model.template, result, image.info, key)
        except InputError as error:
            if isinstance(refusal := error.__cause__, OSError) and refusal.errno in _NO_FILE_WILL_FIT:
                raise InputError(f"{self.folder.path}: cannot write: {refusal.strerror}") from error
            return self.failed(item, str(error), result.fingerprint)
        return False

    def options(self, item: Item) -> str:
        """A digest of all that decides an image's result, but for its pixels."""
        asked = self.formats, self.find_all, self.pixel_size, self.pixel_size and self.unit, item.facts, item.taken
        return digest((self.model_digest, asked))

    def is_new(self, item: Item) -> bool:
        """Whether the image has no such result yet, which is quicker to tell than whether it will resume."""
        result = image_result(self.folder.content(item.name))
        return result is None or result.options != self.options(item)

    def failed(self, item: Item, cause: str = "it ended the process that fitted it", digest_now: str = "") -> bool:
        """Record a failure. The image's earlier files go only if they are of pixels that it no longer has."""
        earlier = image_result(self.folder.content(item.name)) or ImageResult(item.name, item.path)
        if digest_now and earlier.fingerprint not in ("", digest_now):
            self.folder.withdraw(item.name)
            earlier = ImageResult(item.name, item.path)
        cause = cause if item.path in cause else f"{item.path}: {cause}"
        result = ImageResult(
            item.name, item.path, earlier.fingerprint, earlier.model, options=self.options(item), cause=cause
        )
        self.folder.note(item.name, plain(result), key="")
        return False

    def _check_model(self) -> None:
        """Stop the batch if the fault is the model's, which then fails on a generated image too."""
        try:
            self.model.fit(np.random.default_rng(0).random((48,) * self.model.ndim))
        except Exception as error:
            raise InputError(f"the model is damaged ({type(error).__name__}: {error}); train it again") from error

    def _fit_image(self, item: Item, image: ImageFile, progress: Progress) -> list[CaseResult]:
        """The pixel size is the table's, else the batch's, else the file's."""
        empty = item.cases(image.info, self.model)
        cases = [
            (with_pixel_size(case, self.pixel_size, self.unit) if self.pixel_size else case).info for case in empty
        ]
        cases = [item.facts[case.id].apply(case) if case.id in item.facts else case for case in cases]
        planes: dict[Plane, list[CaseResult]] = {}
        fit = partial(self._fit_case, image)
        threaded = self.n_threads > 1 and len(cases) > 1
        for results in map_threads(fit, cases, self.n_threads) if threaded else map(fit, cases):
            planes[results[0].info.plane] = results
            progress(f"Segmenting {item.name}", len(planes) / len(cases))

        def carry(plane: Plane, start: Array) -> PlaneFit:
            progress(f"Segmenting {item.name}", 1.0)
            return _found(fit(planes[plane][0].info, start)[0])

        if self.model.ndim == 2:
            best = {plane: _found(own[0]) for plane, own in planes.items()}
            changes = follow_the_organ(self.model.template, image, best, None if self.find_all else carry)
            for case in (case for case in cases if case.plane in changes):
                change = changes[case.plane]
                planes[case.plane] = [change.result if change else CaseResult(case, "absent", 0.0, (BEYOND_THE_ENDS,))]
        return [result for own in planes.values() for result in own]

    def _fit_case(self, image: ImageFile, case: CaseInfo, start: Array | None = None) -> list[CaseResult]:
        """The objects on one plane or volume, most confident first."""
        pixels = image.pixels[case.plane]
        if self.find_all:
            fits = self.model.fit_all(pixels, case.search_size, direction=case.direction)
            results = [
                _result(replace(case, id=f"{case.id}_specimen{number + 1}", specimen=number), fit)
                for number, fit in enumerate(fits)
            ]
        else:
            results = [_result(case, self.model.fit(pixels, case.search_size, start=start, direction=case.direction))]
        results = results or [CaseResult(case, "absent", 0.0, (NOTHING_FOUND,))]
        return [described(self.model.template, result, pixels) for result in results]


def _found(result: CaseResult) -> PlaneFit:
    return PlaneFit(result.shape if result.landmarks else None, result.confidence or 0.0, result)


def _result(case: CaseInfo, fit: Fit) -> CaseResult:
    pixel_width = np.prod(case.pixel_size or 1.0) ** (1 / case.ndim)
    errors = [float(f"{error:.3g}") for error in fit.errors * pixel_width]
    confidence = round(float(fit.confidence), 4)
    return CaseResult(case, fit.status, confidence, tuple(fit.reasons), fit.landmarks.tolist(), errors)
