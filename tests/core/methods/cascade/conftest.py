import pytest

import napari_asm as asm
from napari_asm.workflows.samples import bones


@pytest.fixture(scope="session")
def phantom():
    return bones(12, seed=3)


@pytest.fixture(scope="session")
def model(phantom):
    return asm.train(phantom.images[:5], phantom.shapes[:5], template=phantom.template)
