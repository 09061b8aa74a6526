import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion, distance_transform_edt, gaussian_filter

from napari_asm.core.scoring.volumes import score_voxels
from napari_asm.core.shapes.voxels import Voxels

SIZE = np.array([3.0, 1.0, 0.5])


def test_a_box_that_is_one_slice_too_long():
    found, truth = Voxels((2, 0, 0), np.ones((5, 10, 10))), Voxels((2, 0, 0), np.ones((4, 10, 10)))
    scores = score_voxels(found, truth, SIZE, "mm")
    expected = {"dice": 8 / 9, "hausdorff_mm": 3, "volume_error_ml": 0.15, "absolute_volume_error_percent": 25}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert score_voxels(found, truth, 1000 * SIZE, "um")["volume_error_ml"] == pytest.approx(0.15)
    nothing = score_voxels(Voxels.of(np.zeros((1, 1, 1))), truth, SIZE, "px")
    assert (nothing["dice"], nothing["volume_error_px3"]) == (0, -600) and np.isnan(nothing["hausdorff_px"])


@given(st.integers(0, 1000))
def test_distances_agree_with_a_distance_transform(seed):
    masks = gaussian_filter(np.random.default_rng(seed).normal(size=(2, 8, 14, 14)), (0, 1, 2, 2)) > 0.02
    borders = [mask & ~binary_erosion(mask) for mask in masks]
    distances = np.concatenate([distance_transform_edt(~a, SIZE)[b] for a, b in (borders, borders[::-1])])
    scores = score_voxels(*map(Voxels.of, masks), SIZE, "mm")
    assert scores["dice"] == pytest.approx(2 * masks.all(axis=0).sum() / masks.sum())
    assert scores["mean_surface_distance_mm"] == pytest.approx(distances.mean())
    assert scores["surface_distance_95_mm"] == pytest.approx(np.percentile(distances, 95))
