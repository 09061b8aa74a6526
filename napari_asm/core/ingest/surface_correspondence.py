"""From label volumes to meshes whose vertices correspond, with no landmarks given."""

from collections.abc import Mapping, Sequence
from itertools import permutations, product

import numpy as np

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.deformations import rotation_angles
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.ingest.surface_registration import Deformable, Target, nearest_pairs
from napari_asm.core.limits import MAX_LANDMARKS
from napari_asm.core.progress import Progress, silent
from napari_asm.core.shapes.meshes import neighbour_means, vertex_normals
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.core.stats.alignment import nearest_rotation
from napari_asm.core.threads import map_threads, serial_blas

FEWEST_VERTICES, MOST_VERTICES, ALL_VERTICES = 160, 1600, int(0.88 * MAX_LANDMARKS)
"""For one surface, and for all, which leaves room for loose points. Between these, a vertex for each voxel's face."""
N_FOR_MEAN = 6
"""The masks whose mean becomes the reference that all are matched to."""
N_RIGID_POINTS = 160
CLEARLY, USUALLY = 0.35, 0.55
"""A mask counts as turned if turning cuts its distance from the reference to this share: alone, or for most masks."""
ROUGHNESS = 0.04
"""Of the radius: what is left between any two masks, so that a ball does not count as turned."""
TURNED = 40.0
"""Degrees beyond which a case is not just a little askew."""

Targets = dict[str, Target]
Known = tuple[Array, PixelSize | None, str | None]


def correspond_surfaces(
    masks: Sequence[Mapping[str, Voxels]],
    voxel_sizes: Sequence[PixelSize | None],
    directions: Sequence[str | None],
    template: Template | None = None,
    known: Sequence[Known] = (),
    sizes: Sequence[Sequence[int] | None] | None = None,
    progress: Progress = silent,
) -> tuple[Template, list[Array]]:
    """A template, and for each case the (n_landmarks, 3) shape in its voxel indices, NaN for parts that it lacks.

    `masks` gives each case's parts by name. `known` lists shapes of `template`, each with its voxel size and
    direction; the new shapes correspond to them. A part that the template lacks, or that no known shape shows, gets
    a new mesh, so the result may be another template. With the volumes' `sizes`, an organ that a volume's end cuts is
    matched as the piece of a whole one, and its missing vertices lie on the cut.
    """
    frames = [_frame(size, direction) for size, direction in zip(voxel_sizes, directions, strict=True)]
    cases = [
        {name: Target.of(voxels, frame, size) for name, voxels in parts.items() if voxels.count}
        for parts, frame, size in zip(masks, frames, sizes or [None] * len(masks), strict=True)
    ]
    if template is None and not any(cases):
        raise InputError("the masks are empty, so there is no surface to learn")
    with serial_blas:
        references, turned = _known_means(template, known) if template else ({}, False)
        taken = sum(part.n_landmarks for part in template.parts if not part.is_surface) if template else 0
        new = _new_meshes(cases, references, taken)
        references |= new
        rotations = _rotations(references, cases, turned)
        for name in new:
            references[name] = _mean_mesh(name, references[name], cases, rotations)

        parts = {part.name: part for part in template.parts} if template else {}
        for name in new:
            faces = tuple(map(tuple, new[name].faces.tolist()))
            parts[name] = Part(name, "surface", len(new[name].vertices), faces=faces)
        result = template.with_parts([*parts.values()]) if template else Template(tuple(parts.values()), 3)

        def shape_of(number: int) -> Array:
            shape = np.full((result.n_landmarks, 3), np.nan)
            for part, span in result.regions:
                if part.name in cases[number]:
                    shape[span] = references[part.name].onto(cases[number][part.name], rotations[number])
            return shape @ np.linalg.inv(frames[number])

        shapes = []
        for shape in map_threads(shape_of, range(len(cases))):
            shapes.append(shape)
            progress("Matching surfaces", len(shapes) / len(cases))
    return result, shapes


def _frame(voxel_size: PixelSize | None, direction: str | None) -> Array:
    """The matrix from voxel indices, as rows, to physical coordinates in the standard direction."""
    return np.diag(voxel_size or (1.0, 1.0, 1.0)) @ to_standard(direction, 3).linear


def _known_means(template: Template, known: Sequence[Known]) -> tuple[dict[str, Deformable], bool]:
    """The mean mesh of each surface that the known shapes show, and whether those lie at all angles."""
    if not known:
        return {}, False
    shapes = [shape @ _frame(voxel_size, direction) for shape, voxel_size, direction in known]
    shapes.sort(key=lambda shape: -present(shape).sum())
    aligned, rotations = [shapes[0]], [np.eye(3)]
    for shape in shapes[1:]:
        if (both := present(shape) & present(shapes[0])).any():
            centre, first = shape[both].mean(axis=0), shapes[0][both]
            rotations.append(nearest_rotation((shape[both] - centre).T @ first))
            shape = (shape - centre) @ rotations[-1] + first.mean(axis=0)
        aligned.append(shape)
    usual, means = nearest_rotation(np.mean(rotations, axis=0)).T, {}
    for part, span in template.regions:
        if whole := [shape[span] for shape in aligned if present(shape[span]).all()]:
            means[part.name] = Deformable(np.mean(whole, axis=0) @ usual, part.triangles)
    return means, bool(rotation_angles(np.array(rotations) @ usual).max() > TURNED)


