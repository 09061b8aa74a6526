"""How far a mask in a volume is from the true voxels: Dice, surface distances and volume error."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.scoring.metrics import Scores, correspondence_errors, ratios, with_whole
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.measurements import size_reading, unit_name
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import Voxels


def surface_voxels(
    template: Template, shape: Array, size: tuple[int, ...], given: Mapping[str, Voxels] | None = None
) -> dict[str, Voxels]:
    """Each surface's voxels in a volume of `size`: those `given`, else those that its label volume has."""
    given = dict(given or {})
    wanted = {number: p.name for number, p in enumerate(template.parts, 1) if p.is_surface and p.name not in given}
    labels = label_image(template, shape, size) if wanted else None
    return given | {name: Voxels.of(labels == number) for number, name in wanted.items()}


def score_volume(
    template: Template,
    shapes: tuple[Array, Array],
    voxels: tuple[Mapping[str, Voxels], Mapping[str, Voxels]],
    voxel_size: PixelSize | None,
    unit: str | None,
) -> dict[str, Scores]:
    """The scores of each part and of the whole, from the found and the true `shapes` and surfaces' `voxels`."""
    unit, scale = unit_name(voxel_size, unit), np.array(voxel_size or (1.0, 1.0, 1.0))
    errors, parts = correspondence_errors(shapes[0] * scale, shapes[1] * scale), {}
    for part, span in template.spans():
        known = errors[span][~np.isnan(errors[span])]
        if part.is_surface:
            parts[part.name] = score_voxels(voxels[0][part.name], voxels[1][part.name], scale, unit)
        else:
            mean, most = (float(known.mean()), float(known.max())) if len(known) else (np.nan, np.nan)
            parts[part.name] = {f"mean_point_error_{unit}": mean, f"max_point_error_{unit}": most}
    return with_whole(parts, [present(shapes[0][span] + shapes[1][span]).sum() for span in template.slices])


def score_voxels(found: Voxels, truth: Voxels, voxel_size: Array, unit: str) -> Scores:
    """One mask against the true one; nothing if that is empty.

    Distances are from each voxel on either mask's border to the nearest on the other's, pooled over both.
    """
    if not truth.count:
        return {}
    shared = np.count_nonzero(found.dense(truth.mask.shape, truth.origin) & truth.mask)
    scores = ratios(shared / (found.count + truth.count - shared))
    distances = np.full(1, np.nan)
    if found.count:
        first, second = (_border(voxels) * voxel_size for voxels in (found, truth))
        distances = np.concatenate([KDTree(a).query(b)[0] for a, b in ((first, second), (second, first))])
    excess = size_reading(None, "volume", (found.count - truth.count) * float(voxel_size.prod()), unit)
    return scores | {
        f"mean_surface_distance_{unit}": float(distances.mean()),
        f"surface_distance_95_{unit}": float(np.percentile(distances, 95)),
        f"hausdorff_{unit}": float(distances.max()),
        f"volume_error_{excess.unit}": excess.value,
        "absolute_volume_error_percent": 100 * abs(found.count / truth.count - 1),
    }


def _border(voxels: Voxels) -> Array:
    """The indices (n, 3) of the voxels that have a face on the outside."""
    return np.argwhere(voxels.mask & ~binary_erosion(voxels.mask)) + voxels.origin
