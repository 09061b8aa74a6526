"""The constants that say what a model's weights are weights of. They are saved with it, and checked on loading."""


def feature_layout() -> dict[str, float]:
    """Today's values. Changing one needs a new format, and a migration that keeps the old value for old models."""
    from napari_asm.core.methods.confidence import traits
    from napari_asm.core.methods.locate import detector
    from napari_asm.core.methods.ribbon import marks
    from napari_asm.core.methods.shared import border, descriptors, inside_map

    return {
        "patch cells": descriptors.CELLS,
        "patch cell": descriptors.CELL,
        "patch grey weight": descriptors.GREY_WEIGHT,
        "patch floor": descriptors.FLOOR,
        "patch inside grid": descriptors.INSIDE_GRID,
        "window cell": detector.CELL,
        "window cells per radius": detector.CELLS_PER_RADIUS,
        "strip half": border.HALF,
        "strip wide half": border.WIDE_HALF,
        "strip reach": border.REACH,
        "texture octaves": inside_map.N_OCTAVES,
        "texture pools": inside_map.N_POOLS,
        "inside beyond": inside_map.BEYOND,
        "trait fine spacing": float(traits.SPACINGS[0, 0]),
        "trait coarse spacing": float(traits.SPACINGS[1, 0]),
        "trait directions unit": traits.DIRECTIONS_UNIT,
        "trait evenness unit": traits.EVENNESS_UNIT,
        "trait shape unit": traits.SHAPE_UNIT,
        "ribbon width": marks.VIEW_WIDTH,
        "ribbon grey step": marks.GREY_STEP,
        "ribbon map step": marks.MAP_STEP,
    }
