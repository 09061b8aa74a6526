"""Our exports in 3D Slicer's own classes, and what those write back in our readers. `.ci/slicer` runs this.

Usage: python -m tests.slicer.check SLICER_PYTHON [DICOM_SERIES_FOLDER]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.rasterise import fill_polygon, part_mask
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.images.read import files_of, read_image
from napari_asm.io.project.store import create_project
from tests.support.dicom_files import write_series

TOLERANCE = 0.01
TYPES = {"closed": "ClosedCurve", "open": "Curve", "points": "Fiducial"}
TEMPLATE = asm.Template(
    (
        asm.Part("wall", "closed", 24, (0, 12)),
        asm.Part("cavity", "closed", 16),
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
    if image_path.suffix not in (".png", ".jpg"):
        return files_of(image_path)
    sitk.WriteImage(sitk.ReadImage(image_path), folder / "as_itk_reads_it.nrrd")
    return [folder / "as_itk_reads_it.nrrd"]


def check(peer, image_path, folder):
    """The largest errors in pixels: of Slicer's view of our points and segments, and of ours of its points."""
    project, image, shape = create_project(folder / "project", TEMPLATE), read_image(image_path), example_shape()
    case = project.case(asm.add_images(project, [image_path])[-1])
    project.save_case(case.annotated(Annotation.from_shape(TEMPLATE, shape), "accepted"))
    (folder / "back").mkdir()
    job = {
        "image": [str(file.resolve()) for file in loadable(image_path, folder)],
        "markups": str(asm.export(project, folder, "slicer")[0]),
        "segmentation": str(asm.export(project, folder, "slicer-seg")[0]),
        "markups_again": str(folder / "back" / "markup"),
        "segmentation_again": str(folder / "back" / "segments"),
    }
    (job_file := folder / "job.json").write_text(json.dumps(job))
    subprocess.run([peer, Path(__file__).with_name("peer.py"), job_file], check=True)
    answer, depth = json.loads(job_file.read_text()), (case.plane or (0,))[0]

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
    for part, span in TEMPLATE.spans("closed"):
        mask, seen = part_mask(part, shape[span], image.info.shape), np.array(answer["segments"][part.name])
        voxels.append(np.abs(seen - [(col, row, depth) for row, col in np.argwhere(mask)]).max())
        (trace,) = (trace for trace in specimen.traces if trace.name == part.name)
        assert np.count_nonzero(fill_polygon(trace.points, mask.shape) != mask) <= 0.01 * mask.sum()
    return max(there), max(voxels), max(back)


def main(peer, real_series=None):
    with tempfile.TemporaryDirectory() as scratch:
        scratch, pixels = Path(scratch), np.random.default_rng(0).integers(0, 250, (3, 90, 80), np.uint16)
        Image.fromarray(pixels[0].astype(np.uint8)).save(scratch / "plain.png")
        Image.fromarray(pixels[0].astype(np.uint8)).save(scratch / "print.jpg", dpi=(300, 300))
        write_series(scratch / "series", pixels)
        images = {"Plain PNG": scratch / "plain.png", "JPEG at 300 DPI": scratch / "print.jpg"}
        images["Generated oblique series"] = scratch / "series"
        if real_series:
            images |= {"Ventricle series": Path(real_series), "One ventricle slice": files_of(Path(real_series))[0]}
        print("| Image | Our points in Slicer | Our segments in Slicer | Slicer's points here |\n|---|---|---|---|")
        for number, (name, path) in enumerate(images.items()):
            errors = check(peer, path, scratch / str(number))
            print(f"| {name} | {' | '.join(f'{error:.5f}' for error in errors)} |", flush=True)
            assert max(errors) <= TOLERANCE, f"{name}: off by more than {TOLERANCE} pixel"


if __name__ == "__main__":
    main(*sys.argv[1:])
