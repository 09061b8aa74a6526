"""From masks and traces to a template and corresponding landmarks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import binary_fill_holes

from napari_asm.core.arrays import from_complex, to_complex
from napari_asm.core.imaging.direction import reorientation
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.ingest.infer_template import TemplateOptions, infer_template
from napari_asm.core.ingest.placement import crosses_itself
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.ingest.trace_labels import trace_labels
from napari_asm.core.shapes.contours import resample
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.template import Part, Template

BOOT = np.array([(0, 20), (2, 55), (72, 52), (73, 80), (95, 78), (93, 15)], float)
SEEDS = st.integers(0, 2**32 - 1)


def boots(seed, n=6, turn=0.1):
    rng = np.random.default_rng(seed)
    turns = np.exp(1j * rng.uniform(-turn, turn, (n, 1))) * rng.uniform(0.8, 1.3, (n, 1))
    return from_complex(to_complex(BOOT - 50 + rng.normal(0, 1, (n, 6, 2))) * turns) + 100


def redrawn(corners, seed, closed=True):
    """Densely, from anywhere and either way."""
    rng = np.random.default_rng(seed)
    dense = resample(corners, int(rng.integers(300, 600)), closed)
    dense = np.roll(dense, rng.integers(300) * closed, axis=0)[:: rng.choice([1, -1])]
    return Specimen((Trace(dense, "closed" if closed else "open"),))


def assembled(specimens, template=None, known=(), **options):
    template, results = infer_template(
        specimens, TemplateOptions(**options), template, [(shape, None, None) for shape in known]
    )
    return template, np.array([result.annotation.shape(template) for result in results]), results


def assert_same_corners(found, corners, tolerance):
    gaps = np.linalg.norm(found[:, :, None] - corners[:, None], axis=-1).max(axis=0)
    assert gaps.shape[0] == gaps.shape[1] and gaps.min(axis=0).max() < tolerance


@settings(max_examples=12)
@given(seed=SEEDS, turn=st.sampled_from([0.1, np.pi]), closed=st.booleans())
def test_corners_correspond_whatever_the_start_direction_and_angle(seed, turn, closed):
    corners = boots(seed, turn=turn)
    template, shapes, results = assembled([redrawn(one, seed + n, closed) for n, one in enumerate(corners)])
    assert_same_corners(shapes[:, template.is_fixed], corners, 1)
    assert not any(result.doubts for result in results)


def test_masks_keep_their_corners_and_area():
    masks = [fill_polygon(corners, (200, 200)) for corners in boots(0)]
    template, shapes, _ = assembled([trace_labels(mask)[0] for mask in masks])
    assert_same_corners(shapes[:, template.is_fixed], boots(0), 2)
    assert all((fill_polygon(s, m.shape) != m).sum() < 0.04 * m.sum() for s, m in zip(shapes, masks, strict=True))


def test_round_outlines_are_not_turned_by_their_noise():
    angles, rng = np.linspace(0, 2 * np.pi, 200, endpoint=False), np.random.default_rng(0)
    radii = [
        30 + sum(rng.normal(0, 0.6) * np.cos(k * angles + rng.uniform(0, 7)) for k in (2, 3, 4)) for _ in range(12)
    ]
    _, shapes, _ = assembled([redrawn(from_complex(r * np.exp(1j * angles)), n) for n, r in enumerate(radii)])
    assert np.abs(np.angle(-to_complex(shapes[:, 0]))).max() < 0.4


def test_a_mirrored_outline_corresponds_as_its_mirror_image_and_is_doubted():
    corners = boots(1, n=8)
    corners[5] = corners[5] * (1, -1) + (0, 200)
    template, shapes, results = assembled([redrawn(one, n) for n, one in enumerate(corners)])
    assert_same_corners(shapes[:, template.is_fixed], corners, 1)
    assert [bool(result.doubts) for result in results] == [n == 5 for n in range(8)]


@pytest.mark.parametrize("step", [1, -1])
def test_outlines_join_an_existing_part_in_its_direction(step):
    corners = boots(2)[:, ::step]
    halfway = (corners + np.roll(corners, -1, axis=1)) / 2
    known = np.stack([halfway, np.roll(corners, -1, axis=1)], axis=2).reshape(6, 12, 2)
    template = Template((Part("boot", "closed", 12, tuple(range(1, 12, 2))),))
    _, shapes, _ = assembled([redrawn(one, n) for n, one in enumerate(corners)], template, known[:3])
    assert np.abs(shapes - known).max() < 1


def test_marked_points_are_used_in_place_of_corners():
    corners = boots(3)
    traces = [
        Trace(np.insert(one, [1] * n, one[0], axis=0), "closed", fixed=(0, 3 + n)) for n, one in enumerate(corners)
    ]
    template, shapes, _ = assembled([Specimen((trace,)) for trace in traces])
    assert_same_corners(shapes[:, template.is_fixed], corners[:, [0, 3]], 0.01)


def test_named_points_are_gathered_by_name():
    def specimen(points, order):
        return Specimen((Trace(points[order], "points", names=tuple("abcdef"[index] for index in order)),))

    corners = boots(4, n=3)
    orders = [0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0], [3, 0]
    _, shapes, _ = assembled(list(map(specimen, corners, map(list, orders))))
    corners[2, [1, 2, 4, 5]] = np.nan
    np.testing.assert_array_equal(shapes, corners)


def test_specks_holes_nested_labels_and_the_edge():
    labels = np.zeros((60, 80), np.int64)
    labels[10:40, 10:40], labels[15:25, 15:25], labels[30:33, 30:33], labels[50, 5] = 1, 70_000, 0, 1
    labels[45:, 50:70] = 3
    (specimen,) = trace_labels(labels)
    assert [trace.name for trace in specimen.traces] == ["label_1", "label_3", "label_70000"]
    assert [note.split()[1:4] for note in specimen.notes] == [
        ["holes", "of", "9"],
        ["specks", "were", "dropped"],
        ["is", "cut", "by"],
    ]
    assert specimen.traces[1].points.max(axis=0) == pytest.approx((59.5, 69.5), abs=0.05)
    assert trace_labels(labels * 0) == []


def test_two_pieces_of_one_label_are_two_parts_from_left_to_right():
    masks = np.zeros((5, 60, 80), bool)
    for number, mask in enumerate(masks):
        mask[12:50, 5:30] = True
        mask[10 + number : 50, 45:70] = number < 4
    template, shapes, results = assembled([trace_labels(mask)[0] for mask in masks])
    assert [part.name for part in template.parts] == ["label_1_1", "label_1_2"]
    assert (shapes[:, template.slices[0], 1] < 30).all() and "1 pieces" in results[4].doubts[0]


@given(seed=SEEDS)
def test_a_traced_outline_encloses_its_pixels(seed):
    mask = np.kron(np.random.default_rng(seed).random((6, 6)) < 0.5, np.ones((8, 8), bool))
    filled = np.any([fill_polygon(one.points, mask.shape) for one in trace_labels(mask, instances=True)], axis=0)
    assert (filled != binary_fill_holes(mask)).sum() <= 0.02 * mask.sum()


POINTS = st.lists(st.tuples(*[st.sampled_from([0.0, 1, 2, 50, np.nan])] * 2), max_size=6).map(np.array)
TRACES = st.builds(
    Trace,
    POINTS,
    st.sampled_from(["closed", "open", "points", None]),
    st.sampled_from(["", "a", "b"]),
    dense=st.booleans(),
)
TEMPLATES = st.sampled_from([None, *(Template((Part("a", kind, 4),)) for kind in ("closed", "open", "points"))])


@settings(max_examples=300)
@given(
    traces=st.lists(st.lists(TRACES, max_size=2), min_size=1, max_size=5), template=TEMPLATES, correspond=st.booleans()
)
def test_degenerate_traces_give_an_annotation_or_a_reason(traces, template, correspond):
    specimens = [Specimen(tuple(own)) for own in traces]
    template, results = infer_template(specimens, TemplateOptions(correspond=correspond), template)
    assert len(results) == len(specimens)
    for result in results:
        assert result.refusal or np.isfinite(result.annotation.shape(template)).any()


@given(seed=SEEDS, direction=st.sampled_from(["PR", "AL", "AR", "LP", "LA", "RP", "RA"]))
@settings(max_examples=7)
def test_storage_order_changes_no_landmark(seed, direction):
    masks, turn = [fill_polygon(corners, (200, 190)) for corners in boots(seed, 4)], reorientation("PL", direction)
    _, expected, _ = assembled([trace_labels(mask)[0] for mask in masks])
    specimens = [trace_labels(mask)[0] for mask in masks[:2]]
    specimens += [
        replace(trace_labels(turn.of_pixels(m), direction=direction)[0], direction=direction) for m in masks[2:]
    ]
    _, shapes, results = assembled(specimens)
    shapes[2:] = transform(turn.to_source((200, 190)), shapes[2:])
    np.testing.assert_allclose(shapes, expected, atol=0.01)
    assert not any(result.doubts for result in results)


@given(seed=SEEDS, turn=st.sampled_from([0.1, np.pi]))
def test_polygons_begun_at_other_corners_are_renumbered(seed, turn):
    corners, rng = boots(seed, 8, turn), np.random.default_rng(seed)
    drawn = [np.roll(one, rng.integers(6), axis=0)[:: rng.choice([1, -1])] for one in corners]
    _, shapes, results = assembled([Specimen((Trace(one, "closed"),)) for one in drawn])
    assert_same_corners(shapes, corners, 1e-9)
    assert not any(result.doubts for result in results)
    assert [bool(result.notes) for result in results] == [
        not np.array_equal(*pair) for pair in zip(shapes, drawn, strict=True)
    ]


def test_a_traced_line_is_no_self_crossing():
    rows = np.arange(5, 95)
    mask = np.zeros((100, 100), bool)
    mask[rows, (50 + 12 * np.sin(rows / 13)).astype(int)] = True
    assert not crosses_itself(trace_labels(mask)[0].traces[0].points)


def test_a_symmetric_polygon_that_may_start_elsewhere_is_held():
    squares = np.array([(0, 0), (0, 50), (50, 50), (50, 0)]) + np.random.default_rng(0).normal(0, 0.3, (5, 4, 2))
    squares[3] = np.roll(squares[3], 1, axis=0)
    _, _, results = assembled([Specimen((Trace(one, "closed"),)) for one in squares])
    assert ["`correspond`" in "".join(result.doubts) for result in results] == [False, False, False, True, False]


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (BOOT, None),
        (np.add(BOOT, (0, 23)), None),
        (BOOT / 30, "only 3.2 pixels wide"),
        (np.add(BOOT, (0, 75)), "outside"),
        (BOOT * (1, 0.01), "sliver"),
        (np.array([(0, 0), (0, 99), (99, 99), (99, 0)]), "whole frame"),
        (BOOT[[0, 1, 2, 3, 5, 4]], "crosses itself"),
        (np.array([(10, 10), (10, 80), (70, 20), (60, 90)]), "crosses itself"),
        (np.concatenate([BOOT, [(-1, 21), (-1, 19)]]), None),
    ],
)
def test_an_outline_that_cannot_be_right_is_doubted(points, cause):
    _, _, (result,) = assembled([Specimen((Trace(points, "closed"),), image_size=(100, 100))])
    assert [cause in doubt for doubt in result.doubts] == ([True] if cause else [])
