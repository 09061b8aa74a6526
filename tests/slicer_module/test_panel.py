import os
import time

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QVBoxLayout, QWidget

from ActiveShapeModelsLib.panel import Panel
from ActiveShapeModelsLib.self_test import generated_volume, segmentation_of

APPLICATION = QApplication(["", "-platform", "offscreen"])


@pytest.fixture
def window(logic):
    window = QWidget()
    window.panel = Panel(logic, QVBoxLayout(window))
    window.resize(380, 640)
    window.show()
    yield window
    window.panel.close()


def click(panel, title):
    assert panel.buttons[title].isEnabled()
    QTest.mouseClick(panel.buttons[title], Qt.LeftButton)
    deadline = time.monotonic() + 300
    while panel.logic.is_busy and time.monotonic() < deadline:
        QTest.qWait(20)
    assert not panel.logic.failed and not panel.logic.is_busy, panel.message.text()


def test_from_a_segment_to_a_result_by_clicks(screen, window, tmp_path, monkeypatch):
    panel = window.panel
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    (volume, mask), _ = generated_volume(screen.scene, 0), generated_volume(screen.scene, 1)
    mask.voxels[:12] = mask.voxels[16:] = 0
    segmentation_of(screen.scene, mask)
    screen.show(volume, mask.to_world(np.array([mask.voxels.shape]) / 2)[0])
    assert not panel.buttons["Segment"].isEnabled()
    panel.outlines.item(0).setCheckState(Qt.Checked)
    panel.examples_are.setCurrentIndex(1)
    click(panel, "Add as example")
    click(panel, "Train")
    panel.volume.setCurrentIndex(1)
    click(panel, "Segment")
    assert panel.model.text() == "trained-in-slicer.asm (2-D)" and "egg area" in panel.report.text()
    assert panel.volume.currentText() == "Generated egg 1"
    if folder := os.environ.get("SLICER_PICTURES"):
        QTest.qWait(100)
        window.grab().save(f"{folder}/panel.png")


def test_the_self_test_passes_and_leaves_the_scene_as_it_was(window):
    click(window.panel, "Self-test")
    assert "passed" in window.panel.message.text()
    assert window.panel.logic.volumes() == window.panel.logic.outlines() == [] and window.panel.logic.model is None
