"""The exceptions that callers are expected to handle."""

import re
from collections.abc import Callable


class InputError(ValueError):
    """Something the user gave cannot be used.

    Parameters
    ----------
    message : str
        Names the file or case, and the cause.
    option : str, optional
        The keyword that settles it, such as "pixel_size". The command line shows its flag.
    """

    def __init__(self, message: str = "", option: str | None = None) -> None:
        super().__init__(message)
        self.option = option

    def about(self, subject: object) -> "InputError":
        """The same error with `subject`, a file or a case, named first unless it is already.

        Parameters
        ----------
        subject : object
            A path or a case's name.

        Returns
        -------
        InputError
        """
        return self if str(self).startswith(str(subject)) else InputError(f"{subject}: {self}", self.option)


def mention(option: str, value: str | None = None) -> str:
    """A keyword of the API as a remark names it, such as `orientation=flip-y`. The command line shows it as a flag."""
    return f"`{option}`" if value is None else f"`{option}={value}`"


def spell_options(text: str, spell: Callable[[str, str | None], str]) -> str:
    """The text with each `mention` replaced by `spell(option, value)`."""
    return re.sub(r"`([a-z]+(?:_[a-z]+)*)(?:=([^`]+))?`", lambda found: spell(*found.groups()), text)


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
