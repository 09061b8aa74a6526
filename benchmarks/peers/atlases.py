"""Multi-atlas registration with ANTs: SyN with its defaults from each example, then the mean of the warped labels."""

import tempfile
from functools import partial

import ants
import numpy as np

from benchmarks.peers.volume_exchange import Segmenter, serve


def as_image(values: np.ndarray, spacing: np.ndarray) -> ants.ANTsImage:
    return ants.from_numpy(values.astype(np.float32), spacing=spacing.tolist())


def segment(atlases: list[tuple[np.ndarray, ...]], volume: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    fixed, votes = as_image(volume, spacing), np.zeros((atlases[0][1].max() + 1, *volume.shape), np.float32)
    for moving, truth, own in atlases:
        with tempfile.TemporaryDirectory() as folder:
            warps = ants.registration(fixed, as_image(moving, own), "SyN", outprefix=f"{folder}/")["fwdtransforms"]
            for label, vote in enumerate(votes):
                vote += ants.apply_transforms(fixed, as_image(truth == label, own), warps).numpy()
    return votes.argmax(axis=0).astype(np.uint8)


def train(name: str, examples: list[tuple[np.ndarray, ...]], share: float) -> Segmenter:
    return partial(segment, examples[: max(round(share * len(examples)), 1)])


if __name__ == "__main__":
    serve(train, warm=False)
