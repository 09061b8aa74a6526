"""How long jobs report, and how they are stopped."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with what is being done and the fraction finished. It cancels the job by raising `Cancelled`."""


def silent(message: str, fraction: float) -> None:
    """Ignore progress."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a step that covers `start` to `stop` of a larger job."""
    return lambda message, fraction: progress(message, start + (stop - start) * fraction)
