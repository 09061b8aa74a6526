"""dlib's ensemble of regression trees, started in every image from the training set's mean box."""

from collections.abc import Callable
from functools import partial

import dlib
import numpy as np

from benchmarks.peers.exchange import Fitter, Task, serve


def options(task: Task) -> dlib.shape_predictor_training_options:
    chosen = dlib.shape_predictor_training_options()
    chosen.cascade_depth, chosen.num_trees_per_cascade_level = (2, 30) if task.quick else (15, 300)
    chosen.tree_depth, chosen.nu = 3, 0.1
    chosen.feature_pool_size, chosen.feature_pool_region_padding = 800, 0.15
    chosen.oversampling_amount = min(4000 // len(task.images), 400)
    chosen.oversampling_translation_jitter = 0.15
    chosen.num_threads = 2
    return chosen


def train(task: Task) -> Fitter:
    (top, left), (bottom, right) = task.shapes.min(axis=1).mean(axis=0), task.shapes.max(axis=1).mean(axis=0)
    box = dlib.rectangle(*(round(side) for side in (left, top, right, bottom)))
    objects = [
        [dlib.full_object_detection(box, [dlib.point(round(col), round(row)) for row, col in shape])]
        for shape in task.shapes
    ]
    predictor = dlib.train_shape_predictor(list(task.images), objects, options(task))
    return lambda image: np.array([(point.y, point.x) for point in predictor(image, box).parts()], float)


def prepare(task: Task) -> Callable[[], Fitter]:
    return partial(train, task)


if __name__ == "__main__":
    serve(prepare)
