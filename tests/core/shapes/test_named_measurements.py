from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from skimage.measure import regionprops

from napari_asm import InputError, Part, Pose, Template, measure
from napari_asm.core.imaging.direction import reorientation
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.measurements import measurement_lines
from napari_asm.core.shapes.named_measurement import Measurement, site_at

BOX = Part.from_counts("box", "closed", "abcd", [1, 1, 1, 1])
DOTS = Part("dots", "points", 2, names=("p", "q"))
PLAIN = Template((BOX, DOTS))
SHAPE = np.array([[0, 0], [0, 4], [0, 8], [3, 8], [6, 8], [6, 4], [6, 0], [3, 0], [1, 10], [1, 12]], float)
TEMPLATE = replace(
    PLAIN,
    measurements=(
        Measurement("diagonal", "distance", (PLAIN.site("a"), PLAIN.site("c"))),
        Measurement("reach", "distance", (site_at(BOX, 0.5), PLAIN.site("p"))),
        Measurement("corner", "angle", (PLAIN.site("b"), PLAIN.site("a"), PLAIN.site("c"))),
        Measurement("across", "width", parts=("box", "dots")),
        Measurement("drop", "height", sites=(PLAIN.site("q"), PLAIN.site("d"))),
        Measurement("long", "major axis", parts=("box",)),
        Measurement("short", "minor axis", parts=("box",)),
        Measurement("aspect", "ratio", of=("short", "long")),
        Measurement("fill", "ratio", of=("box_area", "across")),
    ),
)
EXPECTED = {
    "diagonal_px": 10,
    "reach_px": np.hypot(1, 8),
    "corner_deg": np.degrees(np.arctan(6 / 8)),
    "across_px": 12,
    "drop_px": 5,
    "long_px": 16 / np.sqrt(3),
    "short_px": 12 / np.sqrt(3),
    "aspect_ratio": 0.75,
    "fill_px2/px": 4,
}
CORNERS = np.array(list(product((0.0, 1.0), repeat=3)))


def cube(name):
    """The unit cube, with its faces wound one way."""
    faces = ConvexHull(CORNERS).simplices
    inward = np.linalg.det((CORNERS - 0.5)[faces]) < 0
    return Part(name, "surface", 8, faces=np.where(inward[:, None], faces[:, ::-1], faces))


def named(template, shape):
    return {name: value for name, value in measure(template, shape).items() if name in EXPECTED}


def test_each_kind_has_the_value_worked_out_by_hand():
    assert named(TEMPLATE, SHAPE) == pytest.approx(EXPECTED)


def test_a_missing_landmark_spoils_only_what_needs_it():
    shape = np.where(np.arange(10)[:, None] == 9, np.nan, SHAPE)
    assert [name for name, value in named(TEMPLATE, shape).items() if np.isnan(value)] == [
        "across_px",
        "drop_px",
        "fill_px2/px",
    ]
    assert "across" not in measurement_lines(TEMPLATE, shape)
    assert np.isnan(list(named(TEMPLATE, SHAPE * np.nan).values())).all()


def test_the_axes_are_scikit_images():
    turn = np.linspace(0, 2 * np.pi, 30, endpoint=False)
    blob = Pose((150, 150), 1, 25).apply(
        (90 + 30 * np.cos(2 * turn) + 15 * np.sin(turn))[:, None] * np.c_[np.sin(turn), np.cos(turn)]
    )
    template = Template((Part("box", "closed", 30),), measurements=TEMPLATE.measurements[5:7])
    region = regionprops(label_image(template, blob, (300, 300)))[0]
    assert list(named(template, blob).values()) == pytest.approx(
        [region.axis_major_length, region.axis_minor_length], rel=0.002
    )


def test_a_line_is_drawn_in_pixels_and_is_as_long_as_its_value():
    values, lines = measure(TEMPLATE, SHAPE, (2, 0.5), "mm", "LP"), measurement_lines(TEMPLATE, SHAPE, (2, 0.5), "LP")
    assert np.allclose(lines["diagonal"], SHAPE[[0, 4]]) and "aspect" not in lines
    for name in ("reach", "across", "drop", "long", "short"):
        assert np.linalg.norm(np.diff(lines[name], axis=0) * (2, 0.5)) == pytest.approx(values[f"{name}_mm"])


@pytest.mark.parametrize("direction", ["PR", "AL", "AR", "LP", "RP", "LA", "RA"])
def test_a_plane_measures_the_same_in_any_storage_direction(direction):
    turn = reorientation("PL", direction)
    found = measure(TEMPLATE, SHAPE @ turn.linear + 50, turn.of_sizes((2, 0.5)), "mm", direction)
    assert found == pytest.approx(measure(TEMPLATE, SHAPE, (2, 0.5), "mm"))


