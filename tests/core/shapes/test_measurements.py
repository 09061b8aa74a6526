import numpy as np
import pytest

from napari_asm.core.shapes.measurements import angle, distance, measure
from napari_asm.core.shapes.template import Part, Template

TEMPLATE = Template((Part("box", "closed", 4), Part("line", "open", 3), Part("dots", "points", 2)))
SHAPE = np.array([[0, 0], [0, 4], [3, 4], [3, 0], [0, 0], [3, 4], [3, 6], [0, 0], [0, 2]], float)


def test_measurements_in_pixels():
    values = measure(TEMPLATE, SHAPE)
    assert values.pop("centroid_size_px") == pytest.approx(np.sqrt(9 * SHAPE.var(axis=0).sum()))
    assert values == pytest.approx(
        {
            "box_area_px2": 12,
            "box_perimeter_px": 14,
            "box_centroid_size_px": 5,
            "line_length_px": 7,
            "line_centroid_size_px": np.sqrt(6 + 56 / 3),
            "dots_centroid_size_px": np.sqrt(2),
        }
    )


def test_oblong_pixels_and_either_winding():
    values = measure(Template(TEMPLATE.parts[:1]), SHAPE[3::-1], (2.0, 0.5), "mm")
    assert (values["box_area_mm2"], values["box_perimeter_mm"]) == (12, 16)


def test_a_missing_landmark_spoils_only_its_own_part():
    values = measure(TEMPLATE, np.where(np.arange(9)[:, None] == 1, np.nan, SHAPE))
    assert np.isnan(values["box_area_px2"]) and values["line_length_px"] == 7


def test_distance_and_angle():
    assert distance(SHAPE, 0, 2) == 5
    assert angle(SHAPE, 0, 1, 2) == angle(SHAPE, 2, 1, 0) == 90
    assert np.isnan(angle(SHAPE, 0, 4, 1))
