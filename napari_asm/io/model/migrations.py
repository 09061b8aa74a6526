"""Bringing the header of a model file up to today's format, one version at a time."""

from collections.abc import Callable
from typing import Any

Header = dict[str, Any]


_FORMAT_1_LAYOUT = {
    "patch cells": 4,
    "patch cell": 3,
    "patch grey weight": 0.4,
    "patch floor": 0.5,
    "patch inside grid": 6,
    "window cell": 4,
    "window cells per radius": 3.0,
    "strip half": 6,
    "strip wide half": 15,
    "strip reach": 6,
    "texture octaves": 3,
    "texture pools": 4,
    "inside beyond": -0.3,
    "trait fine spacing": 0.02,
    "trait coarse spacing": 0.07,
    "trait directions unit": 32,
    "trait evenness unit": 56,
    "trait shape unit": 0.87,
}
_FORMAT_1_FIELDS: dict[str, Header] = {
    "model": {"reorients": False, "channels": []},
    "verifier": {"spacing": 0.07},
    "locator": {"habits": None, "repeats": [2, 2, 2], "n_candidates": 16},
    "regression": {"iterations": 2},
    "border": {"iterations": 3},
    "judge": {
        "weights": [-7.9, 8.1, 3.8, -4.3, -2.4, -2.7, 0, 0, 0, 0],
        "error_weights": [[0.14, -1.3, 1, 0, 0, 0, 0, 0]] * 2,
        "border": None,
        "hand": None,
        "overhang": 1.0,
        "n_examples": 1,
    },
}
"""What format 1 left to constants. Its models also saw images as they were stored, and without their colour."""


def _from_format_1(header: Header) -> None:
    header["layout"] = _FORMAT_1_LAYOUT
    _add_fields(header["model"])


def _add_fields(node: Any) -> None:
    if isinstance(node, dict) and "type" in node:
        for child in node["fields"].values():
            _add_fields(child)
        node["fields"] |= _FORMAT_1_FIELDS.get(node["type"], {})
    elif isinstance(node, list):
        for child in node:
            _add_fields(child)


MIGRATIONS: dict[int, Callable[[Header], None]] = {1: _from_format_1}
"""By the version that it reads: a function that changes the header, in place, to the next version."""
