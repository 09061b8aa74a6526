"""Memory grows with the input, and not with its square or with an odd proportion."""

import tracemalloc

import numpy as np

import napari_asm as asm
from napari_asm.core.shapes.contours import resample
from napari_asm.workflows.samples import houses


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_four_times_the_landmarks_take_at_most_four_times_the_memory():
    sample = houses(2)

    def train(count):
        return asm.train(sample.images, [resample(shape, count, True) for shape in sample.shapes], n_starts=200)

    assert peak_bytes(lambda: train(2000)) < 4 * peak_bytes(lambda: train(500))


def test_a_long_strip_costs_no_more_memory_than_a_large_image(model):
    strip = np.random.default_rng(0).random((8, 20_000), np.float32)
    model.fit(strip[:, :200])
    assert peak_bytes(lambda: model.fit(strip)) < 200e6
