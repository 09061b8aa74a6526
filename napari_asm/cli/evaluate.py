"""`napari-asm evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import (
    METHOD_HELP,
    Objects,
    OutputFolder,
    Overwrite,
    ProjectArgument,
    Scheduler,
    Seed,
    Unlabelled,
    parse_settings,
)

EXAMPLES = examples(
    "napari-asm evaluate lungs -o report --learning-curve",
    'napari-asm evaluate lungs -o report --method cascade --method "profiles preset=behiels"',
    'napari-asm evaluate lungs -o report --method profiles --vary "n_levels=3 4 5" --choose best.asm',
)


def evaluate(
    project: ProjectArgument,
    output: OutputFolder,
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="NAME", help=f"{METHOD_HELP} NAME=VALUE words may follow it. Repeatable."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting for every method that has it. Repeatable."),
    ] = None,
    vary: Annotated[
        list[str] | None, typer.Option(metavar='"NAME=A B"', help="Compare these values of a setting. Repeatable.")
    ] = None,
    folds: Annotated[str, typer.Option(metavar="N|loo", help="The number of folds, or loo to leave one out.")] = "5",
    holdout: Annotated[
        float | None, typer.Option(metavar="FRACTION", help="Test once, on this fraction of the cases.")
    ] = None,
    objects: Objects = None,
    unlabelled: Unlabelled = True,
    learning_curve: Annotated[
        bool, typer.Option("--learning-curve", help="Also train on fewer cases, to see whether more would help.")
    ] = False,
    include_proposals: Annotated[
        bool, typer.Option("--include-proposals", help="Count proposals accepted unchanged as truth.")
    ] = False,
    choose: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Train the best setting on all cases, and save it here.")
    ] = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Measure accuracy by cross-validation.

    Writes DIR/report.html and its CSV tables. Cases of one subject, and copies of an image, stay in one fold.
    """
    with progress_bar() as progress:
        from napari_asm.core.methods import DEFAULT_METHOD
        from napari_asm.workflows.evaluate.run import evaluate as run_evaluation
        from napari_asm.workflows.evaluate.variants import Variant

        words = [text.split() or [""] for text in methods or [DEFAULT_METHOD]]
        values = {name: [value] for name, value in parse_settings(settings).items()}
        values |= {name: _values(text) for name, text in parse_settings(vary).items()}
        result = run_evaluation(
            project,
            output,
            methods=[Variant(method, parse_settings(pairs)) for method, *pairs in words],
            vary=values,
            folds=folds,
            holdout=holdout,
            objects=objects,
            unlabelled=unlabelled,
            include_proposals=include_proposals,
            learning_curve=learning_curve,
            choose=choose,
            seed=seed,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    say(result.summary())
    say(f"Report: {result.report}" + (f"\nModel: {choose}" if choose else ""))


def _values(text: str) -> list[str]:
    """Values between spaces, so that one may be a list with commas; with no space, values between commas."""
    return [word.strip(",") for word in text.split()] if " " in text else text.split(",")
