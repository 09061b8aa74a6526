"""Fixtures for the tests of editing and of the docks: generated projects, and one model of the default method."""

import shutil
from functools import cache

import pytest

from napari_asm.io.model.file import load_model
from napari_asm.workflows.samples import bones, write_sample_project
from tests.support.desk import Desk


@cache
def _trained(base):
    project = write_sample_project(bones(10), base / "trained bones", 6)
    assert Desk().open(project.path, learning=True).session.model is not None
    return project.path


@pytest.fixture(scope="session")
def sample():
    return bones(10)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a project with six accepted cases and four empty ones, which keeps a model of the six."""
    return _trained(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def model(trained):
    return load_model(trained / "workbench" / "model.asm")


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "bones é")


@pytest.fixture
def empty_folder(tmp_path):
    """A project of three images with no template."""
    project = write_sample_project(bones(3), tmp_path / "empty", 0)
    project.set_template(None)
    return project.path
