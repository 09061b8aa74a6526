"""Generated stacks and plates of bones, and a model of them."""

from functools import cache

import numpy as np
import tifffile

import napari_asm as asm
from napari_asm.workflows.samples import bones

BONES = bones(12)


@cache
def bone_model():
    """The default method, trained once for all tests on the last six of `BONES`."""
    return asm.train(BONES.images[6:], BONES.shapes[6:], template=BONES.template)


def no_bone(seed):
    return np.random.default_rng(seed).normal(70, 8, BONES.images[0].shape).astype(np.uint8)


def write_stack(path, planes, axis="Z"):
    """Each plane is the number of a bone, or None for a plane without one."""
    pixels = [no_bone(number) if bone is None else BONES.images[bone] for number, bone in enumerate(planes)]
    tifffile.imwrite(path, np.stack(pixels), imagej=True, metadata={"axes": f"{axis}YX"})
    return path


def plate(numbers):
    """Bones side by side, and their shapes."""
    shapes = [BONES.shapes[bone] + (0, 200 * place) for place, bone in enumerate(numbers)]
    return np.hstack([BONES.images[bone] for bone in numbers]), shapes
