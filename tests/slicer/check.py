"""Our exports in 3D Slicer's own classes, and what those write back in our readers. `.ci/slicer` runs this.

Usage: python -m tests.slicer.check SLICER_PYTHON [DICOM_SERIES_FOLDER]
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import tifffile
from PIL import Image
from scipy.spatial import ConvexHull

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.meshes import mesh_of
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.annotations.slicer_images import CALIBRATED_IMAGES
from napari_asm.io.images.discovery import files_of
from napari_asm.io.images.read import read_image
from napari_asm.io.project.store import create_project
from tests.support.dicom_files import OBLIQUE, write_series

TOLERANCE = 0.01
TYPES = {"closed": "ClosedCurve", "open": "Curve", "points": "Fiducial"}
TEMPLATE = asm.Template(
    (
        asm.Part("wall", "closed", 24, (0, 12)),
        asm.Part("Höhle 5%50", "closed", 16),
        asm.Part("ridge", "open", 5),
        asm.Part("marks", "points", 3, names=("a", "b", "c")),
    )
)


def example_shape():
    """Two nested contours, a curve, and points of which one is missing."""
    rings = [radius * np.exp(2j * np.pi * np.arange(n) / n) * (1 + 0.1j) for radius, n in ((21.3, 24), (9.7, 16))]
    points = np.concatenate([*rings, np.linspace(-25 - 20j, -28 + 22j, 5), [27.2 + 3.1j, np.nan, 30.4 - 11.3j]])
    shape = np.column_stack([points.real + 45.27, points.imag + 38.61])
    shape[-2] = np.nan
    return shape


def loadable(image_path, folder):
    """slicer-core is built without ITK's PNG and JPEG readers, so ITK itself turns those into NRRD for it."""
    if copies := list((folder / CALIBRATED_IMAGES).glob("*.nrrd")):
        return copies
    if image_path.suffix not in (".png", ".jpg"):
        return files_of(image_path)
    sitk.WriteImage(sitk.ReadImage(image_path), folder / "as_itk_reads_it.nrrd")
    return [folder / "as_itk_reads_it.nrrd"]


def ask_slicer(peer, project, image_path, folder):
    """Where Slicer puts a project's exports in the image's voxels. What it saves of them is in `back`."""
    (folder / "back").mkdir()
    job = {
        "markups": str(asm.export(project, folder, "slicer")[0]),
        "segmentation": str(asm.export(project, folder, "slicer-seg")[0]),
        "meshes": list(map(str, asm.export(project, folder, "ply"))) if project.template.ndim == 3 else [],
        "image": [str(file.resolve()) for file in loadable(image_path, folder)],
        "markups_again": str(folder / "back" / "markup"),
        "segmentation_again": str(folder / "back" / "segments"),
    }
    (job_file := folder / "job.json").write_text(json.dumps(job))
    subprocess.run([peer, Path(__file__).with_name("peer.py"), job_file], check=True)
    return json.loads(job_file.read_text())


def check(peer, image_path, folder, pixel_size=None):
    """The largest errors in pixels: of Slicer's view of our points and segments, and of ours of its points."""
    project, image, shape = create_project(folder / "project", TEMPLATE), read_image(image_path), example_shape()
    case = project.case(asm.add_images(project, [image_path])[-1])
    case = replace(case, pixel_size=pixel_size, unit="mm") if pixel_size else case
    project.save_case(case.annotated(Annotation.from_shape(TEMPLATE, shape, "proposal"), "accepted"))
    answer, depth = ask_slicer(peer, project, image_path, folder), (case.plane or (0,))[0]

    there, back, voxels = [], [], []
    for part, span in TEMPLATE.spans():
        own, markup = shape[span], answer["markups"][part.name]
        seen = np.array([point or [np.nan] * 4 for point in markup["points"]])
        assert markup["type"] == TYPES[part.kind] and np.array_equal(np.isnan(seen[:, :2]), np.isnan(own))
        there.append(np.nanmax(np.abs(seen[:, :3] - np.column_stack([own[:, ::-1], np.full(len(own), depth)]))))
        placed = own[~np.isnan(own[:, 0])].round().astype(int)
        assert np.allclose(seen[~np.isnan(own[:, 0]), 3], image.plane(case.plane)[tuple(placed.T)], atol=2)
        (record,) = get_format("slicer").read(folder / "back" / f"markup_{part.name}.mrk.json", ReadOptions())
        (specimen,) = record.place(image.info)
        assert (specimen.plane or ()) == case.plane and specimen.traces[0].kind == part.kind
        assert np.array_equal(np.isnan(specimen.points), np.isnan(own))
        back.append(np.nanmax(np.abs(specimen.points - own)))

    cropped = folder / "back" / "segments.seg.nrrd"
    assert int(cropped.read_bytes().split(b"sizes:")[1].split()[1]) < image.info.shape[1], "Slicer did not crop it"
    (specimen,) = get_format("slicer-seg").read(cropped, ReadOptions())[0].place(image.info)
    assert (specimen.plane or ()) == case.plane
    for part, span in TEMPLATE.regions:
        mask, seen = part.mask(shape[span], image.info.shape), np.array(answer["segments"][part.name])
        voxels.append(np.abs(seen - [(col, row, depth) for row, col in np.argwhere(mask)]).max())
        (trace,) = (trace for trace in specimen.traces if trace.name == part.name)
        assert np.count_nonzero(fill_polygon(trace.points, mask.shape) != mask) <= 0.01 * mask.sum()
    return max(there), max(voxels), max(back)


