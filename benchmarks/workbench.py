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
from napari_asm.editing.canvas.hit_testing import Pointer
from napari_asm.gui.plugin.launch import open_window
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, create_project, open_project
from napari_asm.workflows.samples import bones, organs, write_sample_project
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


def update_costs(window: Window, project: Project, title: str, lengths: dict[str, float]) -> None:
    """Without the painting that follows, which is the same for all and depends on the graphics card.

    A drag is timed with its refit, its measurements in the dock and its lines, over the second half of its length.
    """
    session = window.open(project.path)
    session.open(project.case_ids[-1])
    window.settle()
    if session.case.volume:
        window.front.run("view_axial")
    for kind in ("width", "major axis"):
        session.measuring.begin(kind)
        session.measuring.click(Pointer(session.canvas.sight, session.editor.draft.shape[0]))
    window.settle()
    contours = [stroke.points for _, stroke in session.canvas.sight.strokes(session.editor.draft)]
    shapes = window.viewer.add_shapes(contours, shape_type="polygon", scale=session.view.plane.layer.scale)
    in_plane = np.isin(range(contours[0].shape[1]), session.canvas.sight.axes)
    assign = median_ms(lambda n: setattr(shapes, "data", [own + in_plane * n / 9 for own in contours]), range(60))
    window.viewer.layers.remove(shapes)
    rows = {"Assigning the contour to `Shapes.data`": assign}
    rows["Animation frame"] = median_ms(lambda n: session.player.seek(n * session.player.n_steps / 120), range(120))
    session.player.finish()
    for name, length in lengths.items():
        costs = []
        for held in contours[0][:: len(contours[0]) // 5]:
            gesture, outward = session.grab(held), held - contours[0].mean(axis=0)
            path = held + np.linspace(0.5, 1, 12)[:, None] * length * outward / np.linalg.norm(outward)
            costs.append(median_ms(lambda n, move=gesture.move, path=path: move(path[n]), range(len(path))))
            gesture.end()
        rows[name] = median(costs)
    print(f"\n| {title} | CPU ms | Ratio |\n|---|---|---|")
    for name, cost in rows.items():
        print(f"| {name} | {cost:.1f} | {cost / assign:.2f} |", flush=True)


def project_sizes(window: Window, folder: Path) -> None:
    """CPU time of all threads, with painting. Every case is a proposal, on one of 16 generated images."""
    small = write_sample_project(bones(16), folder / "images", 16)
    originals = [replace(c, image=small.image_ref(small.image_path(c)), status="proposed") for c in small.cases()]

    def copy(number: int) -> Case:
        """A case whose image has a name of its own, so that it is a row of its own."""
        case = originals[number % len(originals)]
        return replace(case, id=f"case {number}", image=replace(case.image, relative=f"{number}.png"))

    print(
        "\n| Cases | Open (ms) | All states listed (ms) | Switch case (ms) | Grid filled (ms) |\n|---|---|---|---|---|"
    )
    for size in (50, 5000):
        project = create_project(folder / str(size), small.template)
        project.add_cases(map(copy, range(size)))
        opening = np.median([_open(window, project) for _ in range(3)], axis=0)

        def switch(_: int) -> None:
            window.bench.act(lambda session: session.step(1))
            wait_until(lambda: not window.session.is_loading)
            pause()

        switching = median_ms(switch, range(20), time.process_time)
        print(f"| {size:,} | {opening[0]:.0f} | {opening[1]:.0f} | {switching:.0f} | {_fill_grid(window):.0f} |")


def _fill_grid(window: Window) -> float:
    window.settle()
    start = time.process_time()
    window.press("Thumbnails")
    window.settle()
    elapsed = time.process_time() - start
    window.press("List")
    return 1000 * elapsed


def _open(window: Window, project: Project) -> tuple[float, float]:
    window.bench.close()
    pause(0.3)
    start = time.process_time()
    window.bench.open(project.path)
    wait_until(lambda: window.session and not window.session.problem)
    shown = time.process_time()
    wait_until(lambda: window.session.cases.scanned)
    return 1000 * (shown - start), 1000 * (time.process_time() - start)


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
        window.canvas.setFocus()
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
        os.environ["XDG_CONFIG_HOME"] = scratch
        window = Window(napari.Viewer())
        lungs = lung_project(data, Path(scratch) / "lungs", n_accepted=5, n_cases=6)[0]
        update_costs(window, lungs, "Lungs, 80 landmarks", {"Drag of 8 pixels": 8, "Drag of 60 pixels": 60})
        volumes = write_sample_project(organs(3), Path(scratch) / "organs", 2)
        update_costs(window, volumes, "Two generated organs", {"Drag of 4 voxels": 4, "Drag of 12 voxels": 12})
        project_sizes(window, Path(scratch))
        window.viewer.close()
        cold_runs(Path(scratch))


if __name__ == "__main__":
    {"first_run": first_run, "plain_napari": plain_napari}.get(sys.argv[1], main)(Path(sys.argv[-1]))
