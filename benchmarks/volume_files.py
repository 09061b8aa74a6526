"""The cost of hashing, loading and labelling a large volume in each format: `python -m benchmarks.volume_files`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from napari_asm.io.images.read import read_info
from napari_asm.io.images.write_labels import write_labels
from napari_asm.io.project.case import new_cases
from napari_asm.io.project.store import create_project, open_project

FILES = ("a.nii", "a.nii.gz", "a.nrrd", "a.mha", "series")


def generate(folder: Path) -> None:
    import SimpleITK as sitk

    from tests.support.dicom_files import write_series

    voxels = np.repeat(np.random.default_rng(0).normal(1000, 8, (1, 512, 512)).astype(np.uint16), 600, axis=0)
    write_series(folder / FILES[-1], voxels)
    for name in FILES[:-1]:
        sitk.WriteImage(sitk.GetImageFromArray(voxels), folder / name, name.endswith((".gz", ".nrrd")), 1)


def measure(path: Path) -> None:
    import resource

    project, info = create_project(path.with_name(f"{path.name}-project")), read_info(path)
    times = [time.process_time()]
    project.add_cases(new_cases(project.image_ref(path), info, "a", set(), volumes=True))
    times.append(time.process_time())
    project = open_project(project.path)
    volume = project.load_plane(project.case("a"))
    times.append(time.process_time())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    labels = np.zeros(volume.shape, np.uint8)
    labels[100:300, 100:300, 100:300] = 1
    write_labels(project.path / "labels", labels, info)
    times.append(time.process_time())
    print(f"| {path.name} |", *(f"{seconds:.1f} |" for seconds in np.diff(times)), f"{peak} MiB |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        given = Path(sys.argv[1])
        (measure if given.name in FILES else generate)(given)
    else:
        with tempfile.TemporaryDirectory() as temporary:  # a process each, so that each has its own peak
            for name in ("", *FILES):
                subprocess.run([sys.executable, "-m", "benchmarks.volume_files", Path(temporary, name)], check=True)