@given(
    st.sampled_from(["".join(p) for own in product("SI", "PA", "LR") for p in permutations(own)]),
    st.sampled_from([("mm", 1), ("um", 1e3), ("cm", 0.1)]),
)
def test_a_surface_measures_the_same_in_any_direction_and_unit(direction, unit):
    kinds = ("height", "depth", "width", "major axis")
    template = Template((cube("block"),), 3, tuple(Measurement(kind, kind, parts=("block",)) for kind in kinds))
    (name, scale), turn = unit, reorientation("SPL", direction)
    found = measure(template, 10 * CORNERS @ turn.linear, turn.of_sizes((4 * scale, 2 * scale, scale)), name, direction)
    assert (found["block_volume_ml"], found[f"block_surface_area_{name}2"] / scale**2) == pytest.approx((8, 2800))
    assert [found[f"{kind}_{name}"] / scale for kind in kinds] == pytest.approx([40, 20, 10, 80 * np.sqrt(5 / 12)])


def test_a_label_volume_has_each_surface_and_point():
    template = Template((cube("a"), cube("b"), Part("dot", "points", 1)), 3)
    labels = label_image(
        template, np.vstack([4 * CORNERS + 0.5, 4 * CORNERS + (0.5, 0.5, 4.5), [9, 9, 9]]), (10, 10, 10)
    )
    assert np.bincount(labels.ravel())[1:].tolist() == [64, 64, 1]


def test_measurements_follow_new_names_and_a_new_order():
    renamed = TEMPLATE.with_parts([replace(BOX, name="lid", names=tuple("axcd")), DOTS])
    assert named(renamed, SHAPE) == pytest.approx(EXPECTED)
    assert named(renamed.with_parts(renamed.parts[::-1]), np.roll(SHAPE, 2, axis=0)) == pytest.approx(EXPECTED)
    assert measure(TEMPLATE.with_measurement(replace(TEMPLATE.measurements[5], name="L"), "long"), SHAPE)[
        "aspect_ratio"
    ] == pytest.approx(0.75)


@given(st.lists(st.integers(0, 9), min_size=4, max_size=4))
def test_measurements_stay_in_place_at_any_count_of_landmarks(between):
    recounted = TEMPLATE.with_parts([Part.from_counts("box", "closed", "abcd", between), DOTS])
    assert named(recounted, Annotation.from_shape(TEMPLATE, SHAPE).shape(recounted)) == pytest.approx(EXPECTED)


def test_a_place_outlasts_the_fixed_landmark_that_it_was_counted_from():
    fewer = TEMPLATE.with_parts([Part.from_counts("box", "closed", "bcd", [1, 1, 3]), DOTS])
    assert named(fewer, np.vstack([np.roll(SHAPE[:8], -2, axis=0), SHAPE[8:]])) == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: TEMPLATE.with_parts([BOX]), "'reach' uses the part 'dots'"),
        (lambda: TEMPLATE.with_parts([BOX, Part("dots", "points", 1, names=("q",))]), "'reach' uses a place"),
        (lambda: TEMPLATE.without_measurement("long"), "'aspect' needs 'long'"),
        (lambda: TEMPLATE.with_measurement(Measurement("box_area", "width", parts=("box",))), "already"),
        (lambda: TEMPLATE.with_measurement(Measurement("x", "major axis", parts=("dots",))), "closed contour"),
        (lambda: Measurement("x", "angle", (PLAIN.site(0),)), "three places"),
        (lambda: Template((cube("a"),)), "cannot be in a 2-D"),
        (lambda: measure(TEMPLATE, SHAPE[:8]), "8 landmarks, but the template has 10"),
    ],
)
def test_what_cannot_be_measured_is_refused(edit, message):
    with pytest.raises(InputError, match=message):
        edit()


def test_a_pixel_size_may_be_a_number_or_an_array():
    assert measure(PLAIN, SHAPE.tolist(), np.array([2, 2]), "mm") == measure(PLAIN, SHAPE, 2, "mm")


def test_compatibility_ignores_measurements_and_same_parts_ignores_counts():
    recounted = Template((Part.from_counts("box", "closed", "abcd", [2, 2, 2, 2]), DOTS))
    assert TEMPLATE == PLAIN and TEMPLATE.same_landmarks(PLAIN)
    assert PLAIN.same_parts(recounted) and not PLAIN.same_landmarks(recounted)
    assert not Template((DOTS,)).same_parts(Template((DOTS,), 3))


@pytest.mark.parametrize("fixed", [(), (0,)])
def test_a_contour_keeps_its_start_and_direction_at_a_new_count(fixed):
    old, new = (Template((Part("box", "closed", count, fixed),)) for count in (4, 14))
    resampled = Annotation.from_shape(old, SHAPE[[0, 6, 4, 2]]).shape(new)
    assert np.allclose(resampled[:2], [(0, 0), (2, 0)])
