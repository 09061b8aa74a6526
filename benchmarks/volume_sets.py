"""The sets of volumes, imported as a user would import them, and the scores of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import napari_asm as asm
from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.ingest.surface_correspondence import correspond_surfaces
from napari_asm.core.methods import train_model
from napari_asm.core.search.training_set import Example, TrainingSet
from napari_asm.core.shapes.voxels import Voxels

ORGANS = ("liver", "right kidney", "left kidney", "spleen")
VENTRICLE_VOXELS = {"SCD0000301": (8.0, 1.2891, 1.2891)}
VENTRICLE_VOXEL = (8.0, 1.3672, 1.3672)
"""The stacks state no size. The pixels' are the publisher's; the slices are taken to be 8 mm apart."""


@dataclass(frozen=True, eq=False)
class Scan:
    """A volume with its `truth`: a label volume, or (n, 3) loose points in voxel indices."""

    name: str
    volume: Array
    truth: Array
    voxel_size: PixelSize
    direction: str | None

    def only(self, label: int) -> "Scan":
        return replace(self, truth=(self.truth == label).astype(np.uint8))

    def fit(self, model: asm.Model, start: Array | None = None) -> asm.Fit:
        return model.fit(self.volume, self.voxel_size, start=start, direction=self.direction)


def load(data: Path, name: str, split: str) -> list[Scan]:
    """`split` is train, test, or first5 for the five cases of the few-examples benchmark."""
    if split == "first5" and not (data / name / "first5.txt").exists():
        split = "train"
    folder, scans = data / name / ("train" if split == "first5" else split), []
    for path in sorted((folder / "images").iterdir()):
        stem = path.name.removesuffix(".nii.gz")
        if split == "first5" and stem not in (data / name / "first5.txt").read_text().split():
            continue
        image = asm.read_image(path)
        if (folder / "masks").exists():
            truth = asm.read_image(folder / "masks" / path.name).volume(()).astype(np.uint8)
        else:
            points = np.loadtxt(folder / "landmarks" / f"{stem}.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
            truth = image.info.geometry.to_index(points)
        scans.append(Scan(stem, image.volume(()), truth, image.info.voxel_size, image.info.volume_direction))
    return scans


def load_ventricles(data: Path) -> list[Scan]:
    scans = []
    for path in sorted((data / "ventricle" / "stacks").glob("*_image.tif")):
        name, mask = path.name.split("_")[0], asm.read_image(path.with_name(path.name.replace("image", "endo"))).pixels
        size = VENTRICLE_VOXELS.get(name, VENTRICLE_VOXEL)
        scans.append(Scan(name, asm.read_image(path).pixels, (mask > 0).astype(np.uint8), size, None))
    return scans


def train(scans: Sequence[Scan], **settings: object) -> asm.Model:
    """Find the correspondence, and train, on these scans alone."""
    masks: Sequence[dict[str, Voxels] | None] = [None] * len(scans)
    if scans[0].truth.ndim == 2:
        template = asm.Template((asm.Part("skull", "points", len(scans[0].truth)),), 3)
        shapes = [scan.truth for scan in scans]
    else:
        masks = [{f"label_{k}": Voxels.of(scan.truth == k) for k in range(1, scan.truth.max() + 1)} for scan in scans]
        sizes, directions = [scan.voxel_size for scan in scans], [scan.direction for scan in scans]
        template, shapes = correspond_surfaces(masks, sizes, directions, sizes=[scan.volume.shape for scan in scans])
    examples = [
        Example(scan.name, scan.volume.view, shape, scan.voxel_size, scan.direction, voxels=own)
        for scan, shape, own in zip(scans, shapes, masks, strict=True)
    ]
    return train_model(TrainingSet(template, examples), settings=settings)


def dice(found: Array, truth: Array) -> float:
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


def dices(labels: Array, truth: Array) -> list[float]:
    """For each label."""
    return [dice(labels == label, truth == label) for label in range(1, truth.max() + 1)]


def point_error(fit: asm.Fit, scan: Scan) -> float:
    return float(np.linalg.norm((fit.landmarks - scan.truth) * scan.voxel_size, axis=1).mean())
