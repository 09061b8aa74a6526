"""`napari-asm demo`."""

from pathlib import Path

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import Method, OutputFolder, Seed

EXAMPLES = examples("napari-asm demo -o demo", "napari-asm demo -o demo --method optimal-features")


def demo(output: OutputFolder = Path("napari-asm-demo"), method: Method = None, seed: Seed = 0) -> None:
    """Try it all on generated images, with no display."""
    with progress_bar() as progress:
        from napari_asm.core.methods import DEFAULT_METHOD
        from napari_asm.workflows import demo as workflow

        result = workflow.demo(output, method=method or DEFAULT_METHOD, seed=seed, progress=progress)
    say(f"Trained on {workflow.N_TRAIN} generated houses in {result.project}: {result.model}")
    say(f"Outlined {workflow.N_TEST} others: {result.results}")
    say(f"Mean overlap: {result.overlap:.3f}")
