"""One real window for each module. These tests need a display: run them under `xvfb-run`."""

import pytest
from napari.settings import get_settings
from qtpy.QtWidgets import QDialog, QFileDialog

from napari_asm.gui.plugin.launch import open_window
from tests.support.window import NARROW, Window


@pytest.fixture(scope="module")
def viewer(qapp, tmp_path_factory):
    """The launched window, which touches neither the developer's recent projects nor their napari settings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("settings")))
        patch.setattr(type(get_settings()), "save", lambda *_, **__: None)
        viewer = open_window()
        yield viewer
        viewer.close()


@pytest.fixture
def window(viewer, qtbot):
    """The Workbench with no project. `qtbot` turns an exception in a slot into a failure."""
    window = Window(viewer, size=NARROW)
    yield window
    for dialog in window.dock.findChildren(QDialog):
        dialog.close()
    window.bench.close()
    window.settle()
    viewer.layers.clear()


@pytest.fixture
def answers(monkeypatch):
    """The paths that the system's file dialogs will return, in order."""
    paths = []
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(paths.pop(0)))
    for name in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(paths.pop(0)), ""))
    return paths
