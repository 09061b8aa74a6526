from pathlib import Path

import numpy as np
import pytest

import napari_asm as asm
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.workflows.samples import bones, houses, write_sample_project

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"


@pytest.mark.parametrize("generate", [houses, bones])
def test_a_case_depends_on_its_seed_and_number_alone(generate):
    few, more, other = generate(2, seed=1), generate(3, seed=1), generate(2, seed=2)
    np.testing.assert_array_equal(few.images, more.images[:2])
    assert not np.array_equal(few.images[0], other.images[0])
    assert few.shapes[0].shape == (few.template.n_landmarks, 2)


def test_houses_differ_from_their_background_only_in_texture():
    sample = houses(10)
    inside = np.array([fill_polygon(shape, (200, 200)) for shape in sample.shapes])
    images = np.array(sample.images, float)
    roughness = np.abs(np.gradient(images, axis=2))
    assert abs(images[inside].mean() - images[~inside].mean()) < 5
    assert roughness[inside].mean() > 2 * roughness[~inside].mean()


def test_the_ossicle_is_bright_inside_its_outline():
    sample = bones(4)
    for image, shape in zip(sample.images, sample.shapes, strict=True):
        ossicle = shape[sample.template.slices[1]]
        inside, wider = (
            fill_polygon(ossicle, (200, 200)),
            fill_polygon(1.3 * ossicle - 0.3 * ossicle.mean(0), (200, 200)),
        )
        assert image[inside].mean() > image[wider & ~inside].mean() + 40


def test_a_sample_project_is_never_written_over_another(tmp_path):
    write_sample_project(houses(2), tmp_path, 1)
    with pytest.raises(asm.InputError, match="already"):
        write_sample_project(bones(2), tmp_path, 1)


def test_sample_data_is_what_the_generator_makes():
    project, sample = asm.open_project(SAMPLE_DATA), bones(16)
    assert [case.status for case in project.cases()] == ["accepted"] * 12 + ["empty"] * 4
    for case, image, shape in zip(project.cases(), sample.images, sample.shapes, strict=True):
        assert not Path(case.image.absolute).is_absolute()
        np.testing.assert_allclose(project.load_plane(case).astype(int), image, atol=1)
        if case.annotation:
            np.testing.assert_allclose(case.annotation.shape(project.template), shape, atol=1e-3)
