"""From the traces of many specimens to one template and an annotation each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.ingest.part_names import name_parts
from napari_asm.core.ingest.part_outlines import infer_part, outline_part
from napari_asm.core.ingest.placement import find_misplacements
from napari_asm.core.ingest.raw_annotations import Candidate, Specimen
from napari_asm.core.progress import Progress, silent
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.contours import arc_lengths, signed_area
from napari_asm.core.shapes.kinds import Kind
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.outliers import FLIPPED, find_oddities

Known = tuple[Array, PixelSize | None, str | None]
"""An accepted shape, with its pixel size and direction."""
SLENDER, SLENDER_RANGE = 50.0, 2.0
"""Perimeter squared over area for an object ten times as long as wide, and by what factor specimens differ in it."""
POOR_MESH = 0.8
"""A mesh whose Dice with its own mask is under this has missed a piece, a hole or a branch."""


@dataclass(frozen=True)
class TemplateOptions:
    """`kinds` overrides the kind of parts by name. `correspond` computes correspondence even for equal counts."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    correspond: bool = False
    n_landmarks: int | None = None


@dataclass(frozen=True, eq=False)
class Ingested:
    """A specimen's annotation, or the `refusal` that says why there is none. With `doubts` it must not train unseen."""

    annotation: Annotation | None
    notes: tuple[str, ...]
    doubts: tuple[str, ...]
    refusal: str | None


def infer_template(
    specimens: Sequence[Specimen],
    options: TemplateOptions,
    template: Template | None = None,
    known: Sequence[Known] = (),
    progress: Progress = silent,
) -> tuple[Template | None, list[Ingested]]:
    """Fit the specimens to `template`, whose accepted shapes so far are `known`, or to one that is made for them.

    Contours are matched as viewers show them, so that neither storage order nor oblong pixels change a landmark.
    """
    ndim, is_new = _dimensions(specimens, template), template is None
    views = [_view(specimen.pixel_size, specimen.direction, ndim) for specimen in specimens]
    viewed = [shape @ _view(size, direction, ndim) for shape, size, direction in known]
    names, candidates = name_parts([_through(one, view) for one, view in zip(specimens, views, strict=True)], template)
    template = _outline_parts(names, candidates, options, template, viewed, ndim)
    for candidate, view in zip(candidates, views, strict=True):
        back = np.linalg.inv(view)
        candidate.outlines = {name: _outline_through(one, back) for name, one in candidate.outlines.items()}
    if any(trace.voxels for candidate in candidates for trace in candidate.traces.values()):
        template = _outline_surfaces(names, candidates, template, known, progress)
    if template is None:
        return None, [Ingested(None, (), (), _refusal(candidate)) for candidate in candidates]
    template = _with_winding(template, candidates, is_new)
    annotations = [_annotation(template, candidate) for candidate in candidates]
    _doubt_oddities(template, candidates, annotations, views, viewed)
    return template, [
        Ingested(annotation, tuple(one.notes), tuple(dict.fromkeys(one.doubts)), one.refusal)
        for one, annotation in zip(candidates, annotations, strict=True)
    ]


def _dimensions(specimens: Sequence[Specimen], template: Template | None) -> int:
    found = {trace.span.shape[1] for specimen in specimens for trace in specimen.traces if not trace.is_empty}
    found |= {template.ndim} if template else set()
    if len(found) > 1:
        raise InputError("a project holds either planes or volumes; import these into one of their own")
    return found.pop() if found else 2


def _view(pixel_size: PixelSize | None, direction: str | None, ndim: int) -> Array:
    """The matrix that takes row vectors in a file's pixels to square pixels in the standard direction."""
    sizes = np.array(pixel_size or (1.0,) * ndim)
    return np.diag(sizes / sizes.min()) @ to_standard(direction, ndim).linear


def _through(specimen: Specimen, view: Array) -> Specimen:
    matrix = np.eye(len(view) + 1)
    matrix[:-1, :-1] = view.T
    return specimen if np.array_equal(view, np.eye(len(view))) else specimen.moved(matrix)


def _outline_through(outline: Outline, matrix: Array) -> Outline:
    if np.array_equal(matrix, np.eye(len(matrix))):
        return outline
    arrays = outline.contour, outline.fixed, outline.landmarks
    contour, fixed, landmarks = (one if one is None or not len(one) else (one @ matrix).round(9) for one in arrays)
    return replace(outline, contour=contour, fixed=fixed, landmarks=landmarks)  # type: ignore[arg-type]


def _outline_parts(
    names: Sequence[str],
    candidates: Sequence[Candidate],
    options: TemplateOptions,
    template: Template | None,
    known: Sequence[Array],
    ndim: int,
) -> Template | None:
    """Give the candidates their contours and loose points, and return the template of those."""
    kinds = {name.casefold(): kind for name, kind in options.kinds.items()}
    if unknown := [name for name in options.kinds if name.casefold() not in map(str.casefold, names)]:
        raise InputError(f"there is no part {unknown[0]!r}; the parts are: {', '.join(names)}")
    parts: list[Part | None] = []
    for number, name in enumerate(names):
        kind = kinds.get(name.casefold())
        traces = {one: one.traces[name] for one in candidates if name in one.traces and not one.refusal}
        traces = {one: trace for one, trace in traces.items() if trace.voxels is None}
        if template is not None:
            part, span = template.parts[number], template.slices[number]
            if kind not in (None, part.kind):
                raise InputError(f"the project's part {name!r} is {part.kind}; change its template in the workbench")
            outline_part(part, traces, options.correspond, [shape[span] for shape in known])
        elif traces:
            kind = "points" if ndim == 3 else kind
            parts.append(infer_part(name, kind, traces, options.correspond, options.n_landmarks))
    return template or (Template(tuple(filter(None, parts)), ndim) if any(parts) else None)


