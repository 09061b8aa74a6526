"""Bringing the header of a model file up to today's format, one version at a time."""

from collections.abc import Callable
from typing import Any

Header = dict[str, Any]


def _from_format_1(model: Header) -> None:
    """Those models saw images as they were stored, and without their colour."""
    model["fields"] |= {"reorients": False, "channels": []}


MIGRATIONS: dict[int, Callable[[Header], None]] = {1: _from_format_1}
"""By the version that it reads: a function that changes the stored model, in place, to the next version."""
