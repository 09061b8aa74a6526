"""A front's keys in napari."""

from collections.abc import Callable
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.key_bindings import coerce_keybinding

from napari_asm.editing.commands import COMMANDS, KEYS
from napari_asm.editing.front import Front


class Keys:
    """Bindings that last only until `release`, and never replace another's."""

    def __init__(self, front: Front) -> None:
        self.front = front
        self.is_typing: Callable[[], bool] = bool
        """Whether a key was meant for a text field, as the Enter that ends the renaming of a layer is."""
        self._bound: list[tuple[ViewerModel | Layer, str, Callable[[Any], None]]] = []

    def bind(self, owner: ViewerModel | Layer) -> None:
        """Take the free keys of the viewer, or of our own layer, whose keys come before the viewer's."""
        outliner = self.front.outliner
        for key, name in KEYS.items():
            if outliner and COMMANDS[name].applies_to(outliner) and coerce_keybinding(key) not in owner.keymap:
                owner.bind_key(key, handler := self._handler(key))
                self._bound.append((owner, key, handler))

    def release(self) -> None:
        for owner, key, handler in self._bound:
            if owner.keymap.get(coerce_keybinding(key)) is handler:
                owner.bind_key(key, None)
        self._bound = []

    def _handler(self, key: str) -> Callable[[Any], None]:
        return lambda _: None if self.is_typing() else self.front.press(key)
