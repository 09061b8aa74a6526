"""The plain SciPy baseline as two commands. Each ends by printing the seconds that its own work took.

python -m benchmarks.plain_commands BASELINE train IMAGES SHAPES.npy MODEL
python -m benchmarks.plain_commands BASELINE segment IMAGES MODEL OUTPUT
"""

import importlib
import pickle
import sys
import time
from pathlib import Path
from types import ModuleType

import numpy as np
from PIL import Image, ImageDraw


def train(baseline: ModuleType, images: Path, shapes: Path, model: Path) -> float:
    pixels = [np.asarray(Image.open(path), float) for path in sorted(images.iterdir())]
    began = time.perf_counter()
    trained = baseline.OptimalFeatures(pixels, np.load(shapes)[..., ::-1])
    seconds = time.perf_counter() - began
    model.write_bytes(pickle.dumps(trained))
    return seconds


def segment(baseline: ModuleType, images: Path, model: Path, output: Path) -> float:
    trained, seconds = pickle.loads(model.read_bytes()), 0.0
    output.mkdir()
    for path in sorted(images.iterdir()):
        pixels = np.asarray(Image.open(path), float)
        began = time.perf_counter()
        shape = trained.fit(pixels)
        seconds += time.perf_counter() - began
        np.savetxt(output / f"{path.stem}.csv", shape, delimiter=",")
        mask = Image.new("L", pixels.shape[::-1])
        ImageDraw.Draw(mask).polygon(shape.ravel().tolist(), fill=1)
        mask.save(output / path.name)
    return seconds


if __name__ == "__main__":
    source, command, *paths = map(Path, sys.argv[1:])
    sys.path.insert(0, str(source.parent))
    print({"train": train, "segment": segment}[command.name](importlib.import_module(source.stem), *paths))
