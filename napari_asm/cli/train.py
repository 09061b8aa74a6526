"""`napari-asm train` and `napari-asm settings`."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import METHOD_HELP, Method, ProjectArgument, Seed, Unlabelled, parse_settings

EXAMPLES = examples(
    "napari-asm train lungs -o lungs.asm",
    "napari-asm train lungs -o lungs.asm --method optimal-features --no-align",
    "napari-asm train femurs -o femur.asm --preset behiels --set n_levels=3",
)
SETTINGS_EXAMPLES = examples("napari-asm settings profiles")


def train(
    project: ProjectArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Method = None,
    search: Annotated[
        str | None, typer.Option(metavar="NAME", help="The papers' methods: independent or min-cost-path.")
    ] = None,
    align: Annotated[
        bool | None, typer.Option("--align/--no-align", help="Whether to remove pose before modelling shape.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="behiels: that paper's choices, with profiles by default.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any setting that `napari-asm settings` lists. Repeatable."),
    ] = None,
    unlabelled: Unlabelled = True,
    seed: Seed = 0,
) -> None:
    """Train a model on a project's accepted cases, helped by its unlabelled ones."""
    with progress_bar() as progress:
        from napari_asm.workflows.train import train_project

        named: dict[str, Any] = {"search": search, "align": align, "preset": preset, "seed": seed}
        values = {name: value for name, value in named.items() if value is not None} | parse_settings(settings)
        model = train_project(project, output, method, values, unlabelled, progress)
    say(f"Trained {model.method} on {model.n_cases} cases with {model.template.n_landmarks} landmarks: {output}")


def list_settings(method: Annotated[str | None, typer.Argument(help=METHOD_HELP)] = None) -> None:
    """List a method's settings and their defaults."""
    from napari_asm.core.methods import DEFAULT_METHOD, make_settings

    defaults = make_settings(method or DEFAULT_METHOD, {})
    for name, field in type(defaults).model_fields.items():
        value = getattr(defaults, name)
        shown = ",".join(map(str, value)) if isinstance(value, tuple) else "(not set)" if value is None else value
        say(f"{name}={shown}" + (f"  [{field.title}]" if field.title else ""))
        say(textwrap.fill(field.description or "", 100, initial_indent="    ", subsequent_indent="    "))
