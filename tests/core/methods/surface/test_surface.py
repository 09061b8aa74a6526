from dataclasses import replace

import numpy as np
import pytest

import napari_asm as asm
from napari_asm.core.imaging.direction import reorientation
from napari_asm.core.ingest.surface_correspondence import correspond_surfaces
from napari_asm.core.methods.surface.recovery import Recovery
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.core.volume_phantoms import SIZE, VOXEL_SIZE, organs
from tests.support.surface_drags import true_borders, worst_drag

PHANTOMS = [organs(np.random.default_rng(seed)) for seed in range(4)]
NEW = PHANTOMS[-1]


def dices(labels, truth):
    return [2 * ((labels == k) & (truth == k)).sum() / ((labels == k).sum() + (truth == k).sum()) for k in (1, 2)]


def millimetres(shape, other):
    return np.linalg.norm((shape - other) * VOXEL_SIZE, axis=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    volumes, labels = zip(*((one.volume, one.labels) for one in PHANTOMS[:3]), strict=True)
    path = tmp_path_factory.mktemp("surface") / "model.asm"
    asm.save_model(asm.train(volumes, labels, pixel_sizes=VOXEL_SIZE, effort=0.15), path)
    return asm.load_model(path)


@pytest.fixture(scope="module")
def fit(model):
    return model.fit(NEW.volume, VOXEL_SIZE)


def test_two_touching_organs_are_found_and_the_border_stage_improves_them(model, fit):
    assert min(dices(fit.labels(), NEW.labels)) > 0.97
    assert (fit.status, fit.reasons) == ("ok", ())
    regressed = [step.shape for step in model.search(NEW.volume, VOXEL_SIZE) if step.stage == "Regression"][-1]
    before = model.resume(NEW.volume, regressed, VOXEL_SIZE)
    assert np.allclose(before.landmarks, regressed)
    assert 1 - np.mean(dices(fit.labels(), NEW.labels)) < 0.5 * (1 - np.mean(dices(before.labels(), NEW.labels)))
    assert model.used_shape_model.n_modes == 10


@pytest.mark.parametrize("direction", ["IAR", "LSA", "PRI"])
def test_storage_order_and_intensity_scale_change_nothing(model, fit, direction):
    turn = reorientation("SPL", direction)
    stored = np.ascontiguousarray(turn.of_pixels(NEW.volume) * 1e-4 - 3)
    other = model.fit(stored, turn.of_sizes(VOXEL_SIZE), direction=direction)
    assert (other.labels() != turn.of_pixels(fit.labels())).sum() <= 2


def test_other_voxels_a_wider_volume_and_missing_values_give_the_same_organs(model):
    fine = organs(np.random.default_rng(3), (60, 96, 96), (1.5, 1.0, 1.0))
    volume = np.pad(fine.volume.astype(float), ((0, 50), (70, 0), (10, 10)), constant_values=np.nan)
    labels = model.fit(volume, fine.voxel_size).labels()[:60, 70:, 10:-10]
    assert min(dices(labels, fine.labels)) > 0.95


def test_a_click_or_a_box_chooses_between_two_objects(model):
    both = np.concatenate([NEW.volume, PHANTOMS[0].volume], axis=2)
    for shift, truth in (0, NEW.labels), (SIZE[2], PHANTOMS[0].labels):
        inside = np.argwhere(truth) + np.array([0, 0, shift])
        for start in asm.Click(tuple(inside[len(inside) // 3])), asm.Box(tuple(inside.min(0)), tuple(inside.max(0))):
            labels = model.fit(both, VOXEL_SIZE, start=start).labels()[..., shift : shift + SIZE[2]]
            assert min(dices(labels, truth)) > 0.95


def test_a_cut_organ_is_outlined_up_to_the_cut_and_the_fit_says_so(model):
    end = int(np.percentile(np.argwhere(NEW.labels == 1)[:, 0], 80))
    cut = model.fit(NEW.volume[:end], VOXEL_SIZE)
    assert min(dices(cut.labels(), NEW.labels[:end])) > 0.93
    assert cut.landmarks[:, 0].max() <= end - 0.5 + 1e-6
    assert any("label_1 leaves the volume" in reason for reason in cut.reasons)


def test_other_things_and_a_missing_organ_are_for_review(model):
    rng = np.random.default_rng(0)
    for volume in rng.normal(size=SIZE), np.zeros(SIZE), NEW.volume[:2, :3, :4], rng.normal(size=SIZE).cumsum(axis=1):
        assert model.fit(volume, VOXEL_SIZE).status == "review"
    for wrong_unit in 1e-3, 1e3:
        assert model.fit(NEW.volume, np.multiply(VOXEL_SIZE, wrong_unit)).status == "review"
    lobeless = model.fit(np.where(NEW.labels == 2, rng.normal(60, 7, SIZE), NEW.volume), VOXEL_SIZE)
    assert any("label_2" in reason for reason in lobeless.reasons)


def test_errors_are_largest_where_the_surface_is_off_and_drags_mend_it(model, fit):
    tip = fit.landmarks[fit.landmarks[:, 2].argmin()]
    push = 5 * np.exp(-0.5 * (millimetres(fit.landmarks, tip) / 8) ** 2)
    wrong = model.resume(NEW.volume, fit.landmarks - np.outer(push, (0, 0, 1)), VOXEL_SIZE)
    assert np.corrcoef(wrong.errors, push)[0, 1] > 0.7
    pin = worst_drag(wrong, true_borders(NEW.labels), VOXEL_SIZE)
    mended = model.refit(wrong, [pin])
    assert millimetres(mended.landmarks, pin.position).min() < 1e-6
    assert 1 - dices(mended.labels(), NEW.labels)[0] < 0.5 * (1 - dices(wrong.labels(), NEW.labels)[0])
    assert np.array_equal(model.refit(mended, mended.pins).landmarks.round(6), mended.landmarks.round(6))


def test_a_drag_moves_the_place_grabbed_and_earlier_pins_hold(model, fit):
    held, other = fit.landmarks[[10, 200]]
    first = asm.Pin(tuple(other + np.array([0, 1, 0])), 200)
    pinned = model.refit(fit, [first])
    dragged = model.refit(pinned, [first, asm.Pin(tuple(held + 3), grabbed=tuple(pinned.landmarks[10]))])
    assert dragged.landmarks[[10, 200]] == pytest.approx(np.array([held + 3, first.position]))
    assert dragged.status == "ok"
    assert model.refit(fit, [asm.Pin((500, 500, 500))]).reasons == ("a pin lies outside the volume",)
    lobe = fit.template.slices[1]
    assert dragged.landmarks[lobe] == pytest.approx(fit.landmarks[lobe])


def test_loose_points_are_found_at_any_angle():
    turned = [organs(np.random.default_rng(seed), (48, 48, 48), (2.0,) * 3, any_rotation=True) for seed in range(6)]
    volumes, points = zip(*((one.volume, one.points) for one in turned[:4]), strict=True)
    model = asm.train(volumes, points, pixel_sizes=2.0, effort=0.5)
    for one in turned[4:]:
        fit = model.fit(one.volume, 2.0)
        assert np.linalg.norm(fit.landmarks - one.points, axis=1).mean() < 0.7
        assert fit.status == "ok"


def test_one_point_is_learned_from_one_example():
    model = asm.train([PHANTOMS[0].volume], [PHANTOMS[0].points[2:3]], pixel_sizes=VOXEL_SIZE, effort=0.5)
    assert millimetres(model.fit(NEW.volume, VOXEL_SIZE).landmarks, NEW.points[2:3]).max() < 2


def test_channels_are_mixed_and_a_time_series_is_refused(model, fit):
    two = np.stack([NEW.volume, np.zeros(SIZE)], axis=-1)
    assert (model.fit(two, VOXEL_SIZE).labels() != fit.labels()).sum() <= 2
    with pytest.raises(asm.InputError, match=r"\(z, y, x\) volume"):
        model.fit(np.stack([NEW.volume] * 3), VOXEL_SIZE)


def test_a_lost_organ_is_found_again_from_the_other(model, fit):
    recovery, shape = next(stage for stage in model.stages if isinstance(stage, Recovery)), fit.state.shape.copy()
    shape[fit.template.slices[1]] += (25, -25, 0)
    *_, state = recovery.run(replace(fit.state, shape=shape, errors=None))
    assert min(dices(replace(fit, landmarks=state.shape / VOXEL_SIZE).labels(), NEW.labels)) > 0.95


def test_points_and_surfaces_share_a_model_though_examples_lack_some():
    masks = [{"bean": Voxels.of(one.labels == 1), "lobe": Voxels.of(one.labels == 2)} for one in PHANTOMS[:2]]
    del masks[1]["lobe"]
    beads = asm.Template((asm.Part("beads", "points", 5),), 3)
    template, shapes = correspond_surfaces(masks, [VOXEL_SIZE] * 2, [None] * 2, beads)
    shapes[0][1:5], shapes[1][:5] = PHANTOMS[0].points[1:], PHANTOMS[1].points
    model = asm.train(
        [one.volume for one in PHANTOMS[:2]], shapes, template=template, pixel_sizes=VOXEL_SIZE, effort=0.1
    )
    fit = model.fit(NEW.volume, VOXEL_SIZE)
    assert millimetres(fit.landmarks[:5], NEW.points).max() < 1.5
    assert min(dices(fit.labels().astype(int) - 1, NEW.labels)) > 0.95
