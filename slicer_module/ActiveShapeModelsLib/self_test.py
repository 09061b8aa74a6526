"""A check for users to run: it trains on a generated volume and segments another, and leaves the scene as it was."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import slicer.util

from ActiveShapeModelsLib.grids import Array, Grid, Refusal, labels_on
from ActiveShapeModelsLib.logic import Logic, Task

SIZE, SPACING = (28, 56, 56), (1.2, 1.2, 2.4)
LEAST_DICE = 0.9


def generated_volume(scene: Any, seed: int, tilt: float = 0.3) -> tuple[Any, Grid]:
    """A new, oblique volume node that shows a bright egg in noise, and the egg's mask."""
    rng = np.random.default_rng(seed)
    centre, radii = np.array(SIZE) / 2 + rng.uniform(-2, 2, 3), np.array([8, 13, 17]) * rng.uniform(0.92, 1.08, 3)
    z, y, x = ((index - middle) / radius for index, middle, radius in zip(np.indices(SIZE), centre, radii, strict=True))
    mask: Array = (z**2 + (y / (1 + 0.25 * x).clip(0.3)) ** 2 + x**2 < 1).astype(np.uint8)
    cos, sin = np.cos(tilt), np.sin(tilt)
    matrix = np.array([[-1, 0, 0, 40], [0, -cos, sin, 25], [0, sin, cos, -50], [0, 0, 0, 1]]) @ np.diag([*SPACING, 1])
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", f"Generated egg {seed}")
    slicer.util.updateVolumeFromArray(volume, (100 + 300.0 * mask + rng.normal(0, 20, SIZE)).astype(np.int16))
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
    volume.CreateDefaultDisplayNodes()
    return volume, Grid(mask, matrix)


def segmentation_of(scene: Any, mask: Grid) -> Any:
    """A new segmentation node with the mask as its segment "egg"."""
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Generated outline")
    node.CreateDefaultDisplayNodes()
    node.GetSegmentation().AddEmptySegment("egg", "egg")
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(mask.as_image(), node, "egg")
    return node


def dice(segmentation: Any, truth: Grid) -> float:
    """The Dice of a segmentation with a mask, on the mask's grid."""
    found, wanted = labels_on(truth, segmentation)[0].voxels > 0, truth.voxels > 0
    return float(2 * (found & wanted).sum() / (found.sum() + wanted.sum()))


def self_test(logic: Logic) -> Task:
    """Add an example, train, segment and compare. The user's model is loaded again afterwards."""
    scene, own_model = logic.scene, logic.model
    (example, mask), (other, truth) = generated_volume(scene, 0), generated_volume(scene, 1)
    outline = segmentation_of(scene, mask)
    logic.release()
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield from logic.add_example(Path(folder), example, [outline], None)
            yield from logic.train(Path(folder))
            yield from logic.segment(other, None)
        score = max((dice(nodes.segmentation, truth) for nodes in logic.results.values()), default=0.0)
    finally:
        for nodes in logic.results.values():
            nodes.remove()
        for node in (example, other, outline):
            scene.RemoveNode(node)
        logic.model = own_model
        logic.close()
    if score < LEAST_DICE:
        raise Refusal(f"The self-test failed: the result has a Dice of {score:.2f} with the generated shape.")
    logic.tell(f"The self-test passed, with a Dice of {score:.2f}.")
