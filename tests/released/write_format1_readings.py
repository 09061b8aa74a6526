"""Save a project of format 1 on generated images that are now read differently.

Run it with the last release of that format: `python write_format1_readings.py FOLDER MODEL`, where MODEL is
`project1-model1/cascade.asm`. Each outline is stored with the brightness under its landmarks, and that model's fit.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import tifffile
from napari_asm.core.annotation import Annotation, Outline
from PIL import Image
from scipy.ndimage import map_coordinates

import napari_asm as asm
from napari_asm.io.project import create_project
from napari_asm.workflows.samples import bones


def write_images(folder, pixels):
    folder.mkdir(parents=True)
    for name, tag, plane in ("turned", 6, pixels[0]), ("mirrored", 2, pixels[1]):
        exif = Image.Exif()
        exif[274] = tag
        Image.fromarray(plane[:, :190]).save(folder / f"{name}.jpg", exif=exif, quality=80)
    nuclei = np.random.default_rng(0).integers(0, 4, (20, 20), np.uint8).repeat(10, 0).repeat(10, 1) * 60
    options = {"imagej": True, "compression": "zlib", "metadata": {"axes": "CYX"}}
    tifffile.imwrite(folder / "channels.tif", np.stack([nuclei, pixels[2]]), **options)
    tifffile.imwrite(folder / "negative.tif", pixels[3], photometric="miniswhite", compression="zlib")
    Image.fromarray(np.hstack(pixels[4:6])).save(folder / "fish_specimen1.png")

    sagittal = sitk.GetImageFromArray(np.stack([pixels[6] // 64, pixels[6]]))
    sagittal.SetDirection((0, 0, -1, -1, 0, 0, 0, 1, 0))
    sagittal.SetSpacing((0.5, 0.5, 4))
    sitk.WriteImage(sagittal, folder / "sagittal.nii.gz")
    for name, n_slices in ("across", 3), ("one_slice", 1):  # sagittal slices along the file's first axis
        across = sitk.GetImageFromArray(np.repeat(pixels[7][::10, ::10, None], n_slices, axis=2)[:4])
        across.SetSpacing((4, 0.5, 0.5))
        sitk.WriteImage(across, folder / f"{name}.nii.gz")

    for t, z in np.ndindex(2, 3):  # numbered slice by slice from the top, and against their trigger times
        writer, one = sitk.ImageFileWriter(), sitk.GetImageFromArray(pixels[3 * t + z][None, ::8, ::8])
        one.SetOrigin((0, 0, 4 * z))
        tags = {"0008|0060": "MR", "0020|0013": 5 - 2 * z + t, "0018|1060": 300 - 200 * t}
        tags |= {
            "0020|000d": "1.2.3",
            "0020|000e": "1.2.4",
            "0008|0018": f"1.2.5.{t}.{z}",
            "0020|0032": f"0\\0\\{4 * z}",
        }
        for tag, value in tags.items():
            one.SetMetaData(tag, str(value))
        (folder / "cine").mkdir(exist_ok=True)
        writer.KeepOriginalImageUIDOn()
        writer.SetFileName(folder / "cine" / f"{t}{z}.dcm")
        writer.Execute(one)

    for number in 8, 9:
        (patient := folder / f"patient{number}").mkdir()
        small = pixels[number][::4, ::4]
        header = "ObjectType = Image\nNDims = 2\nDimSize = 50 50\nElementType = MET_UCHAR\nElementDataFile = data.raw\n"
        (patient / "image.mhd").write_text(header)
        (patient / "data.raw").write_bytes(small.tobytes())
    header = 'NRRD0004\ntype: uint8\ndimension: 2\nsizes: 50 50\nspace dimension: 2\nspace units: "um" "um"\n'
    header += "space directions: (0.62,0) (0,0.62)\nencoding: raw\n\n"
    (folder / "microns.nrrd").write_bytes(header.encode() + small.tobytes())


def write(folder, model):
    sample = bones(10, seed=21)
    pixels = [(image.astype(float) * 255 / image.max()).astype(np.uint8) for image in sample.images]
    write_images(folder / "images", pixels)
    template, shapes = sample.template, sample.shapes
    project = create_project(folder, template)
    asm.add_images(project, [folder / "images"])
    first = project.case("fish_specimen1")
    project.add_cases([replace(first, id="fish_specimen1_specimen2")])
    truths = {
        "turned": shapes[0],
        "mirrored": shapes[1],
        "channels_plane1": shapes[2],
        "negative": shapes[3],
        "fish_specimen1": shapes[4],
        "fish_specimen1_specimen2": shapes[5] + (0, 200),
        "sagittal_plane1": shapes[6],
        "across_plane2": shapes[7] * (0.1, 0.01),
        "one_slice_plane2": shapes[7] * (0.1, 0),
        "patient8/image": shapes[8] / 4,
        "patient9/image": shapes[9] / 4,
        "cine_plane0-0": shapes[0] / 8,
        "cine_plane1-2": shapes[5] / 8,
        "microns": shapes[9] / 4,
    }
    expected = {}
    for case_id, shape in truths.items():
        case, shape = project.case(case_id), shape.round(2)
        annotation = Annotation.from_shape(template, shape)
        plane = asm.read_image(case.image.absolute).plane(case.plane)
        expected[case_id] = {"values": map_coordinates(plane, shape.T, float, 1, "nearest").round(2).tolist()}
        if plane.shape in ((200, 200), (200, 190)):
            fit = asm.load_model(model).fit(plane)
            under = map_coordinates(plane, fit.landmarks.T, float, 1, "nearest").round(2).tolist()
            expected[case_id] |= {"confidence": round(fit.confidence, 3), "fitted_values": under}
        if case_id == "turned":
            case = case.annotated(replace(annotation, pins=(asm.Pin(shape[3]),)), "accepted", "second")
            case = replace(case, pixel_size=(0.5, 0.25), unit="mm")
            project.describe_cases([case])
        project.save_case(case.annotated(annotation, "accepted"))
    begun = Annotation({template.parts[0].name: Outline(shapes[2][:9])})
    project.save_case(project.case("channels_plane0").annotated(begun, "proposed"))
    project.describe_cases(replace(c, image=replace(c.image, absolute=c.image.relative)) for c in project.cases())
    (folder / ".lock").unlink(missing_ok=True)
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    write(Path(sys.argv[1]), sys.argv[2])
