"""Reading what a batch wrote, and a task that ends its process."""

import csv
import os

import numpy as np


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def table(results):
    """The rows of `results.csv` by case."""
    return {row["case"]: row for row in rows(results / "results.csv")}


def landmarks(path):
    return np.array([(float(row["y"]), float(row["x"])) for row in rows(path)])


def contents(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in files if ".batch" not in path.parts}


def fatal_at_13(item, progress):
    if item == 13:
        os._exit(1)
    return item, os.getpid()
