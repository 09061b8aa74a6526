"""Models trained from masks beside those trained from landmarks, and leave-one-patient-out on the ventricle stacks.

Usage: python -m benchmarks.masks DATA_FOLDER
"""

import sys
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

import napari_asm as asm
from benchmarks.datasets import load
from napari_asm.core.arrays import Array
from napari_asm.core.methods import DEFAULT_METHOD, train_model
from napari_asm.core.progress import silent
from napari_asm.workflows.segment.run import segment
from napari_asm.workflows.train import project_training_set


def pixel_overlap(first: Array, second: Array) -> float:
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def score(data: Path, name: str, source: str, scratch: Path, n_landmarks: int | None = None) -> float:
    """The mean overlap with the publisher's test masks of a model imported from the folder `source`."""
    train = data / name / "train"
    folder = scratch / f"{name}-{source}-{n_landmarks}"
    model = asm.train(asm.import_annotations(train / "images", train / source, folder, n_landmarks=n_landmarks).project)
    test, overlaps = load(data, name, "test"), []
    for case, image in zip(test.names, test.images, strict=True):
        truth, labels = (
            np.asarray(Image.open(data / name / "test" / "masks" / f"{case}.png")),
            model.fit(image).labels(),
        )
        overlaps += [pixel_overlap(labels == n, truth == value) for n, value in enumerate(np.unique(truth)[1:], 1)]
    return float(np.mean(overlaps))


def ventricle(stacks: Path, scratch: Path) -> dict[str, list[float]]:
    """Each patient's overlap by slice, read from the label volume that `segment` writes."""
    project = asm.import_annotations(stacks / "*_image.tif", stacks / "*_endo.tif", scratch / "ventricle").project
    cases, overlaps = [case for case in project.cases() if case.status == "accepted"], {}
    for patient in sorted({str(case.subject) for case in cases}):
        others = project_training_set(project, [case for case in cases if case.subject != patient])
        segment(train_model(others, DEFAULT_METHOD, {}, silent), [stacks / f"{patient}.tif"], scratch / patient)
        found = asm.read_image(scratch / patient / "masks" / f"{patient}.tif").pixels > 0
        truth = asm.read_image(stacks / f"{patient.replace('_image', '_endo')}.tif").pixels > 0
        overlaps[patient] = list(map(pixel_overlap, found, truth))
    return overlaps


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print("| Set | From landmarks | From masks, as many landmarks | From masks, default count |\n|---|---|---|---|")
        for name, count in ("lungs", 40), ("callosum", 50):
            runs = ("landmarks", None), ("masks", count), ("masks", None)
            scores = (score(data, name, source, Path(scratch), n_landmarks) for source, n_landmarks in runs)
            print(f"| {name} | {' | '.join(f'{value:.4f}' for value in scores)} |", flush=True)
        overlaps = ventricle(data / "ventricle" / "stacks", Path(scratch))
    print("\n| Patient left out | Slices | Mean overlap | Median | Worst |\n|---|---|---|---|---|")
    for patient, own in {**overlaps, "All": list(chain(*overlaps.values()))}.items():
        print(f"| {patient[:10]} | {len(own)} | {np.mean(own):.3f} | {np.median(own):.3f} | {min(own):.3f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
