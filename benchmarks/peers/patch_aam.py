"""menpofit's patch-based Active Appearance Model, started from the mean shape."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from menpo.feature import igo
from menpo.image import Image
from menpo.shape import PointCloud
from menpofit.aam import LucasKanadeAAMFitter, PatchAAM, WibergInverseCompositional

from benchmarks.peers.exchange import Fitter, Task, serve


def as_image(pixels: np.ndarray) -> Image:
    return Image(pixels.astype(np.float32) / 255)


def train(task: Task) -> Fitter:
    images = [as_image(pixels) for pixels in task.images]
    for image, shape in zip(images, task.shapes, strict=True):
        image.landmarks["truth"] = PointCloud(shape)
    model = PatchAAM(images, holistic_features=igo, diagonal=200, scales=(0.25, 0.5, 1), patch_shape=(17, 17))
    n_modes = [min(n, len(images) - 1) for n in (3, 8, 20)]
    fitter = LucasKanadeAAMFitter(model, lk_algorithm_cls=WibergInverseCompositional, n_shape=n_modes)
    start = PointCloud(task.shapes.mean(axis=0))
    return lambda pixels: fitter.fit_from_shape(as_image(pixels), start, max_iters=30).final_shape.points


def prepare(task: Task) -> Callable[[], Fitter]:
    train(replace(task, images=task.images[:3], shapes=task.shapes[:3]))
    return partial(train, task)


if __name__ == "__main__":
    serve(prepare)