def _outline_surfaces(
    names: Sequence[str],
    candidates: Sequence[Candidate],
    template: Template | None,
    known: Sequence[Known],
    progress: Progress,
) -> Template:
    """Give the candidates their surfaces, and return the template with those."""
    from napari_asm.core.ingest.surface_correspondence import correspond_surfaces
    from napari_asm.core.shapes.voxels import voxelise

    loose = {part.name for part in template.parts if not part.is_surface} if template else set()
    masks = {
        one: {name: voxels for name in names if name in one.traces and (voxels := one.traces[name].voxels)}
        for one in candidates
    }
    for one, own in masks.items():
        if clash := loose & set(own):
            one.refusal = f"{clash.pop()} is a mask here, where the others have points"
    masks = {one: own for one, own in masks.items() if own and not one.refusal}
    specimens = [one.specimen for one in masks]
    sizes = [one.image_size or () for one in specimens]
    template, shapes = correspond_surfaces(
        list(masks.values()),
        [one.pixel_size for one in specimens],
        [one.direction for one in specimens],
        template,
        known,
        sizes if all(sizes) else None,
        progress,
    )
    for (candidate, own), shape, size in zip(masks.items(), shapes, sizes, strict=True):
        for part, span in template.regions:
            if voxels := own.get(part.name):
                vertices = shape[span].round(3)
                candidate.outlines[part.name] = replace(Outline.from_landmarks(part, vertices), voxels=voxels)
                meshed = voxelise(vertices, part.triangles, size or [side.stop for side in voxels.box])
                shared = np.count_nonzero(meshed.dense(voxels.mask.shape, voxels.origin) & voxels.mask)
                if (dice := 2 * shared / (meshed.count + voxels.count)) < POOR_MESH:
                    candidate.doubts.append(f"one surface cannot follow {part.name} (Dice {dice:.2f} with its mask)")
    return template


def _with_winding(template: Template, candidates: Sequence[Candidate], is_new: bool) -> Template:
    """The template with each closed contour's direction on screen, which is None where specimens differ in it."""
    parts = list(template.parts)
    for number, part in enumerate(parts):
        outlines = (one.outlines.get(part.name) for one in candidates if part.is_closed and not one.refusal)
        placed = (one.landmarks[present(one.landmarks)] for one in outlines if one and one.landmarks is not None)
        windings = {signed_area(points) > 0 for points in placed if len(points) >= 3}
        turned = any(to_standard(one.specimen.direction).mirrors for one in candidates if part.is_closed)
        if windings and (is_new or turned):
            windings |= set() if is_new else {part.clockwise}  # type: ignore[arg-type]
            parts[number] = replace(part, clockwise=windings.pop() if len(windings) == 1 else None)
    return template.with_parts(parts)


def _refusal(candidate: Candidate) -> str:
    return candidate.refusal or "; ".join([*candidate.notes, "it holds no point"])


def _annotation(template: Template, candidate: Candidate) -> Annotation | None:
    specimen, outlines = candidate.specimen, candidate.outlines
    if candidate.refusal or not any(len(o.contour) or present(o.fixed).any() or o.voxels for o in outlines.values()):
        candidate.refusal = _refusal(candidate)
        return None
    for part in template.parts:
        outline = outlines.get(part.name)
        if outline is None or outline.landmarks is None:
            candidate.notes += [] if outline else [f"{part.name} is missing"]
        elif n_missing := np.count_nonzero(~present(outline.landmarks)):
            candidate.notes.append(f"{part.name} lacks {n_missing} of its {part.n_landmarks} landmarks")
    annotation = Annotation(outlines, specimen.origin, specimen.confidence)
    if specimen.image_size:
        candidate.doubts += find_misplacements(template, annotation, specimen.image_size)
    return annotation


def _doubt_oddities(
    template: Template,
    candidates: Sequence[Candidate],
    annotations: Sequence[Annotation | None],
    views: Sequence[Array],
    known: Sequence[Array],
) -> None:
    shapes = {
        candidate: annotation.shape(template) @ view
        for candidate, annotation, view in zip(candidates, annotations, views, strict=True)
        if annotation and all(outline.landmarks is not None for outline in annotation.outlines.values())
    }
    if shapes:
        reasons = find_oddities(template, np.array([*shapes.values(), *known]))
        bent = _merely_bent(template, shapes)
        for candidate, reason in zip(shapes, reasons, strict=False):
            if candidate in bent:
                candidate.doubts = [doubt for doubt in candidate.doubts if doubt != FLIPPED]
            elif reason:
                candidate.doubts.append(reason)


def _merely_bent(template: Template, shapes: Mapping[Candidate, Array]) -> set[Candidate]:
    """The traced outlines that are as slender as the rest, such as worms: bending changes a shape, but not that."""
    (part, *others), traced = template.parts, [one for one in shapes if all(t.dense for t in one.traces.values())]
    if others or not part.is_closed or not traced:
        return set()
    lengths = np.array([arc_lengths(shapes[one], closed=True)[-1] for one in traced])
    slenderness = lengths**2 / np.maximum([part.enclosed(shapes[one]) for one in traced], 1e-9)
    usual = np.median(slenderness)
    alike = np.abs(np.log(slenderness / usual + 1e-9)) < np.log(SLENDER_RANGE)
    return set(compress(traced, alike)) if usual > SLENDER else set()
