"""What `segment` does with one image file: read it, fit each plane, and write the results."""

import errno
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import Cancelled, InputError
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.measurements import measure
from napari_asm.core.shapes.rasterise import label_image, part_mask
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import map_threads
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import Outlined, OutlinedImage
from napari_asm.io.batch_folder import BatchFolder, Staging
from napari_asm.io.files import safe_name
from napari_asm.io.images.read import ImageFile, image_stem, read_image
from napari_asm.io.images.write_labels import write_labels
from napari_asm.io.names import case_name, output_path
from napari_asm.io.project.case import fingerprint
from napari_asm.io.tables.case_table import CaseFacts, CaseTable

LANDMARKS, MASKS, PART_MASKS = "landmarks", "masks", "masks_by_part"
_NO_FILE_WILL_FIT = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EFBIG, errno.EIO)


@dataclass(frozen=True)
class CaseResult:
    """One row of the results, as plain values for JSON. A `failed` one has its `cause` and nothing else."""

    case: str
    status: str
    confidence: float | None = None
    cause: str | None = None
    landmarks: Sequence[Sequence[float]] = ()
    plane: Sequence[int] = ()
    pixel_size: Sequence[float] | None = None
    unit: str | None = None
    subject: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    measurements: dict[str, float] = field(default_factory=dict)

    def outlined(self) -> Outlined:
        size = None if self.pixel_size is None else (self.pixel_size[0], self.pixel_size[1])
        shape = np.array(self.landmarks)
        return Outlined(self.case, shape, tuple(self.plane), size, self.unit, self.subject, self.attributes)


@dataclass(frozen=True)
class ImageResult:
    """The cases of the image at `path`, and whether they were kept from an earlier run."""

    name: str
    path: str
    fingerprint: str
    cases: Sequence[CaseResult]
    resumed: bool = False


@dataclass(frozen=True, eq=False)
class SegmentTask:
    """The task of a batch. `key` stands for all that decides its results, but for the image."""

    model: Model
    key: str
    folder: BatchFolder
    formats: tuple[str, ...] = ()
    table: CaseTable | None = None
    pixel_size: PixelSize | None = None
    unit: str | None = None
    n_threads: int = 1

    def __call__(self, item: tuple[str, str], progress: Progress) -> ImageResult:
        name, path = item
        try:
            digest = fingerprint(Path(path))
            key = f"{self.key} {digest}" + (f" {path}" if self.formats else "")  # some formats name their image
            if (kept := self.folder.finished(name, key)) is not None:
                return ImageResult(name, path, digest, [CaseResult(**case) for case in kept], resumed=True)
            image = read_image(path)
            cases = self._fit_planes(name, Path(path), image, progress)
        except Cancelled:
            raise
        except Exception as error:  # whatever one file provokes, the rest go on
            self.folder.withdraw(name)
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return _failed(name, path, cause if path in cause else f"{path}: {cause}")
        try:
            with self.folder.staging() as staging:
                self._write(staging, name, image, cases)
                self.folder.publish(name, key, [vars(case) for case in cases], staging.files())
        except InputError as error:
            if isinstance(refusal := error.__cause__, OSError) and refusal.errno in _NO_FILE_WILL_FIT:
                raise InputError(f"{self.folder.path}: cannot write: {refusal.strerror}") from error
            return _failed(name, path, str(error))
        return ImageResult(name, path, digest, cases)

    def _fit_planes(self, name: str, path: Path, image: ImageFile, progress: Progress) -> list[CaseResult]:
        def fit_plane(plane: tuple[int, ...]) -> CaseResult:
            case = case_name(name, plane)
            facts = self._facts(image, case, name, path.name, image_stem(path))
            fit = self.model.fit(image.plane(plane), facts.pixel_size)
            return CaseResult(
                case,
                fit.status,
                round(float(fit.confidence), 4),
                landmarks=fit.landmarks.tolist(),
                plane=plane,
                pixel_size=facts.pixel_size,
                unit=facts.unit,
                subject=facts.subject,
                attributes=dict(facts.attributes),
                measurements=measure(self.model.template, fit.landmarks, facts.pixel_size, facts.unit),
            )

        planes, cases = image.planes(), []
        threaded = self.n_threads > 1 and len(planes) > 1
        for case in map_threads(fit_plane, planes, self.n_threads) if threaded else map(fit_plane, planes):
            cases.append(case)
            progress(f"Segmenting {name}", len(cases) / len(planes))
        return cases

    def _facts(self, image: ImageFile, *names: str) -> CaseFacts:
        """The case's row of the table. The pixel size is the table's, else the batch's, else the file's."""
        facts = (self.table and self.table.find(*names)) or CaseFacts()
        if facts.pixel_size:
            return facts
        source = self if self.pixel_size else image
        return replace(facts, pixel_size=source.pixel_size, unit=source.unit)

    def _write(self, staging: Staging, name: str, image: ImageFile, cases: Sequence[CaseResult]) -> None:
        template, outlines = self.model.template, [case.outlined() for case in cases]
        for folder, format_name in {LANDMARKS: "csv", **{name: name for name in self.formats}}.items():
            get_format(format_name).write(staging.folder(folder), template, [OutlinedImage(name, image.info, outlines)])
        rows, cols = image.info.shape
        shapes, volume = [outline.shape for outline in outlines], (*image.stack_shape, rows, cols)
        labels = [label_image(template, shape, (rows, cols)) for shape in shapes]
        write_labels(output_path(staging.folder(MASKS), name), np.reshape(labels, volume), image.info)
        if any(_parts_overlap(template, *pair) for pair in zip(shapes, labels, strict=True)):
            for number, (part, span) in enumerate(template.spans(), 1):
                masks = np.reshape([part_mask(part, shape[span], (rows, cols)) for shape in shapes], volume)
                stem = output_path(staging.folder(PART_MASKS) / safe_name(f"{number}_{part.name}"), name)
                write_labels(stem, masks.view(np.uint8), image.info)


def _failed(name: str, path: str, cause: str) -> ImageResult:
    return ImageResult(name, path, "", [CaseResult(name, "failed", cause=cause)])


def _parts_overlap(template: Template, shape: Array, labels: Array) -> bool:
    """Whether the label image hides some of a part behind another."""
    boxes = [(shape[span].min(axis=0) - 1, shape[span].max(axis=0) + 1) for span in template.slices]
    if not any((a[0] <= b[1]).all() and (b[0] <= a[1]).all() for a, b in combinations(boxes, 2)):
        return False
    size = labels.shape[0], labels.shape[1]
    covered = sum(np.count_nonzero(part_mask(part, shape[span], size)) for part, span in template.spans())
    return bool(covered > np.count_nonzero(labels))
