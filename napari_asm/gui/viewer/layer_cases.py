"""Cases from the layers that are open."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_FILE_PIXELS
from napari_asm.core.progress import Progress
from napari_asm.gui.viewer.overlays import OURS
from napari_asm.gui.viewer.planes import LayerPlane, full_resolution
from napari_asm.io.images.read import read_image
from napari_asm.io.names import case_name
from napari_asm.io.project.case import Case, ImageRef
from napari_asm.io.project.store import Project


@dataclass(frozen=True, eq=False)
class OpenLayer:
    """A layer, with the two axes of it that the viewer shows."""

    layer: Layer
    axes: tuple[int, int]

    @classmethod
    def of(cls, viewer: ViewerModel, layer: Layer) -> "OpenLayer":
        offset = viewer.dims.ndim - layer.ndim
        first, second = sorted([axis - offset for axis in viewer.dims.order if axis >= offset][-2:])
        return cls(layer, (first, second))

    def pixels(self) -> Array:
        """All of it at full resolution, with the plane's axes after the others."""
        data = full_resolution(self.layer)
        if np.prod(data.shape, dtype=float) > MAX_FILE_PIXELS:
            raise InputError(f"{self.layer.name}: has more than {MAX_FILE_PIXELS:,} pixels; crop it first")
        return np.moveaxis(np.asarray(data), self.axes, (self.layer.ndim - 2, self.layer.ndim - 1))

    def scale(self) -> tuple[PixelSize | None, str | None]:
        size, unit = LayerPlane(self.layer, self.axes, ()).pixel_size, self.layer.units[self.axes[1]]
        if not unit.dimensionless and str(unit) != "pixel":
            return size, f"{unit:~}".replace("µ", "u")
        return (None, None) if np.allclose(size, 1) else (size, "units")


def users_images(viewer: ViewerModel) -> list[Image]:
    return [layer for layer in viewer.layers if isinstance(layer, Image) and OURS not in layer.metadata]


def add_layers(project: Project, layers: Sequence[OpenLayer], progress: Progress) -> list[str]:
    """A case for each plane of each layer that the project lacks. A layer that is not just a file is saved into it."""
    cases, taken = [], set(project.case_ids)
    known = {project.described(case_id).image.fingerprint for case_id in taken}
    for number, source in enumerate(layers):
        progress(source.layer.name, number / len(layers))
        pixels, (size, unit) = source.pixels(), source.scale()
        image, own_size, own_unit = _find_or_store(project, source.layer, pixels)
        if own_size and (size is None or np.allclose(size, own_size)):
            size, unit = own_size, own_unit
        planes = [] if image.fingerprint in known else list(np.ndindex(pixels.shape[: source.layer.ndim - 2]))
        names = (source.layer.name + (f"_{n}" if n > 1 else "") for n in count(1))
        name = next(name for name in names if not taken & {case_name(name, plane) for plane in planes})
        cases += [Case(case_name(name, plane), image, plane, size, unit) for plane in planes]
        taken |= {case.id for case in cases}
        known.add(image.fingerprint)
    project.add_cases(cases)
    return [case.id for case in cases]


def labels_by_case(source: OpenLayer, cases: Sequence[Case], shape: tuple[int, ...]) -> dict[str, Array]:
    """The planes of a Labels layer that hold a label, for the cases on an image of `shape`."""
    assert isinstance(source.layer, Labels)
    labels = source.pixels()
    if labels.shape != shape:
        raise InputError(f"{source.layer.name}: its shape is {labels.shape}, but the case's image has {shape}")
    return {case.id: labels[case.plane] for case in cases if labels[case.plane].any()}


def _find_or_store(project: Project, layer: Image, pixels: Array) -> tuple[ImageRef, PixelSize | None, str | None]:
    if layer.source.path:
        with suppress(InputError):
            image = read_image(Path(layer.source.path))
            if image.rgb == layer.rgb and np.array_equal(image.pixels, pixels):
                return project.image_ref(layer.source.path), image.pixel_size, image.unit
    return project.store_image(pixels, layer.name, rgb=layer.rgb), None, None
