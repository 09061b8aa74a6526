import shutil
from pathlib import Path

import pytest

import napari_asm as asm

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"


@pytest.fixture(scope="session")
def quick_model():
    return asm.train(asm.open_project(SAMPLE_DATA), method="profiles", n_levels=1, n_iterations=2)


@pytest.fixture
def folder(tmp_path, quick_model):
    """Holds the sample project as `p`, and a model of it as `m.asm`."""
    shutil.copytree(SAMPLE_DATA, tmp_path / "p")
    asm.save_model(quick_model, tmp_path / "m.asm")
    return tmp_path
