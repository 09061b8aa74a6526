"""The command line: arguments in, a workflow called, text out.

A command's module imports only typer at its top, and its workflow inside the command, so that `--help` is quick.
"""

import gc
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from napari_asm import __version__
from napari_asm.cli import (
    agreement,
    analyse,
    demo,
    evaluate,
    exporting,
    importing,
    measure,
    propagate,
    relink,
    segment,
    train,
    workbench,
)
from napari_asm.cli.console import examples, say
from napari_asm.cli.flags import with_flags
from napari_asm.core.errors import Cancelled, InputError, mention

INTERRUPTED = 130

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback(
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples(
        "napari-asm demo -o demo",
        "napari-asm import images landmarks -o lungs",
        "napari-asm train lungs -o lungs.asm",
        "napari-asm segment lungs.asm new_images -o results",
    ),
)
def root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Learn to outline a structure from a handful of examples. With no command, open the workbench in napari."""
    if version:
        print(f"napari-asm {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        workbench.start(None)


app.command("open", epilog=workbench.EXAMPLES)(workbench.open_workbench)
app.command("demo", epilog=demo.EXAMPLES)(demo.demo)
app.command("import", epilog=importing.EXAMPLES)(importing.import_)
app.command("export", epilog=exporting.EXAMPLES)(exporting.export)
app.command("train", epilog=train.EXAMPLES)(train.train)
app.command("settings", epilog=train.SETTINGS_EXAMPLES)(train.list_settings)
app.command("segment", epilog=segment.EXAMPLES)(segment.segment)
app.command("propagate", epilog=propagate.EXAMPLES)(propagate.propagate)
app.command("measure", epilog=measure.EXAMPLES)(measure.measure)
app.command("evaluate", epilog=evaluate.EXAMPLES)(evaluate.evaluate)
app.command("agreement", epilog=agreement.EXAMPLES)(agreement.agreement)
app.command("analyse", epilog=analyse.EXAMPLES)(analyse.analyse)
app.command("relink", epilog=relink.EXAMPLES)(relink.relink)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. A user's mistake gives one line, not a traceback."""
    try:
        app(list(arguments), prog_name="napari-asm")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # typer's answer to Ctrl-C
            return _fail("Interrupted. Everything saved so far is whole.", INTERRUPTED)
        return int(stop.code or 0)
    except (KeyboardInterrupt, Cancelled):
        return _fail("Interrupted. Everything saved so far is whole.", INTERRUPTED)
    except InputError as error:
        return _fail(with_flags(f"Error: {error}" + (f" ({mention(error.option)})" if error.option else "")))
    except OSError as error:
        return _fail(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
    except MemoryError:
        return _fail("Error: out of memory. Close other programs, or use smaller images or fewer --jobs.")
    return 0


def main() -> None:
    # Our own threads fill the cores. BLAS's would spin against them, and it reads these only when it is loaded.
    for name in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")
    status = run(sys.argv[1:])
    gc.freeze()  # searching the libraries' objects for garbage at exit is a tenth of a short run
    sys.exit(status)


def _fail(message: str, status: int = 1) -> int:
    say(" ".join(message.splitlines()), error=True)
    return status
