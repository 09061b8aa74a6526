"""Closed triangle meshes: vertices (n, 3), and faces (m, 3) of indices, all wound one way.

Which way does not matter, since a volume that is stored mirrored turns it round.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.voxels import Voxels

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def cross(first: Array, second: Array) -> Array:
    """The cross products of (n, 3) vectors, without the overhead of `numpy.cross`, which a search would feel."""
    (a, b, c), (d, e, f) = first.T, second.T
    return np.array([b * f - c * e, c * d - a * f, a * e - b * d]).T


def _face_normals(corners: Array) -> Array:
    """Normals of the triangles (m, 3, 3), as long as twice their areas."""
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def signed_volume(vertices: Array, faces: ArrayLike) -> float:
    """The enclosed volume: positive if the faces run anticlockwise from outside, in right-handed coordinates."""
    corners = (vertices - vertices.mean(axis=0))[np.asarray(faces)]
    return float(np.vdot(corners[:, 0], _face_normals(corners))) / 6


def mesh_volume(vertices: Array, faces: ArrayLike) -> float:
    """The enclosed volume, in the cube of the vertices' unit."""
    return abs(signed_volume(vertices, faces))


def mesh_area(vertices: Array, faces: ArrayLike) -> float:
    """The surface area, in the square of the vertices' unit."""
    return float(np.linalg.norm(_face_normals(vertices[np.asarray(faces)]), axis=1).sum()) / 2


def vertex_normals(vertices: Array, faces: ArrayLike) -> Array:
    """Outward unit normals (n, 3), weighted by the faces' areas. A vertex of no face has a normal of zero."""
    faces = np.asarray(faces)
    corners = vertices.take(faces, axis=0)
    normals = _face_normals(corners)
    normals *= np.sign(np.vdot(corners[:, 0] - corners[0, 0], normals))
    sums = np.stack([np.bincount(faces.ravel(), np.repeat(along, 3), len(vertices)) for along in normals.T], axis=1)
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-300)


def neighbour_means(faces: ArrayLike, n_vertices: int) -> "csr_array":
    """The sparse matrix that gives each vertex the mean of its neighbours' values, or its own if it has none."""
    from scipy.sparse import csr_array

    faces = np.asarray(faces, int).reshape(-1, 3)
    alone = np.setdiff1d(np.arange(n_vertices), faces)
    rows, cols = np.append(faces, alone), np.append(faces[:, [1, 2, 0]], alone)
    return csr_array((1 / np.bincount(rows)[rows], (rows, cols)), shape=(n_vertices, n_vertices))


def section(vertices: Array, faces: ArrayLike, axis: int, position: float) -> list[Array]:
    """The closed contours (n, 3) in which the plane at `position` along `axis` cuts the mesh, the longest first."""
    faces, heights = np.asarray(faces), vertices[:, axis] - position
    above = (heights > 0)[faces]
    cut = above.any(axis=1) & ~above.all(axis=1)
    starts, above = faces[cut], above[cut]
    ends, ends_above = starts[:, [1, 2, 0]], above[:, [1, 2, 0]]
    rising, falling = ~above & ends_above, above & ~ends_above
    lower, upper = starts[rising], ends[rising]
    share = (heights[lower] / (heights[lower] - heights[upper]))[:, None]
    points = vertices[lower] + share * (vertices[upper] - vertices[lower])
    points[:, axis] = position
    # Each cut face is entered by its rising edge and left by its falling one, which is the next face's rising edge.
    entered = {edge: face for face, edge in enumerate((lower * len(vertices) + upper).tolist())}
    following = dict(enumerate(map(entered.get, (ends[falling] * len(vertices) + starts[falling]).tolist())))
    contours = []
    while following:
        face: int | None = next(iter(following))
        loop = []
        while face is not None and face in following:
            loop.append(face)
            face = following.pop(face)
        if len(loop) > 2 and np.isfinite(points[loop]).all() and np.ptp(points[loop], axis=0).any():
            contours.append(points[loop])
    return sorted(contours, key=len, reverse=True)


def isosurface(values: Array, level: float) -> tuple[Array, Array]:
    """The closed mesh around the voxels above a positive `level`, by marching cubes, with a positive signed volume."""
    from skimage.measure import marching_cubes

    if not (values > level).any():
        return np.empty((0, 3)), np.empty((0, 3), int)
    # Just off the level: at exactly one half, a mask's saddles are ties, and the mesh would not be a manifold.
    vertices, faces, *_ = marching_cubes(np.pad(values, 1).astype(np.float32), level * (1 - 1e-4))
    vertices, faces = vertices.astype(float) - 1, faces.astype(int)
    return vertices, faces if signed_volume(vertices, faces) > 0 else faces[:, ::-1]


def mesh_of(voxels: Voxels) -> tuple[Array, Array]:
    """The vertices, in the volume's indices, and the faces of the surface half way between a mask and the rest."""
    vertices, faces = isosurface(voxels.mask, 0.5)
    return vertices + voxels.origin, faces
