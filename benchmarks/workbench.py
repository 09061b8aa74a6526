"""How the workbench responds, in a real window: `xvfb-run -a python -m benchmarks.workbench DATA_FOLDER`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from statistics import median

import napari
import numpy as np
from qtpy.QtCore import QTimer

from benchmarks.simulated_user import lung_project
from napari_asm.core.arrays import Array
from napari_asm.core.shapes.pins import Pin
from napari_asm.gui.plugin.launch import open_window
from napari_asm.io.project.store import Project, create_project, open_project
from napari_asm.workflows.samples import bones, write_sample_project
from tests.support.window import Window, pause, wait_until


def median_ms(
    action: Callable[[int], object], repeats: Iterable[int], clock: Callable[[], float] = time.thread_time
) -> float:
    times = []
    for number in repeats:
        start = clock()
        action(number)
        times.append(clock() - start)
    return 1000 * median(times)


def update_costs(window: Window, project: Project) -> None:
    """Without the painting that follows, which is the same for all and depends on the graphics card."""
    window.bench.open(project.path)
    window.settle()
    session = window.session
    session.open(project.case_ids[-1])
    window.settle()
    draft, template, player = session.editor.draft, project.template, session.player
    assert template is not None
    shapes = window.viewer.add_shapes([draft.shape[span] for span in template.slices], shape_type="polygon")
    assign = median_ms(lambda n: setattr(shapes, "data", [draft.shape[s] + n / 9 for s in template.slices]), range(60))
    frame = median_ms(lambda n: player.seek(n * player.n_steps / 120), range(120))
    player.finish()
    pins = [Pin(tuple(draft.shape[5] + n / 5)) for n in range(60)]
    drag = median_ms(lambda n: session.preview(session.corrector.refit(draft, [pins[n]])), range(60))
    window.viewer.layers.remove(shapes)
    print(f"| Lungs, {template.n_landmarks} landmarks | CPU ms | Ratio |\n|---|---|---|")
    rows = {"Assigning the contour to `Shapes.data`": assign, "Animation frame": frame, "Drag with its refit": drag}
    for name, cost in rows.items():
        print(f"| {name} | {cost:.1f} | {cost / assign:.2f} |")


def project_sizes(window: Window, folder: Path) -> None:
    """Every case is a proposal with its own file, on one of 16 generated images."""
    small = write_sample_project(bones(16), folder / "images", 16)
    originals = [replace(c, image=small.image_ref(small.image_path(c)), status="proposed") for c in small.cases()]
    print("\n| Cases | Open (ms) | All states listed (ms) | Switch case (ms) |\n|---|---|---|---|")
    for size in (50, 5000):
        project = create_project(folder / str(size), small.template)
        project.add_cases(replace(originals[n % len(originals)], id=f"case {n}") for n in range(size))
        opening = np.median([_open(window, project) for _ in range(3)], axis=0)

        def switch(_: int) -> None:
            window.bench.act(lambda session: session.step(1))
            wait_until(lambda: not window.session.is_loading)
            window.dock.refresh()

        switching = median_ms(switch, range(20), time.perf_counter)
        print(f"| {size:,} | {opening[0]:.0f} | {opening[1]:.0f} | {switching:.0f} |")


def _open(window: Window, project: Project) -> tuple[float, float]:
    window.bench.close()
    pause(0.3)
    start = time.perf_counter()
    window.bench.open(project.path)
    wait_until(lambda: window.session and not window.session.problem)
    shown = time.perf_counter()
    wait_until(lambda: window.session.cases.scanned)
    return 1000 * (shown - start), 1000 * (time.perf_counter() - start)


class Heartbeat:
    """The longest time for which the GUI thread did not come round to a timer, by the clock and in its CPU time."""

    def __init__(self) -> None:
        self.last, self.longest = _clocks(), np.zeros(2)
        self.timer = QTimer()
        self.timer.timeout.connect(self._beat)
        self.timer.start(10)

    def report(self, what: str, action: Callable[[], object]) -> None:
        start, self.last, self.longest = time.perf_counter(), _clocks(), np.zeros(2)
        action()
        pause(0.1)
        stall, busy = 1000 * self.longest
        print(f"| {what} | {time.perf_counter() - start:.1f} | {stall:.0f} | {busy:.0f} |", flush=True)

    def _beat(self) -> None:
        before, self.last = self.last, _clocks()
        self.longest = np.maximum(self.longest, self.last - before)


def _clocks() -> Array:
    return np.array([time.perf_counter(), time.thread_time()])


def first_run(path: Path) -> None:
    project, window = open_project(path), Window(open_window())
    heart = Heartbeat()

    def open_it() -> None:
        window.bench.open(path)
        wait_until(lambda: window.session and not window.session.problem)

    def propose() -> None:
        window.session.open(project.case_ids[-1])
        window.settle()

    def watch() -> None:
        window.key("W")
        window.settle()
        wait_until(lambda: not window.session.player.playing)

    def drag() -> None:
        window.drag(window.session.editor.draft.shape[3] + np.linspace(0, 8, 10)[:, None])

    heart.report("Compiling napari's drawing tools, and opening a project", open_it)
    heart.report("Compiling and training", window.settle)
    heart.report("The first proposal", propose)
    heart.report("Watching a search", watch)
    heart.report("The first drag", drag)
    window.viewer.close()


def plain_napari(path: Path) -> None:
    project, viewer = open_project(path), napari.Viewer()
    pause(1)
    heart, pixels = Heartbeat(), project.load_plane(project.case(project.case_ids[0]))
    heart.report("Plain napari: adding the image", lambda: viewer.add_image(pixels))
    heart.report("Plain napari: adding its first Shapes layer", viewer.add_shapes)
    viewer.close()


def cold_runs(folder: Path) -> None:
    """Each in a new process, with nothing compiled."""
    project = write_sample_project(bones(8), folder / "cold", 4)
    print(
        "\n| Cold first run | Takes (s) | Longest stall (ms) | In its CPU time (ms) |\n|---|---|---|---|",
        flush=True,
    )
    for run in (first_run, plain_napari):
        cache = {"NUMBA_CACHE_DIR": str(folder / run.__name__)}
        command = [sys.executable, "-m", "benchmarks.workbench", run.__name__, str(project.path)]
        subprocess.run(command, env=os.environ | cache, check=True)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        window = Window(napari.Viewer())
        update_costs(window, lung_project(data, Path(scratch) / "lungs", n_accepted=40)[0])
        project_sizes(window, Path(scratch))
        window.viewer.close()
        cold_runs(Path(scratch))


if __name__ == "__main__":
    {"first_run": first_run, "plain_napari": plain_napari}.get(sys.argv[1], main)(Path(sys.argv[-1]))
