"""Units of length: their many spellings, and conversion between them."""

from napari_asm.core.arrays import PixelSize
from napari_asm.core.errors import InputError

AT_DETECTOR = "mm at detector"
"""The unit of a radiograph that is not corrected for magnification, and so overstates the anatomy."""
MILLIMETRES = {"pm": 1e-9, "angstrom": 1e-7, "nm": 1e-6, "um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3, "in": 25.4}
"""How long each unit is."""
_PREFIXES = {"pico": "pm", "nano": "nm", "micro": "um", "milli": "mm", "centi": "cm", "": "m"}
_SPELLINGS = {
    **{unit: unit for unit in (*MILLIMETRES, AT_DETECTOR)},
    **{prefix + word: unit for prefix, unit in _PREFIXES.items() for word in ("meter", "metre")},
    **dict.fromkeys(("micron", "\u03bcm", "\\u00b5m"), "um"),  # ImageJ writes the escape as text
    **dict.fromkeys(("\u00e5", "\\u00c5", "\u00e5ngstr\u00f6m"), "angstrom"),
    **dict.fromkeys(("inch", "inches"), "in"),
}


def canonical_unit(text: str | None) -> str | None:
    """The short name of a unit of length, such as "um" for "microns"; None for anything else, such as "pixel"."""
    word = (text or "").strip(' "').casefold()
    return _SPELLINGS.get(word) or (_SPELLINGS.get(word.removesuffix("s")) if len(word) > 3 else None)


def millimetres_in(unit: str | None) -> float | None:
    """The length of a unit in millimetres; None if it is no unit of length."""
    name = canonical_unit(unit)
    return 1.0 if name == AT_DETECTOR else MILLIMETRES.get(name or "")


def convert_length(value: float, unit: str | None, to: str | None) -> float:
    """A length in another unit. Raises `InputError` if the two differ and either is no unit of length."""
    if unit == to:
        return value
    source, target = millimetres_in(unit), millimetres_in(to)
    if source is None or target is None:
        raise InputError(f"a length in {unit or 'pixels'} cannot be given in {to or 'pixels'}", option="unit")
    return value * source / target


def search_size(pixel_size: PixelSize | None, unit: str | None) -> PixelSize | None:
    """The size to give a model: a voxel's in millimetres, as 3-D models learn true sizes. Planes use only the ratio."""
    scale = millimetres_in(unit) if pixel_size and len(pixel_size) == 3 else None
    return tuple(step * scale for step in pixel_size) if pixel_size and scale else pixel_size
