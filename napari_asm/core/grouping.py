"""Grouping by key."""

from collections.abc import Iterable
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """The items of (key, item) pairs under each key, in order of first appearance."""
    groups: dict[K, list[T]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def rows_by(keys: Iterable[K]) -> dict[K, list[int]]:
    """The indices at which each key occurs, in order of first appearance."""
    return grouped((key, index) for index, key in enumerate(keys))