def check_volume(peer, image_path, folder):
    """The same for two surfaces and some points in a volume, where Slicer's view of our meshes counts as points."""
    image = read_image(image_path)
    labels, marks = np.zeros(image.pixels.shape, np.uint8), np.array([(0.25, 11.4, 7), (1.75, 60, 33.3), (1, 2, 70)])
    labels[:2, 20:50, 10:30], labels[1:, 30:70, 30:60] = 1, 2
    meshes = {f"organ_{label}": mesh_of(Voxels.of(labels == label)) for label in (1, 2)}
    coarse = {name: ConvexHull(vertices) for name, (vertices, _) in meshes.items()}
    parts, shapes, outlines = [asm.Part("marks", "points", 3)], {"marks": marks}, {}
    for name, hull in coarse.items():
        shapes[name] = hull.points[hull.vertices]
        parts.append(
            asm.Part(name, "surface", len(hull.vertices), faces=np.searchsorted(hull.vertices, hull.simplices))
        )
    for label, part in enumerate(parts):
        voxels = Voxels.of(labels == label) if part.is_surface else None
        outlines[part.name] = replace(Outline.from_landmarks(part, shapes[part.name]), voxels=voxels)
    project = create_project(folder / "project", asm.Template(tuple(parts), 3))
    case = project.case(asm.add_images(project, [image_path], volumes=True)[0])
    project.save_case(case.annotated(Annotation(outlines), "accepted"))
    answer, options = ask_slicer(peer, project, image_path, folder), ReadOptions(volumes=True)

    def ours(seen):
        """Slicer reverses the slices of a left-handed volume as it loads it."""
        indices = np.array(seen)[:, 2::-1]
        is_reversed = np.linalg.det(image.info.geometry.matrix) < 0
        return indices * (-1, 1, 1) + (len(labels) - 1, 0, 0) if is_reversed else indices

    points = np.array(answer["markups"]["marks"]["points"])
    assert np.array_equal(points[:, 3], image.pixels[tuple(marks.round().astype(int).T)])
    there = [np.abs(ours(points) - marks).max()]
    there += [np.abs(ours(seen) - shapes[name]).max() for name, seen in zip(meshes, answer["meshes"], strict=True)]
    (specimen,) = get_format("slicer-seg").read(folder / "back" / "segments.seg.nrrd", options)[0].place(image.info)
    voxels = []
    for label, trace in enumerate(specimen.traces, 1):
        assert np.array_equal(trace.voxels.dense(labels.shape), labels == label)
        seen = ours(answer["segments"][trace.name])
        seen = seen[np.lexsort(seen.round().T[::-1])]
        voxels.append(np.abs(seen - np.argwhere(labels == label)).max())
    (specimen,) = get_format("slicer").read(folder / "back" / "markup_marks.mrk.json", options)[0].place(image.info)
    return max(there), max(voxels), np.abs(specimen.points - marks).max()


def main(peer, real_series=None):
    with tempfile.TemporaryDirectory() as scratch:
        scratch, pixels = Path(scratch), np.random.default_rng(0).integers(0, 250, (3, 90, 80), np.uint16)
        Image.fromarray(pixels[0].astype(np.uint8)).save(scratch / "plain.png")
        Image.fromarray(pixels[0].astype(np.uint8)).save(scratch / "print.jpg", dpi=(300, 300))
        write_series(scratch / "series", pixels)
        images = {"Plain PNG": scratch / "plain.png", "JPEG at 300 DPI": scratch / "print.jpg"}
        images["Generated oblique series"] = scratch / "series"
        mirrored = sitk.GetImageFromArray(pixels)
        mirrored.SetDirection((OBLIQUE * (1, -1, 1)).ravel().tolist())
        mirrored.SetSpacing((0.5, 0.75, 4))
        sitk.WriteImage(mirrored, scratch / "mirrored.nii.gz")
        calibration = {"resolution": (2, 2), "metadata": {"axes": "ZYX", "unit": "um", "spacing": 3}}
        tifffile.imwrite(scratch / "stack.tif", pixels, imagej=True, **calibration)
        volumes = {"Oblique series": scratch / "series", "Left-handed NIfTI": scratch / "mirrored.nii.gz"}
        volumes["TIFF stack in microns"] = scratch / "stack.tif"
        if real_series:
            images |= {"Ventricle series": Path(real_series), "One ventricle slice": files_of(Path(real_series))[0]}
        print("| Image | Our points in Slicer | Our segments in Slicer | Slicer's points here |\n|---|---|---|---|")
        jobs = {name: partial(check, peer, path) for name, path in images.items()}
        jobs["PNG with a pixel size set"] = partial(check, peer, scratch / "plain.png", pixel_size=(0.3, 0.7))
        for name, path in volumes.items():
            jobs[f"{name}, in 3-D"] = partial(check_volume, peer, path)
        for number, (name, job) in enumerate(jobs.items()):
            errors = job(scratch / str(number))
            print(f"| {name} | {' | '.join(f'{error:.5f}' for error in errors)} |", flush=True)
            assert max(errors) <= TOLERANCE, f"{name}: off by more than {TOLERANCE} pixel"


if __name__ == "__main__":
    main(*sys.argv[1:])
