import shutil

import pytest

from napari_asm.workflows.samples import bones, write_sample_project
from napari_asm.workflows.train import train
from tests.support.desk import Desk


@pytest.fixture(scope="session")
def sample():
    return bones(10)


@pytest.fixture(scope="session")
def trained(sample, tmp_path_factory):
    """The folder of a project with six accepted cases and four empty ones, which keeps a model of the six."""
    project = write_sample_project(sample, tmp_path_factory.mktemp("trained") / "bones", 6)
    desk = Desk().open(project.path)
    desk.do(lambda session: session.teacher.train("profiles", {"n_iterations": 3}))
    return project.path


@pytest.fixture(scope="session")
def model(sample):
    return train(sample.images[:6], sample.shapes[:6], template=sample.template, method="profiles", n_iterations=3)


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "bones é")


@pytest.fixture
def desk(folder):
    """The workbench on the first empty case, with its proposal."""
    desk = Desk().open(folder)
    desk.do(lambda session: session.open("bone_006"))
    return desk


@pytest.fixture
def empty_folder(tmp_path):
    """A project of three images with no template."""
    project = write_sample_project(bones(3), tmp_path / "empty", 0)
    project.set_template(None)
    return project.path


@pytest.fixture
def blank(empty_folder):
    return Desk().open(empty_folder)
