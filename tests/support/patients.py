"""Generated chests and hearts made of ellipses, whose true sizes are known."""

from pathlib import Path

import nrrd
import numpy as np
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

SIZE = 128, 128
SLICE_SPACING, PIXEL = 8.0, 1.25
HEART_RADII = 0, 14, 18, 20, 18, 14, 0
"""Pixels, on each slice."""
BEAT = 20, 18, 16, 15, 17, 19
"""The radius in each frame of a film."""


def ellipse(centre, radii, n=20):
    """Points (row, col) around an ellipse, from its top."""
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return centre + np.asarray(radii) * np.stack([-np.cos(angles), np.sin(angles)], axis=1)


def picture(ellipses, seed, brightness):
    """A grey body that holds the (centre, radii) ellipses."""
    places = np.moveaxis(np.indices(SIZE), 0, -1)
    image = 120.0 * (np.linalg.norm((places - 64) / (60, 58), axis=-1) < 1)
    for centre, radii in ellipses:
        image[np.linalg.norm((places - centre) / radii, axis=-1) < 1] = brightness
    noise = np.random.default_rng(seed).normal(0, 4, SIZE)
    return (gaussian_filter(image, 0.8) + noise + 15).clip(0, 255).astype(np.uint8)


def write_chests(folder: Path, n: int):
    """PNG files, and for each name its two lungs as (centre, radii)."""
    folder.mkdir()
    lungs = {}
    for number in range(n):
        rng = np.random.default_rng(number)
        own = [(rng.uniform(-3, 3, 2) + np.array([62, col]), (32, 15) * rng.uniform(0.9, 1.1, 2)) for col in (42, 86)]
        Image.fromarray(picture(own, number, 30)).save(folder / f"chest_{number}.png")
        lungs[f"chest_{number}"] = own
    return lungs


def ventricle(radius):
    return np.array([60.0, 68.0]), np.array([radius, 0.85 * radius])


def write_hearts(folder: Path):
    """A stack of slices, `patient`, and a film of one slice, `run`."""
    folder.mkdir()

    def planes(radii):
        return np.stack([picture([ventricle(r)] * (r > 0), seed, 220) for seed, r in enumerate(radii)])

    header = {"space": "left-posterior-superior", "space directions": np.diag([PIXEL, PIXEL, SLICE_SPACING])}
    nrrd.write(str(folder / "patient.nrrd"), planes(HEART_RADII), header, index_order="C")
    film = {"axes": "TYX", "unit": "mm"}
    tifffile.imwrite(folder / "run.tif", planes(BEAT), imagej=True, resolution=(1 / PIXEL, 1 / PIXEL), metadata=film)
