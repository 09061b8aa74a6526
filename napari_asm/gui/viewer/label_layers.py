"""Outlines as Labels layers."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap

from napari_asm.core.arrays import Array
from napari_asm.editing.canvas import colours
from napari_asm.gui.viewer.planes import LayerPlane, placement


class LabelLayers:
    """The Labels layers made of the open image, each with whether it is the user's to keep."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self._made: list[tuple[Labels, bool]] = []

    def add(self, plane: LayerPlane, labels: Array, name: str, *, whole_stack: bool, keep: bool) -> None:
        """Lay labels, in the parts' colours, exactly over the plane or volume, or over its whole layer."""
        where, active = placement(plane.layer), self.viewer.layers.selection.active
        if not whole_stack and np.any(plane.index):
            where = {"affine": plane.matrix(), "units": where["units"]}
        look = {"colormap": CyclicLabelColormap(colors=["transparent", *colours.PARTS]), "opacity": 0.5 if keep else 1}
        layer = Labels(labels if whole_stack else plane.expand(labels), name=name, **look, **where)
        self._made.append((self.viewer.add_layer(layer), keep))
        self.viewer.layers.selection.active = active

    def put_away(self, *, hide: bool) -> None:
        """Remove those that were only for a look. With `hide`, as when their image is left, hide the user's."""
        for layer, keep in self._made:
            if not keep and layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
            elif hide:
                layer.visible = False
        self._made = [(layer, keep) for layer, keep in self._made if keep and not hide]
