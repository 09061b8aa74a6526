"""The pyramids that training's threads share."""

import threading

import cv2
import numpy as np

from napari_asm.core.methods.shared.descriptors import Pyramid
from napari_asm.core.threads import map_threads


def test_two_threads_that_halve_at_once_get_the_right_octaves(monkeypatch):
    pyramid, halve, both = Pyramid(np.zeros((64, 64), np.float32)), cv2.pyrDown, threading.Barrier(2, timeout=10)

    def in_step(image):
        both.wait()
        return halve(image)

    with monkeypatch.context() as patch:
        patch.setattr(cv2, "pyrDown", in_step)
        list(map_threads(pyramid.octave, [2, 2], n_threads=2))
    assert [len(pyramid.octave(spacing)[0]) for spacing in (1, 2, 4, 8, 1000)] == [64, 32, 16, 8, 2]
