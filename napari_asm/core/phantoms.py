"""Generated images with known outlines: textured houses, and a bone-like radiograph."""

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.annotation import Outline
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.template import Part, Template
from napari_asm.core.stats.alignment import Pose

SIDE = 200
HOUSE = Template(
    (
        Part.from_counts(
            "house", "closed", ("roof", "right eave", "right foot", "left foot", "left eave"), [4] * 5, True
        ),
    )
)
BONE = Template(
    (
        Part.from_counts("bone", "open", ("inner shaft", "neck", "head", "notch", "outer shaft"), (6, 6, 5, 10)),
        Part.from_counts("ossicle", "closed", ("top", "bottom"), (7, 7), True),
    )
)

_HOUSE_CORNERS = np.array([(55.0, 100), (90, 140), (145, 140), (145, 60), (90, 60)])
_BONE_ROWS = (172.0, 148, 126, 108, 92, 82, 64, 46, 40, 50, 64, 68, 60, 72, 96, 122, 148, 172)
_BONE_COLS = (104.0, 103, 99, 96, 86, 66, 54, 60, 78, 94, 104, 116, 130, 143, 142, 136, 133, 132)
_BONE_FIXED = (0, 4, 7, 11, 17)
_BONE_HEAD = slice(5, 11)
_SUBDIVISIONS = 4


def house(rng: np.random.Generator) -> tuple[Array, Array]:
    """An image and its shape after van Ginneken 2002, Fig. 1: only the texture changes at the border."""
    corners = _HOUSE_CORNERS + rng.uniform(-20, 20, (5, 2)) + rng.uniform(-35, 35, 2)
    grain = _noise(rng, 0.8) - _noise(rng, 1.6) / 2
    weave = _noise(rng, (1.2, 7.0)) + 0.6 * _noise(rng, (7.0, 1.5))
    image = np.where(fill_polygon(corners, (SIDE, SIDE)), _equalised(grain), _equalised(weave))
    return image, Outline(corners, corners).sample(HOUSE.parts[0])


def bone(rng: np.random.Generator, neck_angle: float = 0.0) -> tuple[Array, Array]:
    """An image and its shape: the end of a long bone, a small bone beside it, and edges that belong to neither.

    `neck_angle` turns the bone's head about its neck, in degrees.
    """
    pose = Pose(tuple(SIDE / 2 + rng.uniform(-8, 8, 2)), rng.uniform(0.9, 1.05), rng.uniform(-8, 8))
    controls = np.stack([_BONE_ROWS, _BONE_COLS], axis=1)
    controls[_BONE_HEAD] = Pose((80, 100), rng.uniform(0.93, 1.07), neck_angle).apply(controls[_BONE_HEAD] - (80, 100))
    controls = pose.apply(_bent(rng, controls) - SIDE / 2)
    # The shaft goes on beyond both ends of the annotated contour, out of the image.
    ends = controls[[0, -1]] + 4 * (controls[[0, -1]] - controls[[1, -2]]).mean(axis=0)
    contour = _smooth_curve(controls)
    ossicle = pose.apply(_bent(rng, _ellipse((136, 58), rng.uniform((17, 11), (22, 15)))) - SIDE / 2)
    image = _radiograph(rng, pose, np.concatenate([ends[:1], contour, ends[1:]]), ossicle)
    outlines = Outline(contour, controls[list(_BONE_FIXED)]), Outline(ossicle, ossicle[[0, len(ossicle) // 2]])
    return image, np.concatenate([outline.sample(part) for outline, part in zip(outlines, BONE.parts, strict=True)])


def _radiograph(rng: np.random.Generator, pose: Pose, long_bone: Array, ossicle: Array) -> Array:
    def placed(centre: tuple[float, float], radii: tuple[float, float]) -> Array:
        return _cover(pose.apply(_ellipse(centre, np.array(radii)) + rng.uniform(-3, 3, 2) - SIDE / 2))

    bones = np.maximum(_cover(long_bone), _cover(ossicle))
    cortex = bones * (1 - _blur(bones, 3.0))
    socket = (placed((58, 70), (38, 38)) - placed((62, 74), (34, 34))).clip(0, 1)
    skin = placed((110, 70), (190, rng.uniform(85, 100)))
    image = 35 + 30 * _blur(skin, 1.0) + 40 * _blur(socket, 1.0) + 90 * cortex
    image += bones * (rng.uniform(45, 65) + 5 * _noise(rng, 1.5)) + 8 * _noise(rng, 18.0)
    for _ in range(3):
        fold = np.zeros((SIDE, SIDE), np.uint8)
        cv2.line(fold, (0, int(rng.integers(SIDE))), (SIDE, int(rng.integers(SIDE))), 255, 2, cv2.LINE_AA)
        image += rng.uniform(-30, 30) * _blur(fold / 255, 1.0)
    return np.clip(image + rng.normal(0, 3, image.shape), 0, 255).round().astype(np.uint8)


def _smooth_curve(controls: Array) -> Array:
    """An open curve through the control points, by four-point subdivision."""
    for _ in range(_SUBDIVISIONS):
        padded = np.pad(controls, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
        middles = (9 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 16
        controls = np.insert(controls, np.arange(1, len(controls)), middles, axis=0)
    return controls


def _ellipse(centre: tuple[float, float], radii: Array) -> Array:
    """Clockwise from the top."""
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    return centre + radii * np.stack([-np.cos(angles), np.sin(angles)], axis=1)


def _bent(rng: np.random.Generator, points: Array) -> Array:
    """The points moved by a smooth random field, a few pixels strong."""
    waves = np.sin(points @ rng.normal(0, 1 / 35, (2, 6)) + rng.uniform(0, 2 * np.pi, 6))
    return points + waves @ rng.normal(0, 1.3, (6, 2))


def _cover(polygon: Array) -> Array:
    """How much of each pixel the polygon covers."""
    fine = fill_polygon(3 * polygon + 1, (3 * SIDE, 3 * SIDE))
    return cv2.resize(fine.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _blur(image: Array, sigma: float | tuple[float, float]) -> Array:
    across_rows, across_cols = np.broadcast_to(sigma, 2)
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigmaX=across_cols, sigmaY=across_rows)


def _noise(rng: np.random.Generator, sigma: float | tuple[float, float]) -> Array:
    smooth = _blur(rng.standard_normal((SIDE, SIDE)), sigma)
    return (smooth - smooth.mean()) / smooth.std()


def _equalised(texture: Array) -> Array:
    levels = np.empty(texture.size, np.uint8)
    levels[texture.argsort(axis=None)] = np.arange(texture.size) * 256 // texture.size
    return levels.reshape(texture.shape)
