"""The papers' own stages, end to end, on ellipses whose true outline is known."""

import io
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
import pytest

from napari_asm import InputError, Part, Pin, Pose, Template
from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.core.methods import METHODS, Settings, make_settings
from napari_asm.core.methods.classic.optimal_features.features import FeatureBank
from napari_asm.core.methods.classic.search import mode_schedule
from napari_asm.core.progress import silent
from napari_asm.core.search.model import Model
from napari_asm.core.search.training_set import Example, TrainingSet
from napari_asm.io.model.file import model_bytes, read_model
from napari_asm.workflows.train import array_training_set

BOTH = pytest.mark.parametrize("method", ["profiles", "optimal-features"])
TURN = np.linspace(0, 2 * np.pi, 16, endpoint=False)
RING = Template((Part("ring", "closed", 16),))


def ellipse(seed, centre=(64, 64), radii=(26, 36)):
    rng = np.random.default_rng(seed)
    centre, radii = centre + rng.uniform(-6, 6, 2), radii + rng.uniform(-4, 4, 2)
    depth = 1 - np.linalg.norm((np.indices((128, 128)).transpose(1, 2, 0) - centre) / radii, axis=-1)
    image = np.tanh(25 * depth) + rng.normal(0, 0.05, depth.shape)
    return image.astype(np.float32), centre + radii * np.column_stack([np.sin(TURN), np.cos(TURN)])


def resized(case, factor):
    return cv2.resize(case[0], None, fx=factor, fy=factor), (case[1] + 0.5) * factor - 0.5


CASES, (IMAGE, TRUTH) = [ellipse(seed) for seed in range(14)], ellipse(100)


def train_on(data, method, **values):
    settings = make_settings(method, {"n_levels": 3, **values})
    return Model(data.template, *METHODS[method].trainer(data, settings, silent), method, {}, len(data))


def train(method, cases=CASES, template=RING, **values):
    return train_on(array_training_set(*zip(*cases, strict=True), template), method, **values)


def error(shape, truth=TRUTH):
    """The mean distance to the ellipse through the true landmarks, near enough."""
    centre, radii = truth.mean(axis=0), np.ptp(truth, axis=0) / 2
    return np.abs(np.linalg.norm((shape - centre) / radii, axis=1) - 1).mean() * radii.mean()


@pytest.fixture(scope="module", params=["profiles", "optimal-features"])
def model(request):
    return train(request.param)


def test_defaults_are_table_1_and_given_values_override_the_preset():
    s = make_settings("optimal-features", {})
    assert (s.max_deviations, s.profile_half_length, s.n_levels, s.grid_size, s.max_features) == (2, 2, 4, 5, 10)
    assert (s.n_neighbours, s.search_half_length, s.n_iterations, s.variance_to_explain) == (5, 4, 10, 0.98)
    assert make_settings("profiles", {"align": "false"}).variance_to_explain == 0.995
    s = make_settings("profiles", {"preset": "behiels", "max_deviations": 2})
    assert (s.profile, s.variance_to_explain, s.weighted_alignment) == ("normalised-intensity", 0.9, True)
    assert (s.search, s.max_deviations) == ("min-cost-path", 2)
    assert (s.n_levels, 2 * s.search_half_length, s.until_converged) == (1, 20, True)
    assert s.profile_modes < 2 * s.profile_half_length + 1
    assert make_settings("optimal-features", {"preset": "behiels", "scales": "1, 2"}).scales == (1, 2)
    with pytest.raises(InputError, match=r"grid_size.*odd"):
        make_settings("optimal-features", {"grid_size": 4})
    with pytest.raises(InputError, match=r"scales.*with a point"):
        make_settings("optimal-features", {"scales": "1,5 3"})


