"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_asm.core.errors import InputError

METHOD_HELP = "cascade (the default), optimal-features or profiles; for volumes, surface."
ProjectArgument = Annotated[Path, typer.Argument(help="A project folder.")]
ModelArgument = Annotated[Path, typer.Argument(help="A model file from `train`.")]
Objects = Annotated[
    Literal["one", "all"] | None,
    typer.Option(help="Find one object an image, or all: the default if an example held several."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Also replace files in DIR that you made or changed.")]
Unlabelled = Annotated[
    bool, typer.Option("--unlabelled/--no-unlabelled", help="Whether to learn from the cases with no outline too.")
]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")]
Method = Annotated[str | None, typer.Option(metavar="NAME", help=METHOD_HELP)]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same data and seed give the same result.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same files.")
]


def parse_settings(pairs: Iterable[str] | None) -> dict[str, str]:
    """`NAME=VALUE` words by setting name, in which a hyphen may stand for an underscore."""
    settings = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"write a setting as NAME=VALUE, not {pair!r}; `napari-asm settings` lists them")
        settings[name.strip().replace("-", "_")] = value.strip()
    return settings
