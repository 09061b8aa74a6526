"""The entry points that 3D Slicer looks for. Add this folder under Application Settings > Modules."""

import os
import shutil
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

from ActiveShapeModelsLib.engine import Engine
from ActiveShapeModelsLib.environment import EngineEnvironment
from ActiveShapeModelsLib.logic import Logic
from ActiveShapeModelsLib.panel import Panel, ask


class ActiveShapeModels(ScriptedLoadableModule):
    """The module's entry in Slicer's list."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "Active Shape Models"
        parent.categories = ["Segmentation"]
        parent.contributors = ["napari-asm developers"]
        parent.helpText = (
            "Learns to outline a structure from one to five examples. Add your outlines as examples and train, or "
            "choose a model. Then press Segment, and drag a point wherever the result is wrong."
        )


class ActiveShapeModelsWidget(ScriptedLoadableModuleWidget):
    """The module's panel, on the application's scene."""

    def setup(self) -> None:
        """Build the panel. Nothing is installed or started until it is needed."""
        super().setup()
        environment = EngineEnvironment(
            Path(slicer.app.slicerUserSettingsFilePath).parent / "napari-asm",
            shutil.which("PythonSlicer") or "PythonSlicer",
            dict(os.environ),
            slicer.util.startupEnvironment(),
        )
        self.panel = Panel(Logic(slicer.mrmlScene, Engine(environment, ask)), self.layout)

    def enter(self) -> None:
        """Take up nodes that were renamed in other modules."""
        self.panel.list_nodes()

    def cleanup(self) -> None:
        """End the engine with Slicer."""
        self.panel.close()
