import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import map_coordinates

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.volume_grid import Grid
from napari_asm.core.methods.surface.descriptors import pool_cells
from napari_asm.core.shapes.meshes import mesh_area, mesh_of, mesh_volume, section, vertex_normals
from napari_asm.core.shapes.sections import surface_through
from napari_asm.core.shapes.voxels import Voxels, label_volume, voxelise

SIZE = (24, 40, 40)
PLACES = np.moveaxis(np.indices(SIZE), 0, -1)


def box(low, high):
    mesh = trimesh.creation.box(bounds=np.array([low, high], float))
    return np.array(mesh.vertices), np.array(mesh.faces)


def ellipse(axis, position, centre, radii):
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)[:, None]
    return np.insert(centre + np.hstack([np.cos(angles), np.sin(angles)]) * radii, axis, position, axis=1)


def dice(voxels, truth):
    return 2 * (voxels.dense(SIZE) & truth).sum() / (voxels.count + truth.sum())


@pytest.mark.parametrize("winding", [1, -1])
def test_a_box_has_its_volume_area_normals_sections_and_voxels(winding):
    vertices, faces = box((1.5, 2.5, -4), (3.5, 5.5, 3.5))
    faces = faces[:, ::winding]
    assert (mesh_volume(vertices, faces), mesh_area(vertices, faces)) == pytest.approx((45, 87))
    assert (vertex_normals(vertices, faces) * (vertices - vertices.mean(axis=0)) > 0).all()
    (contour,) = section(vertices, faces, 1, 3)
    assert (contour[:, 1] == 3).all()
    assert np.linalg.norm(contour - np.roll(contour, 1, axis=0), axis=1).sum() == pytest.approx(19)
    assert section(vertices, faces, 0, 4) == []
    assert voxelise(vertices, faces, SIZE) == Voxels((2, 3, 0), np.ones((2, 3, 4)))
    assert voxelise(vertices + 100, faces, SIZE).count == voxelise(vertices * np.nan, faces, SIZE).count == 0


@settings(max_examples=40, deadline=None, derandomize=True)
@given(arrays(bool, st.tuples(*[st.integers(1, 5)] * 3)).filter(np.any))
def test_any_mask_comes_back_from_its_mesh(mask):
    voxels = Voxels.of(mask, (1, 0, 2))
    assert voxelise(*mesh_of(voxels), SIZE) == voxels
    assert np.array_equal(voxels.dense(mask.shape, (1, 0, 2)), mask)


def test_overlapping_meshes_meet_half_way_and_an_inner_one_keeps_its_voxels():
    left, right = box((0.5, 0.5, 0.5), (9.5, 9.5, 12.5)), box((0.5, 0.5, 8.5), (9.5, 9.5, 20.5))
    labels = label_volume([box((2.5,) * 3, (5.5,) * 3), left, None, right], SIZE)
    assert labels[4, 4, :22].tolist() == [0, 2, 2, 1, 1, 1] + [2] * 5 + [4] * 10 + [0]


def test_a_surface_through_a_few_sections_is_the_ellipsoid_that_they_cut():
    centre, radii = np.array([12, 20, 20]), np.array([9.5, 15, 11])
    truth = (((PLACES - centre) / radii) ** 2).sum(axis=-1) < 1
    parallel = [ellipse(0, z, centre[1:], radii[1:] * np.sqrt(1 - ((z - 12) / 9.5) ** 2)) for z in (5, 10, 14, 19)]
    crossed = [ellipse(axis, centre[axis], np.delete(centre, axis), np.delete(radii, axis)) for axis in range(3)]
    assert dice(surface_through(parallel, (2, 1, 1), SIZE), truth) > 0.95
    assert dice(surface_through(crossed, (2, 1, 1), SIZE), truth) > 0.95
    assert dice(surface_through([*crossed, *crossed], (2e-6, 1e-6, 1e-6), SIZE), truth) > 0.95


def test_sections_may_be_alone_nested_or_unfinished_but_not_askew():
    outer, inner = ellipse(0, 12, (20, 20), (15, 15)), ellipse(0, 12, (20, 20), (6, 6))
    ring = surface_through([outer, inner], None, SIZE).dense(SIZE)
    assert ring[12, 20, [2, 9, 20, 31, 38]].tolist() == [False, True, False, True, False]
    assert not ring[[0, -1]].any()
    assert surface_through([outer[:2]], None, SIZE).count == 0
    with pytest.raises(InputError, match="one slice"):
        surface_through([outer + outer[:, [1]] * (1, 0, 0)], None, SIZE)


def test_samples_are_those_of_scipy_and_means_keep_their_place():
    rng = np.random.default_rng(0)
    grid = Grid(rng.random((5, 6, 7), np.float32), np.array([1.0, -2, 3]), np.array([2, 1, 0.5]))
    points = rng.uniform(-4, 12, (200, 3))
    expected = map_coordinates(grid.values, ((points - grid.origin) / grid.step).T, order=1, mode="nearest")
    assert grid.at(points) == pytest.approx(expected, abs=1e-5)
    ramp = Grid(np.asfortranarray(PLACES @ [3, 2, 1]), np.zeros(3), np.ones(3))
    assert ramp.reduced(4).at(np.array([[9.0, 17, 22]])) == pytest.approx(83)


def test_cells_hold_the_rises_falls_and_sums_of_their_cubes():
    cube = np.random.default_rng(0).random((7, 7, 7), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(cube, (2, 2, 2))
    slopes = np.stack([np.diff(windows, axis=axis).sum(axis=(3, 4, 5)) for axis in (3, 4, 5)])
    channels = np.concatenate([2 * slopes.clip(0), 2 * (-slopes).clip(0), windows.sum(axis=(3, 4, 5))[None]])
    expected = channels.reshape(7, 3, 2, 3, 2, 3, 2).sum(axis=(2, 4, 6)).reshape(7, 27)
    assert pool_cells(cube.reshape(1, -1))[0] == pytest.approx(expected, abs=1e-4)