def test_the_search_goes_coarse_to_fine_and_finds_the_outline(model):
    steps = list(model.search(IMAGE))
    assert [(name, len(list(run))) for name, run in groupby(step.stage for step in steps)] == [
        ("Start", 1), ("Level 3", 10), ("Level 2", 10), ("Level 1", 10)
    ]  # fmt: skip
    assert error(steps[0].shape) > 2 and error(steps[-1].shape) < 0.5
    assert (steps[1].blur, steps[-1].blur) == (2, 0)
    assert np.allclose(np.linalg.norm(np.diff(steps[1].lines, axis=1), axis=-1), 2 * 4 * 4)
    assert np.linalg.norm(steps[1].targets - steps[0].shape, axis=1).max() <= 16 + 1e-9


@pytest.mark.parametrize(
    ("method", "values"),
    [
        *(
            ("profiles", {"profile": kind})
            for kind in ("intensity", "normalised-intensity", "gradient", "strongest-edge")
        ),
        ("profiles", {"profile_modes": 2, "profile_half_length": 4, "search_half_length": 6}),
        ("profiles", {"preset": "behiels", "grow_modes": True, "until_converged": True}),
        ("profiles", {"align": False, "bound": "ellipsoid", "max_deviations": 4, "weighted_fit": True}),
        ("profiles", {"tangent": True, "bound": "soft", "along_normals": True, "weighted_fit": True}),
        ("optimal-features", {"search": "min-cost-path", "alpha": 0.3, "align": False}),
        ("optimal-features", {"cost": "modelled", "scales": (1, 3), "derivative_order": 1, "grid_size": 3}),
        ("optimal-features", {"n_neighbours": 1, "max_features": 2, "max_cases": 6, "search_half_length": 7}),
    ],
)
def test_each_variant_finds_the_outline_and_survives_saving(method, values):
    model = train(method, **values)
    landmarks = model.fit(IMAGE).landmarks
    assert error(landmarks) < 0.8
    assert np.array_equal(read_model(io.BytesIO(model_bytes(model)), "model").fit(IMAGE).landmarks, landmarks)


OPTIONS = {
    "preset": "behiels",
    "align": False,
    "weighted_alignment": True,
    "tangent": True,
    "explained_variance": 0.3,
    "n_modes": 0,
    "max_deviations": 0.2,
    "bound": "ellipsoid",
    "weighted_fit": True,
    "along_normals": True,
    "profile_half_length": 3,
    "n_levels": 1,
    "reduction": 2,
    "search": "independent",
    "alpha": 50,
    "search_half_length": 1,
    "n_iterations": 1,
    "until_converged": True,
    "grow_modes": True,
    "profile": "gradient",
    "profile_modes": 1,
    "scales": (2,),
    "derivative_order": 0,
    "grid_size": 5,
    "max_features": 1,
    "n_neighbours": 1,
    "cost": "modelled",
    "max_cases": 2,
}


@BOTH
def test_each_option_changes_the_fit(method):
    """On a noisy image, with uneven training shapes, and bounds tight enough to bind."""
    rng = np.random.default_rng(0)
    cases = [(image + rng.normal(0, 0.7, image.shape), shape + rng.normal(0, 1, (16, 2))) for image, shape in CASES[:7]]
    data, image = array_training_set(*zip(*cases[1:], strict=True), RING), prepare(cases[0][0])
    base = {"n_levels": 2, "search": "min-cost-path", "max_deviations": 0.5}
    base |= {} if method == "profiles" else {"scales": (1, 2), "grid_size": 3}
    usual = train_on(data, method, **base).fit(image).landmarks
    for name in METHODS[method].settings.model_fields.keys() - Settings.model_fields.keys():
        changed = train_on(data, method, **base | {name: OPTIONS[name]}).fit(image).landmarks
        assert np.abs(changed - usual).max() > 1e-4, name


