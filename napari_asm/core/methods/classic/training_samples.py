"""A training set on the canvas, and the samples that are taken from it once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods.classic.canvas import CommonCanvas, choose_canvas
from napari_asm.core.methods.classic.probes import Probes, probes_of
from napari_asm.core.progress import Progress
from napari_asm.core.search.training_set import Example, TrainingSet
from napari_asm.core.threads import map_threads


@dataclass(frozen=True, eq=False)
class CanvasSet:
    """A training set on the canvas. `matrices[i]` leads to example i, whose shape on the canvas is `shapes[i]`."""

    data: TrainingSet
    canvas: CommonCanvas
    matrices: Sequence[Array]
    shapes: Array

    @property
    def probes(self) -> Probes:
        return probes_of(self.data.template)

    @property
    def seen(self) -> Array:
        """(n_examples, n_probes): which probes belong to a landmark that was given."""
        return self.data.visible[:, self.probes.landmarks]

    def sample(
        self, cases: Sequence[int], key: Hashable, take: Callable[[PreparedImage, Array], Array], progress: Progress
    ) -> list[Array]:
        """`take(image, shape)` for each case. The example keeps the result under `key`, for the other folds."""

        def one(case: int) -> Array:
            example, matrix = self.data.examples[case], self.matrices[case]
            full_key = (key, self.data.template, self.canvas.shape, matrix.tobytes(), example.shape.tobytes())
            if full_key not in example.cache:
                example.cache[full_key] = take(self.canvas.view(example.prepared(), matrix), self.shapes[case])
            return example.cache[full_key]

        samples = []
        for taken in map_threads(one, cases):
            samples.append(taken)
            progress("Sampling the images", len(samples) / len(cases))
        return samples


def place_examples(data: TrainingSet, reduction: float | None, progress: Progress) -> CanvasSet:
    """Check every image, and choose the canvas from their sizes."""
    sizes = []
    for size in map_threads(_image_shape, data.examples):
        sizes.append(size)
        progress("Reading the images", len(sizes) / len(data))
    canvas = choose_canvas(np.array(sizes), data.shapes, reduction)
    matrices = [canvas.matrix(size) for size in sizes]
    shapes = np.stack([transform(np.linalg.inv(m), shape) for m, shape in zip(matrices, data.shapes, strict=True)])
    return CanvasSet(data, canvas, matrices, shapes)


def _image_shape(example: Example) -> tuple[int, int]:
    key = ("image shape", example.shape.tobytes())
    if key not in example.cache:
        example.cache[key] = example.prepared().shape
    return example.cache[key]
