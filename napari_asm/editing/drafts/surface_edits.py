"""Edits of a surface that is drawn slice by slice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Origin, Outline
from napari_asm.core.shapes.meshes import mesh_of, neighbour_means, section
from napari_asm.core.shapes.sections import surface_through
from napari_asm.core.shapes.voxels import Voxels, voxelise
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.view import OpenImage

Known = tuple[Array, PixelSize | None, str | None]
"""Another case's shape, with its voxel size and direction."""
N_SEEDS = 9
"""The sections that stand in for a surface which was not drawn, once the user draws on it."""
SMOOTHING = (0.6, -0.62) * 10
"""Taubin's (1995) alternating steps, which take the voxels' stairs off a mesh without shrinking it."""


def surface_of(draft: Draft, name: str) -> tuple[Array, Array] | None:
    """The vertices and faces to show of a part: its true mask's if it has one, else its landmarks'."""
    outline = draft.annotation.outlines.get(name)
    if outline is not None and outline.voxels is not None:
        return _smooth_mesh(outline.voxels) if outline.voxels.mask.size else None
    for part, span in draft.template.spans() if draft.template else ():
        if part.name == name and part.is_surface and present(draft.shape[span]).all():
            return draft.shape[span], part.triangles
    return None


def with_sections(draft: Draft, name: str, sections: Sequence[Array], image: OpenImage, *, follow: bool) -> Draft:
    """The part drawn as these sections. Unless it is to `follow` them yet, its surface stays as it was."""
    old = draft.annotation.outlines.get(name, Outline())
    voxels = surface_through(sections, image.pixel_size, image.shape) if follow and sections else old.voxels
    known = any(part.name == name for part in draft.parts)
    outline = Outline(voxels=voxels, sections=tuple(sections)) if sections else Outline() if known else None
    annotation = draft.with_outline(name, outline).annotation
    origin: Origin = "corrected" if annotation.origin == "corrected" else "drawn"
    return Draft(draft.template, replace(annotation, origin=origin, pins=()))


def add_section(draft: Draft, name: str, contour: Array, image: OpenImage, *, follow: bool = True) -> Draft:
    """A contour (n, 3) on one slice. It replaces any there that it mostly overlaps, unless it is a hole in it."""
    axis = int(np.ptp(contour, axis=0).argmin())
    sections = draft.annotation.outlines.get(name, Outline()).sections or _seeds(draft, name, axis, contour[0, axis])
    kept = [old for old in sections if not _is_redrawn(old, contour, axis)]
    return with_sections(draft, name, [*kept, contour], image, follow=follow)


def match_surfaces(draft: Draft, image: OpenImage, known: Sequence[Known]) -> Draft:
    """Give the drawn surfaces landmarks that correspond to the `known` shapes'. A part that is new gets a mesh."""
    from napari_asm.core.ingest.surface_correspondence import correspond_surfaces

    outlines, unmatched, masks = dict(draft.annotation.outlines), draft.unmatched, {}
    for name in draft.part_names:
        if name in unmatched:
            masks[name] = surface_through(outlines[name].sections, image.pixel_size, image.shape)
            if not masks[name].count:
                raise InputError(f"{name}: its contours enclose nothing")
        elif surface := surface_of(draft, name):
            masks[name] = outlines[name].voxels or voxelise(*surface, image.shape)
    facts = [image.search_size], [image.direction]
    template, [shape] = correspond_surfaces([masks], *facts, draft.template, known, [image.shape])
    for part, span in template.spans():
        if part.name in unmatched or (part.name in masks and part not in draft.parts):
            matched = Outline.from_landmarks(part, shape[span])
            outlines[part.name] = replace(matched, voxels=masks[part.name], sections=outlines[part.name].sections)
    return Draft(template, replace(draft.annotation, outlines=outlines))


@lru_cache(maxsize=16)
def _smooth_mesh(voxels: Voxels) -> tuple[Array, Array]:
    vertices, faces = mesh_of(voxels)
    means = neighbour_means(faces, len(vertices))
    for step in SMOOTHING:
        vertices = vertices + step * (means @ vertices - vertices)
    return vertices, faces


def _seeds(draft: Draft, name: str, axis: int, drawn_at: float) -> list[Array]:
    """Sections of the surface as it is, on other slices than the one just drawn."""
    if (surface := surface_of(draft, name)) is None:
        return []
    low, high = surface[0][:, axis].min(), surface[0][:, axis].max()
    gap = (high - low) / N_SEEDS
    positions = np.unique(np.round(low + gap * (np.arange(N_SEEDS) + 0.5)))
    cuts = [cut for at in positions if abs(at - drawn_at) > gap / 2 for cut in section(*surface, axis, at)]
    return [cut[:: max(len(cut) // 40, 1)] for cut in cuts]


def _is_redrawn(old: Array, new: Array, axis: int) -> bool:
    """Whether two contours lie on one slice, and their boxes share over half of what they cover."""
    if np.abs(old[:, axis] - new[0, axis]).max() > 0.5:
        return False
    old, new = np.delete(old, axis, 1), np.delete(new, axis, 1)
    shared = (
        (np.minimum(old.max(axis=0), new.max(axis=0)) - np.maximum(old.min(axis=0), new.min(axis=0))).clip(0).prod()
    )
    return bool(3 * shared > np.ptp(old, axis=0).prod() + np.ptp(new, axis=0).prod())
