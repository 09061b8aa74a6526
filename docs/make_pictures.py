"""Make docs/images from the generated bones: `xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.make_pictures`."""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from qtpy.QtCore import QBuffer, QPoint
from qtpy.QtWidgets import QWidget

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.template import Part
from napari_asm.gui.plugin.launch import open_window
from napari_asm.workflows.samples import Sample, bones, write_sample_project
from tests.support.window import Window, pause

IMAGES = Path(__file__).parent / "images"
ARROW = np.array([(0, 0), (0, 24), (6, 19), (10, 28), (14, 26), (10, 17), (17, 17)])
GIF_WIDTH = 800


def grab(widget: QWidget) -> Image.Image:
    pause(0.15)
    widget.grab().save(buffer := QBuffer(), "PNG")
    return Image.open(io.BytesIO(bytes(buffer.data()))).convert("RGB")


class Camera:
    """Pictures of the canvas and the dock."""

    def __init__(self, window: Window) -> None:
        self.window, self.main = window, window.dock.window()
        self.frames: list[tuple[Image.Image, int]] = []

    def picture(self, pointer: Array | None = None) -> Image.Image:
        self.window.dock.refresh()
        image, canvas = grab(self.main), self.window.canvas
        if pointer is not None:
            tip = canvas.mapTo(self.main, self.window.on_screen(pointer))
            ImageDraw.Draw(image).polygon([(x + tip.x(), y + tip.y()) for x, y in ARROW], "white", "black")
        corner = canvas.mapTo(self.main, QPoint(0, 0))
        return image.crop((corner.x(), corner.y(), image.width, corner.y() + canvas.height()))

    def shoot(self, name: str, image: Image.Image | None = None) -> None:
        (image or self.picture()).save(IMAGES / f"{name}.webp", quality=80)

    def film(self, milliseconds: int, pointer: Array | None = None) -> None:
        image = self.picture(pointer)
        size = GIF_WIDTH, round(image.height * GIF_WIDTH / image.width)
        self.frames.append((image.resize(size, Image.Resampling.LANCZOS), milliseconds))

    def save_film(self) -> None:
        """With one palette, so that each frame holds only what has changed."""
        images, durations = zip(*self.frames, strict=True)
        pixels = np.concatenate([np.asarray(image).reshape(-1, 3) for image in images[::3]])
        vivid = pixels[np.ptp(pixels, axis=1) > 12]
        found = Image.fromarray(vivid[None]).quantize(63, Image.Quantize.MAXCOVERAGE, kmeans=3).getpalette() or []
        palette = Image.new("P", (1, 1))
        palette.putpalette([*np.repeat(np.linspace(0, 255, 48).astype(int), 3), *found[: 3 * 63]])
        first, *others = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
        first.save(IMAGES / "demo.gif", save_all=True, append_images=others, duration=durations, loop=0, optimize=True)


def draw(window: Window, part: Part, points: Array) -> None:
    """An open contour click by click, a closed one with the lasso."""
    if part.kind == "closed":
        window.drag(list(points))
        return
    for point in points:
        window.click(point)
    window.key("Return")


def outline_first_case(window: Window, camera: Camera, sample: Sample) -> None:
    (bone, ossicle), (long, small) = sample.template.parts, (sample.shapes[0][s] for s in sample.template.slices)
    window.press("Path")
    draw(window, bone, long)
    for index in bone.fixed[1:-1]:
        window.click(long[index])
    window.press("Lasso")
    draw(window, ossicle, small)
    for index in ossicle.fixed:
        window.click(small[index])
    table = window.show_tab("Template").table
    names = [(0, 0, bone.name), (len(bone.names), 0, ossicle.name)]
    for line, place, name in names + [(n, 1, name) for n, name in enumerate(bone.names + ossicle.names)]:
        table.item(line, place).setText(name)
        window.settle()
    camera.shoot("first-case")
    window.show_tab("Cases")
    window.key("Return")
    window.settle()


def outline_second_case(window: Window, camera: Camera, sample: Sample) -> None:
    window.press("Clear")
    for part, span in sample.template.spans():
        points = sample.shapes[1][span]
        draw(window, part, points)
        for number, index in enumerate(part.fixed):
            if (part.kind, number) == ("open", 2):
                window.settle()
                camera.shoot("next-landmark")
            window.click(points[index])
    window.key("Return")
    window.settle()


def watch(window: Window, camera: Camera) -> None:
    window.show_tab("Search")
    window.key("W")
    window.settle()
    player = window.session.player
    for position in np.linspace(0, player.n_steps - 1, 22):
        player.seek(position)
        camera.film(130)
    assert player.recording is not None
    player.seek([n for n, step in enumerate(player.recording.steps) if step.lines is not None][-1])
    camera.shoot("search")
    window.key("Escape")
    window.show_tab("Cases")
    camera.film(900)


def correct(window: Window, camera: Camera, sample: Sample, number: int) -> None:
    """Pull a landmark well out, to show the rest following, and drop it on its true place."""
    template = window.session.project.template
    assert template is not None
    own, true = (
        window.session.editor.draft.shape[template.index("neck")],
        sample.shapes[number][sample.template.index("neck")],
    )
    path = np.concatenate(
        [np.linspace(own, own + np.array([10, -16]), 6), np.linspace(own + np.array([10, -16]), true, 6)]
    )
    camera.film(500, path[0])
    places = iter(path[1:])
    window.drag(path, moved=lambda: camera.film(110, next(places)))
    camera.film(1200, path[-1])


def main() -> None:
    sample, window = bones(24), Window(open_window())
    camera = Camera(window)
    with tempfile.TemporaryDirectory() as scratch:
        project = write_sample_project(sample, Path(scratch) / "bones", 0)
        project.set_template(None)
        window.bench.open(project.path)
        window.settle()
        outline_first_case(window, camera, sample)
        outline_second_case(window, camera, sample)
        watch(window, camera)
        correct(window, camera, sample, 2)
        camera.shoot("pins")
        for _ in range(3):
            window.key("Return")
            window.settle()
            camera.film(700)
        window.press("Segment all the rest")
        window.settle()
        camera.film(2000)
        camera.shoot("review")
        camera.save_film()
        window.bench.open(write_sample_project(sample, Path(scratch) / "all" / "bones", 24).path)
        window.settle()
        results = window.show_tab("Results")
        window.press("Analyse shapes")
        window.settle()
        camera.shoot("scores", grab(results.plot))
    window.viewer.close()


if __name__ == "__main__":
    main()
