"""These tests run in an environment with Slicer's classes and without napari-asm: see .ci/slicer."""

import os
import sys
import time
import types
from pathlib import Path

import numpy as np
import pytest
import slicer
import slicer.util
import vtk
from PySide6 import QtCore, QtWidgets
from trame_slicer.core import SlicerApp
from trame_slicer.views import DirectViewFactory, ViewLayoutDefinition

from ActiveShapeModelsLib.engine import Engine
from ActiveShapeModelsLib.environment import EngineEnvironment
from ActiveShapeModelsLib.logic import Logic

qt = sys.modules["qt"] = types.ModuleType("qt")
qt.__getattr__ = lambda name: getattr(QtWidgets if hasattr(QtWidgets, name) else QtCore, name)


class Screen:
    """A scene with an off-screen axial view, and a mouse."""

    def __init__(self):
        self.app = SlicerApp()
        self.app.view_manager.register_factory(DirectViewFactory(do_render_offscreen=True))
        self.view = self.app.view_manager.create_view(ViewLayoutDefinition.axial_view())
        self.view.update_size(600, 600)
        self.scene, self.slice_node = self.app.scene, self.view.get_view_node()

    def show(self, volume, position):
        self.view.set_background_volume_id(volume.GetID())
        self.view.fit_view_to_content()
        self.slice_node.JumpSliceByOffsetting(*position)

    def mouse(self, event, position):
        xy = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.slice_node.GetXYToRAS()), [*position, 1])[:2]
        self.view.interactor().SetEventPosition(*xy.round().astype(int).tolist())
        self.view.interactor().InvokeEvent(event)

    def picture(self, name):
        if folder := os.environ.get("SLICER_PICTURES"):
            self.view.render()
            grab, writer = vtk.vtkWindowToImageFilter(), vtk.vtkPNGWriter()
            grab.SetInput(self.view.render_window())
            grab.ReadFrontBufferOff()
            writer.SetInputConnection(grab.GetOutputPort())
            writer.SetFileName(str(Path(folder, f"{name}.png")))
            writer.Write()

    @staticmethod
    def wait(logic, until=None):
        """Poll as the panel's timer does."""
        deadline = time.monotonic() + 300
        while not until() if until else logic.is_busy:
            assert time.monotonic() < deadline, logic.message
            logic.poll()
            time.sleep(0.005)

    def finish(self, logic, task):
        logic.run(task)
        self.wait(logic)
        assert not logic.failed, logic.message


@pytest.fixture(scope="session")
def screen():
    return Screen()


@pytest.fixture
def new_environment(tmp_path):
    return EngineEnvironment(tmp_path / "engine é", sys.executable, os.environ, os.environ)


@pytest.fixture(scope="session")
def environment():
    """The project's own environment, whose kernels are compiled already."""
    return types.SimpleNamespace(python=os.environ["ENGINE_PYTHON"], is_ready=True, variables=os.environ)


@pytest.fixture
def logic(screen, environment):
    logic = Logic(screen.scene, Engine(environment, lambda question: True))
    yield logic
    logic.close()
    for node in (*logic.volumes(), *logic.outlines()):
        screen.scene.RemoveNode(node)
