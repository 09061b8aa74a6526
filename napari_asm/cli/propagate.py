"""`napari-asm propagate`."""

from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import ModelArgument, ProjectArgument

EXAMPLES = examples(
    "napari-asm propagate hearts heart.asm", "napari-asm propagate hearts heart.asm --from cine_plane0 --reach 3"
)


def propagate(
    project: ProjectArgument,
    model: ModelArgument,
    sources: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="CASE", help="Start from this case, not from all accepted ones. Repeatable."),
    ] = None,
    reach: Annotated[int | None, typer.Option(min=1, metavar="N", help="The most planes to go each way.")] = None,
) -> None:
    """Carry outlines through their stacks.

    Each plane's search starts from its neighbour's outline, and the fit is saved as a proposal.
    """
    with progress_bar() as progress:
        from napari_asm.workflows.propagate import propagate as run

        result = run(project, model, sources or None, reach=reach, progress=progress)
    for cause in result.failed.values():
        say(f"Failed: {cause}", error=True)
    say(f"Proposed on {len(result.proposed)} planes, {len(result.absent)} of them as absent: {project}")
    if result.failed:
        raise typer.Exit(1)
