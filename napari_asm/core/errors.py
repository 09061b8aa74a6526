"""The exceptions that callers are expected to handle."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the file or case, and the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
