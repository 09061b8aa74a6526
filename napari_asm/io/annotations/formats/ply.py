"""PLY meshes of a volume's surfaces, in LPS and the unit of its geometry, which is where 3D Slicer shows it.

Vertex i is the same landmark in every case.
"""

from collections.abc import Sequence
from pathlib import Path

from napari_asm.core.arrays import present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.meshes import signed_volume
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.marks import mark_of
from napari_asm.io.annotations.records import OutlinedImage, each_case
from napari_asm.io.files import safe_name, write_atomic
from napari_asm.io.names import output_path, unused_name


def check(template: Template) -> None:
    if not any(part.is_surface for part in template.parts):
        raise InputError("a mesh needs a surface; export the format slicer for points")


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write `<case>_<part>.ply` for each surface that is not missing, with its faces wound outward."""
    import trimesh

    paths, taken = [], set[str]()
    for image, outlined in each_case(images):
        positions = image.calibrated.geometry.to_physical(outlined.shape)
        comments = "".join(f"comment {text}\n" for text in ("SPACE=LPS", mark_of(outlined)) if text)
        for part, span in template.regions:
            if present(vertices := positions[span]).all():
                faces = part.triangles if signed_volume(vertices, part.triangles) > 0 else part.triangles[:, ::-1]
                content = trimesh.exchange.ply.export_ply(trimesh.Trimesh(vertices, faces, process=False))
                paths.append(
                    output_path(folder, unused_name(f"{outlined.case.id}_{safe_name(part.name)}", taken), ".ply")
                )
                write_atomic(paths[-1], content.replace(b"element", comments.encode() + b"element", 1), durable=False)
    return paths
