"""The methods and settings that an evaluation compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from napari_asm.core.errors import InputError
from napari_asm.core.methods import DEFAULT_METHOD, METHODS, VOLUME_METHOD, make_settings


@dataclass(frozen=True)
class Variant:
    """A method with some of its settings changed, for `evaluate` to compare.

    Parameters
    ----------
    method : str
        The method's name.
    settings : mapping of str to any, optional
        The settings that differ from its defaults.
    """

    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The method and its settings as one line."""
        return " ".join([self.method, *(f"{name}={value}" for name, value in self.settings.items())])


def expand_variants(
    methods: Sequence[str | Variant], vary: Mapping[str, Sequence[Any]], seed: int, ndim: int
) -> list[Variant]:
    """Each method with every combination of those settings in `vary` that it has, checked before any is trained."""
    variants: dict[str, Variant] = {}
    unused = set(vary)
    for base in (Variant(method) if isinstance(method, str) else method for method in methods):
        if ndim == 3 and base.method == DEFAULT_METHOD:
            base = Variant(VOLUME_METHOD, base.settings)
        make_settings(base.method, base.settings)
        names = [name for name in vary if name in METHODS[base.method].settings.model_fields]
        unused -= set(names)
        for values in product(*(vary[name] for name in names)):
            seeded = {"seed": seed} if seed else {}
            variant = Variant(base.method, {**seeded, **base.settings, **dict(zip(names, values, strict=True))})
            make_settings(variant.method, variant.settings)
            variants[variant.label] = variant
    if not variants:
        raise InputError("there is nothing to evaluate: name a method, and a value for each setting")
    if unused:
        make_settings(base.method, dict.fromkeys(unused))  # names the setting, and lists those that exist
    return list(variants.values())
