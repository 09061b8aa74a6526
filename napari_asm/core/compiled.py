"""Compiling loops with numba, and keeping the result on disk where that is possible."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit(cache=True, nogil=True, **options)`, but quicker to load, and it works without a cache."""

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # neither the package's folder nor the user's cache folder is writable
            kernel._cache = _Cache(function)
        return kernel

    return decorate


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports its whole compiler and SciPy, which takes longer than most commands' work."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # a damaged file, which compiling will replace
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next run its time
            super().save_overload(signature, result)
