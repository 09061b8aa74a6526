import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Part, Template
from napari_asm.core.stats.alignment import Pose
from napari_asm.core.stats.imputation import complete_shapes

TEMPLATE = Template((Part("p", "points", 9),))


@given(st.integers(0, 10_000))
def test_copies_of_one_shape_are_completed_exactly(seed):
    rng = np.random.default_rng(seed)
    shape = rng.normal(0, 30, (9, 2))
    truth = np.array(
        [Pose(tuple(rng.normal(0, 50, 2)), rng.uniform(0.5, 2), rng.uniform(0, 360)).apply(shape) for _ in range(3)]
    )
    shapes = truth.copy()
    for case, hidden in enumerate(rng.permutation(9).reshape(3, 3)):
        shapes[case, hidden] = np.nan
    np.testing.assert_allclose(complete_shapes(TEMPLATE, shapes), truth, atol=1e-6)


def test_a_landmark_that_no_case_has_is_named():
    shapes = np.random.default_rng(0).normal(size=(3, 9, 2))
    shapes[:, 4] = np.nan
    with pytest.raises(InputError, match="p/5 is missing in every case"):
        complete_shapes(TEMPLATE, shapes)
