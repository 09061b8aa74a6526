"""Telling that two images are copies of one, though converted, compressed, resized, flipped or turned."""

import cv2
import numpy as np

from napari_asm.core.arrays import Array

SIDE = 32
TOLERANCE = 0.25
"""The most by which a pixel of two copies differs. In the benchmark sets JPEG moves one by under 0.1, and the
closest two different images are 1.0 apart."""


def signature(plane: Array) -> Array:
    """The plane, grey or colour, as `SIDE` x `SIDE` pixels of zero mean and unit variance."""
    plane = plane if plane.dtype in (np.uint8, np.uint16) else np.nan_to_num(plane.astype(np.float32))
    small = cv2.resize(plane, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    if small.ndim == 3:
        small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) if small.shape[2] == 3 else small.mean(axis=2)
    centred = small - small.mean(dtype=float)
    return centred / (centred.std(dtype=float) or 1)


def copies(signatures: list[Array]) -> list[tuple[int, int]]:
    """The pairs of indices whose images are the same in one of the eight orientations. A flat image is no copy."""
    from scipy.spatial import KDTree

    kept = [number for number, one in enumerate(signatures) if one.any()]
    stack = np.array([signatures[number] for number in kept]).reshape(-1, SIDE, SIDE)
    tree, pairs = KDTree(stack.reshape(-1, SIDE**2)), set()
    for turned in (np.rot90(side, turns, (1, 2)) for side in (stack, stack[:, ::-1]) for turns in range(4)):
        found = tree.query_ball_point(turned.reshape(-1, SIDE**2), TOLERANCE, p=np.inf)
        pairs |= {(kept[one], kept[other]) for one, others in enumerate(found) for other in others if one < other}
    return sorted(pairs)


def likeness_in_detail(first: Array, second: Array) -> float:
    """The correlation of two planes' signatures once what varies slowly, and is alike in all of a kind, is removed."""
    one, other = (cv2.Laplacian(signature(plane).astype(np.float32), -1).ravel() for plane in (first, second))
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1))