def test_convergence_ends_early_and_modes_grow_from_none():
    assert len(list(train("profiles", until_converged=True).search(IMAGE))) < 20
    assert (mode_schedule(0), mode_schedule(4), mode_schedule(11)) == ([0], [0, 1, 2, 4], [0, 1, 2, 4, 8, 11])
    start, first, *_ = train("profiles", grow_modes=True).search(IMAGE)
    assert np.allclose(np.divide(*np.ptp(first.shape, axis=0)), np.divide(*np.ptp(start.shape, axis=0)), rtol=0.01)


def test_the_path_passes_by_a_distractor_that_catches_an_independent_landmark():
    image = IMAGE.copy()
    row, col = np.round(TRUTH[0]).astype(int)
    image[row - 2 : row + 3, col + 4 : col + 9] = 3
    moves = {}
    for search in ("independent", "min-cost-path"):
        model = train("profiles", profile="strongest-edge", n_levels=1, search=search, alpha=0.3)
        moves[search] = np.linalg.norm(list(model.search(image, start=TRUTH))[1].targets[0] - TRUTH[0])
    assert moves["min-cost-path"] < 1.5 < 2.5 < moves["independent"]


def test_the_modelled_profile_learns_the_far_border_of_a_thin_object():
    model = train("optimal-features", [ellipse(seed, radii=(6, 40)) for seed in range(14)], cost="modelled")
    profile = model.stages[1].learned(RING, 4)[0].profile
    assert profile[0] < 0.2 and profile[3] > 0.6 and profile[4] < profile[3]


@pytest.mark.parametrize("factor", [0.75, 5])
def test_an_image_of_another_size_is_searched_at_the_training_scale(model, factor):
    image, truth = resized((IMAGE, TRUTH), factor)
    assert error(model.fit(image).landmarks, truth) < 0.7 * factor


@BOTH
def test_training_images_may_differ_in_resolution_or_in_field_of_view(method):
    zoomed = [resized(case, 1 + number % 3) for number, case in enumerate(CASES)]
    padded = [(np.pad(image, 40 * (n % 3), "edge"), shape + 40 * (n % 3)) for n, (image, shape) in enumerate(CASES)]
    for cases in (zoomed, padded):
        assert error(train(method, cases, align=False).fit(IMAGE).landmarks) < 1


def test_large_objects_are_reduced_and_starts_stay_in_the_users_pixels():
    model, (image, truth) = train("profiles", [resized(case, 8) for case in CASES[:6]]), resized((IMAGE, TRUTH), 8)
    assert model.stages[0].canvas.shape == (512, 512)
    start = next(model.search(image, start=Pose(tuple(truth.mean(axis=0)))))
    assert np.allclose(np.ptp(start.shape, axis=0), np.ptp(truth, axis=0), rtol=0.2)
    assert error(model.fit(image, start=start.shape).landmarks, truth) < 4


@BOTH
@pytest.mark.parametrize("align", [False, True])
def test_a_start_is_kept_even_far_off_turned_and_enlarged(method, align):
    image, truth = resized((IMAGE, TRUTH), 2)
    image = np.rot90(np.pad(image, ((500, 0), (0, 44)), "edge"))
    truth = np.column_stack([299 - truth[:, 1], truth[:, 0] + 500])
    first, *_, last = train(method, align=align).search(image, start=truth + 6)
    assert np.allclose(first.shape, truth + 6)
    assert error(last.shape, truth) < 1.6


@BOTH
def test_a_contour_may_leave_the_image(method):
    cases = [ellipse(seed, centre=(14, 64)) for seed in range(15)]
    assert cases[0][1].min() < -5
    landmarks = train(method, cases[1:]).fit(cases[0][0]).landmarks
    assert error(landmarks[landmarks[:, 0] > 0], cases[0][1]) < 1


