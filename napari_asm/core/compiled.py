"""Compiling loops with numba, and keeping the result on disk where that is possible."""

import inspect
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The decorator `numba.njit(cache=True, nogil=True, **options)`, which also works with nowhere to cache."""

    def decorate(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        locators = config.CACHE_LOCATOR_CLASSES
        if not locators and not _is_writable(Path(inspect.getfile(function)).parent / "__pycache__"):
            config.CACHE_LOCATOR_CLASSES = "UserProvidedCacheLocator,UserWideCacheLocator"
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # the user's cache folder is not writable either
            return numba.njit(nogil=True, **options)(function)
        finally:
            config.CACHE_LOCATOR_CLASSES = locators

    return decorate


@cache
def _is_writable(folder: Path) -> bool:
    """Whether a file can be made there. numba asks `tempfile`, which on Windows tries forever if it cannot."""
    try:
        folder.mkdir(exist_ok=True)
        (probe := folder / uuid.uuid4().hex).touch(exist_ok=False)
        probe.unlink()
    except OSError:
        return False
    return True
