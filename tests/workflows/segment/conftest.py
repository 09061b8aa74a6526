import pytest
from PIL import Image

import napari_asm as asm
from tests.support.stacks import BONES


def trained(**settings):
    quick = {"method": "profiles", "n_levels": 2, "n_iterations": 3} | settings
    return asm.train(BONES.images[:8], BONES.shapes[:8], template=BONES.template, **quick)


@pytest.fixture(scope="session")
def model():
    return trained()


@pytest.fixture(scope="session")
def other():
    return trained(n_iterations=1)


@pytest.fixture
def images(tmp_path):
    (tmp_path / "my imagés").mkdir()
    for name, image in zip("abc", BONES.images, strict=False):
        Image.fromarray(image).save(tmp_path / "my imagés" / f"{name}.png")
    return tmp_path / "my imagés"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
