import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.surface_correspondence import correspond_surfaces
from napari_asm.core.shapes.meshes import mesh_volume
from napari_asm.core.shapes.voxels import Voxels, voxelise
from napari_asm.core.volume_phantoms import ORGANS, SIZE, VOXEL_SIZE, organs

LABELS = organs(np.random.default_rng(0)).labels


def masks(labels):
    return {name: Voxels.of(labels == label) for label, name in enumerate(ORGANS, 1)}


@pytest.fixture(scope="module")
def first():
    template, (shape,) = correspond_surfaces([masks(LABELS)], [VOXEL_SIZE], ["SPL"])
    return template, shape


def matched(first, parts, voxel_size=VOXEL_SIZE, direction="SPL", size=SIZE):
    known = [(first[1], VOXEL_SIZE, "SPL")]
    template, (shape,) = correspond_surfaces([parts], [voxel_size], [direction], first[0], known, [size])
    assert template == first[0]
    return shape


def millimetres(shape, other):
    return np.linalg.norm((shape - other) * VOXEL_SIZE, axis=1).mean()


def test_the_meshes_of_another_case_hold_its_masks(first):
    other = masks(organs(np.random.default_rng(1)).labels)
    shape = matched(first, other)
    for part, span in first[0].regions:
        own, truth = voxelise(shape[span], part.triangles, SIZE).dense(SIZE), other[part.name].dense(SIZE)
        assert 2 * (own & truth).sum() / (own.sum() + truth.sum()) > 0.98
        assert mesh_volume(shape[span], part.triangles) == pytest.approx(truth.sum(), rel=0.005)


def test_the_storage_order_changes_no_vertex(first):
    stored = LABELS.transpose(2, 0, 1)[::-1]
    shape = matched(first, masks(stored), (1.5, 3.0, 1.5), "RSP", stored.shape)
    restored = np.column_stack([shape[:, 1], shape[:, 2], SIZE[2] - 1 - shape[:, 0]])
    assert millimetres(restored, matched(first, masks(LABELS))) < 0.01


def test_a_cut_organ_is_matched_as_a_piece_of_the_whole(first):
    end = int(np.percentile(np.argwhere(LABELS == 1)[:, 0], 75))
    shape = matched(first, masks(LABELS[:end]), size=(end, *SIZE[1:]))
    seen = first[1][:, 0] < end - 2
    assert shape[:, 0].max() <= end - 0.5 + 1e-6
    assert millimetres(shape[seen], first[1][seen]) < 1.5


def test_a_missing_part_is_missing_and_nothing_is_refused(first):
    shape = matched(first, {"lobe": masks(LABELS)["lobe"]})
    assert [np.isnan(shape[span]).mean() for span in first[0].slices] == [1, 0]
    with pytest.raises(InputError, match="empty"):
        correspond_surfaces([masks(LABELS * 0)], [None], [None])


def test_masks_at_any_angle_correspond():
    rotations = Rotation.random(4, rng=np.random.default_rng(0)).as_matrix()
    places, cases = np.moveaxis(np.indices((44,) * 3), 0, -1) - 22, []
    for rotation in rotations:
        z, y, x = np.moveaxis(places @ rotation.T, -1, 0)
        horn = (z / 18) ** 2 + ((y - 0.025 * z**2) / (8 + 0.2 * z)) ** 2 + (x / 5) ** 2 < 1
        cases.append({"horn": Voxels.of(horn | ((z - 6) ** 2 + y**2 + (x - 6) ** 2 < 20))})
    shapes = correspond_surfaces(cases, [None] * 4, [None] * 4)[1]
    upright = (np.array(shapes) - 22) @ rotations.swapaxes(1, 2)
    assert np.linalg.norm(upright - upright[0], axis=2).mean(axis=1).max() < 1.5
