import pytest

from tests.support.projects import empty_folder, folder, model, sample, trained  # noqa: F401


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    """The list of recent projects is not the developer's."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
