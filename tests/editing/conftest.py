import pytest

from tests.support.desk import Desk
from tests.support.projects import empty_folder, folder, model, sample, trained  # noqa: F401


@pytest.fixture
def desk(folder):  # noqa: F811
    """The workbench on the first empty case, with its proposal."""
    desk = Desk().open(folder)
    desk.go("bone_006")
    return desk


@pytest.fixture
def blank(empty_folder):  # noqa: F811
    return Desk().open(empty_folder)