@BOTH
def test_open_contours_and_loose_points(method):
    def with_spot(case):
        spot = case[1].mean(axis=0) + np.random.default_rng(int(case[1].sum())).uniform(-4, 4, 2)
        dip = np.exp(-((np.indices((128, 128)).transpose(1, 2, 0) - spot) ** 2).sum(-1) / 50)
        return case[0] - 2 * dip, np.concatenate([case[1][:13], [spot]])

    template = Template((Part("arc", "open", 13), Part("spot", "points", 1)))
    model = train(method, [with_spot(case) for case in CASES], template, search="min-cost-path", max_deviations=4)
    image, truth = with_spot((IMAGE, TRUTH))
    landmarks = model.fit(image).landmarks
    assert error(landmarks[:13]) < 1 and np.linalg.norm(landmarks[13] - truth[13]) < 1.5
    assert [len(model.stages[-1].learned(template, index)) for index in (0, 13)] == [1, 2]


@BOTH
def test_missing_landmarks_teach_nothing(method):
    cases = [
        (image, np.where(np.arange(16)[:, None] == n % 4, np.nan, shape)) for n, (image, shape) in enumerate(CASES)
    ]
    model = train(method, cases)
    assert error(model.fit(IMAGE).landmarks) < 0.6
    if method == "optimal-features":
        assert model.stages[1].appearance.n_samples[[0, 3, 4]].tolist() == [250, 275, 350]


@pytest.mark.parametrize(
    ("method", "values"), [("profiles", {}), ("optimal-features", {}), ("optimal-features", {"cost": "modelled"})]
)
def test_one_case_is_enough_to_find_a_moved_copy(method, values):
    model = train(method, [(IMAGE, TRUTH)], **values)
    assert error(model.fit(np.roll(IMAGE, (4, -3), (0, 1))).landmarks, np.add(TRUTH, (4, -3))) < 1


def test_on_a_flat_image_nothing_moves(model):
    assert np.allclose(model.fit(np.zeros((128, 128))).landmarks, model.shape_model.placed_mean, atol=1e-3)


def test_a_refit_follows_a_pin_near_it_and_without_one_does_nothing(model):
    fit = model.fit(IMAGE)
    assert np.allclose(model.refit(fit).landmarks, fit.landmarks)
    assert np.allclose(model.resume(IMAGE, TRUTH + 2).landmarks, TRUTH + 2)
    dented = TRUTH - (np.cos(TURN).clip(0) ** 4)[:, None] * (0, 4)
    refitted = model.refit(model.resume(IMAGE, dented), [Pin(tuple(TRUTH[0]))]).landmarks
    assert error(refitted[[1, 15]]) < error(dented[[1, 15]]) / 2
    assert np.allclose(refitted[8], dented[8], atol=0.01)


def test_a_pin_pulls_the_whole_search_and_the_path():
    model, place = train("profiles", search="min-cost-path"), np.add(TRUTH[0], (0, 3))
    *_, last = model.stages[-1].run(replace(model.fit(IMAGE).state, pins=(Pin(tuple(place), 0),)))
    assert np.allclose(last.targets[0], place) and np.linalg.norm(last.shape[0] - place) < 1


def test_folds_compute_each_images_features_once_and_get_the_same_model(monkeypatch):
    calls, compute = [], FeatureBank.compute
    monkeypatch.setattr(FeatureBank, "compute", lambda bank, pixels: calls.append(1) or compute(bank, pixels))
    examples = [Example(str(n), lambda image=image: image, shape) for n, (image, shape) in enumerate(CASES[:6])]
    models = [train_on(TrainingSet(RING, examples[:n] + examples[n + 2 :]), "optimal-features") for n in (0, 2, 4)]
    assert len(calls) == 6
    assert model_bytes(models[-1]) == model_bytes(train("optimal-features", CASES[:4]))


def test_classifiers_that_would_read_out_of_bounds_are_refused():
    classifiers = train("optimal-features", CASES[:2]).stages[1].appearance
    for damage in (
        {"features": classifiers.features + 60},
        {"n_samples": classifiers.n_samples + 1},
        {"n_neighbours": 0},
    ):
        with pytest.raises(ValueError, match="do not agree"):
            replace(classifiers, **damage)