def _new_meshes(cases: list[Targets], references: dict[str, Deformable], taken: int) -> dict[str, Deformable]:
    """A mesh for each part that has none, from the most ordinary of the most complete cases that show it."""
    names = [name for name in dict.fromkeys(name for case in cases for name in case) if name not in references]
    if not names:
        return {}
    areas = {name: np.median([case[name].area for case in cases if name in case]) for name in names}

    def oddness(case: Targets) -> tuple[int, int, float]:
        unusual = sum(abs(np.log(case[name].area / areas[name])) for name in names if name in case)
        return -len(case), sum(target.is_cut for target in case.values()), unusual

    ordered = sorted(cases, key=oddness)
    chosen = [next(case[name] for case in ordered if name in case) for name in names]
    wanted = np.array([target.area / target.mask.step.prod() ** (2 / 3) for target in chosen])
    counts = np.sqrt(np.clip(wanted, FEWEST_VERTICES, None) * np.clip(wanted, FEWEST_VERTICES, 600))
    counts = np.minimum(counts, MOST_VERTICES)
    room = ALL_VERTICES - taken - sum(len(mesh.vertices) for mesh in references.values())
    counts *= min(1, max(room, (MAX_LANDMARKS - ALL_VERTICES + room) / 2) / counts.sum())
    return {name: _even_mesh(target, count) for name, target, count in zip(names, chosen, counts, strict=True)}


def _even_mesh(target: Target, count: float) -> Deformable:
    """A smooth mesh of the mask with triangles of about one size, and no more than `count` vertices."""
    asked = count = max(count, 24)
    while len((mesh := target.mesh(int(asked), blur=0.8))[0]) > count:
        asked *= 0.97 * count / len(mesh[0])
    vertices, faces = mesh
    means = neighbour_means(faces, len(vertices))
    for _ in range(12):
        normals, moves = vertex_normals(vertices, faces), 0.7 * (means @ vertices - vertices)
        vertices = vertices + moves - 0.9 * (moves * normals).sum(axis=1, keepdims=True) * normals
    return Deformable(vertices, faces)


def _mean_mesh(name: str, mesh: Deformable, cases: list[Targets], rotations: Array) -> Deformable:
    """The mesh in the mean shape of a few cases, so that no case's own bumps steer the matching."""
    some = [(case[name], rotation) for case, rotation in zip(cases, rotations, strict=True) if name in case]
    some = sorted(some, key=lambda pair: pair[0].is_cut)[:N_FOR_MEAN]
    if len(some) < 3:
        return mesh
    mean = np.mean(list(map_threads(lambda pair: mesh.onto(*pair) @ pair[1].T, some)), axis=0)
    return Deformable(mean, mesh.faces)


def _rotations(references: dict[str, Deformable], cases: list[Targets], turned: bool) -> Array:
    """The rotation (n, 3, 3) from the reference to each case: none, unless the masks show that there is one."""
    found = [_best_rotation(references, case) for case in cases]
    shares = np.array([share for _, share in found])
    turned = turned or (len(cases) > 2 and np.median(shares) < USUALLY)
    return np.array([rotation if turned or share < CLEARLY else np.eye(3) for rotation, share in found])


def _best_rotation(references: dict[str, Deformable], case: Targets) -> tuple[Array, float]:
    """The best rotation by rigid ICP from each way to match the principal axes, and its distance over that from none.

    Each part has a coordinate of its own, by which its points match only each other.
    """
    if not case or any(target.is_cut for target in case.values()):
        return np.eye(3), 1.0
    each = max(N_RIGID_POINTS // len(case), 16)
    theirs = np.concatenate([np.resize(target.points[0], (each, 3)) for target in case.values()])
    own = np.concatenate([np.resize(references[name].spread, (each, 3)) for name in case])
    own, theirs = ((points - points.mean(axis=0)) / np.sqrt(points.var(axis=0).sum()) for points in (own, theirs))
    part = np.repeat(4.0 * np.arange(len(case)), each)[:, None]
    own_axes, their_axes = (np.linalg.eigh(points.T @ points)[1] for points in (own, theirs))
    swaps = [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
    starts = own_axes @ np.array(swaps) @ their_axes.T
    rotations = np.concatenate([np.eye(3)[None], starts[np.linalg.det(starts) > 0]])
    for _ in range(7):
        moved = own @ rotations
        tagged = np.concatenate([moved, np.broadcast_to(part, (*moved.shape[:2], 1))], axis=-1)
        forward, backward = nearest_pairs(tagged, np.hstack([theirs, part]))
        rotations = nearest_rotation(own.T @ theirs[forward] + own[backward].swapaxes(1, 2) @ theirs)
    # Along the normals, so that the gaps between so few points do not count.
    normals = np.concatenate([np.resize(target.points[1], (each, 3)) for target in case.values()])
    gaps = np.array(
        [(own @ rotations - theirs[forward]) * normals[forward], (own[backward] @ rotations - theirs) * normals]
    )
    distances = (gaps.sum(axis=3) ** 2).mean(axis=(0, 2)) + ROUGHNESS**2
    distances[1:][rotation_angles(rotations[1:] @ rotations[0].T) < 15] = np.inf
    if rotation_angles(rotations[0]) > TURNED and distances.argmin() == 0:
        return rotations[0], CLEARLY
    return rotations[distances.argmin()], float(distances.min() / distances[0])
