"""Make docs/images from generated images: `xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.make_pictures`."""

import io
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from qtpy.QtCore import QBuffer, QPoint

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.template import Part
from napari_asm.gui.plugin.launch import open_window
from napari_asm.workflows.samples import Sample, bones, organs, write_sample_project
from tests.support.window import SHIFT, Window, pause

IMAGES = Path(__file__).parent / "images"
ARROW = np.array([(0, 0), (0, 24), (6, 19), (10, 28), (14, 26), (10, 17), (17, 17)])
SIZE = 1100, 768
GIF_WIDTH = 880


class Camera:
    """Pictures of the canvas and the dock."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.frames: list[tuple[Image.Image, int]] = []

    def picture(self, pointer: Array | None = None) -> Image.Image:
        main, canvas, dock = self.window.main, self.window.canvas, self.window.dock
        pause(0.05)
        main.grab().save(buffer := QBuffer(), "PNG")
        image = Image.open(io.BytesIO(bytes(buffer.data()))).convert("RGB")
        if pointer is not None:
            tip = canvas.mapTo(main, self.window.on_screen(pointer))
            ImageDraw.Draw(image).polygon([(x + tip.x(), y + tip.y()) for x, y in ARROW], "white", "black")
        corner = canvas.mapTo(main, QPoint(0, 0))
        return image.crop((corner.x(), corner.y(), image.width, dock.mapTo(main, QPoint(0, dock.height())).y()))

    def shoot(self, name: str) -> None:
        self.window.settle()
        self.picture().save(IMAGES / f"{name}.webp", quality=80)

    def film(self, milliseconds: int, pointer: Array | None = None) -> None:
        image = self.picture(pointer)
        size = GIF_WIDTH, round(image.height * GIF_WIDTH / image.width)
        self.frames.append((image.resize(size, Image.Resampling.LANCZOS), milliseconds))

    def save_film(self) -> None:
        """With one palette, so that each frame holds only what has changed."""
        images, durations = zip(*self.frames, strict=True)
        pixels = np.concatenate([np.asarray(image).reshape(-1, 3) for image in images[::3]])
        tinted = pixels[np.ptp(pixels, axis=1) > 5]
        found = Image.fromarray(tinted[None]).quantize(87, Image.Quantize.MAXCOVERAGE, kmeans=3).getpalette() or []
        palette = Image.new("P", (1, 1))
        palette.putpalette([*np.repeat(np.linspace(0, 255, 40).astype(int), 3), *found[: 3 * 87]])
        first, *others = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
        first.save(IMAGES / "demo.gif", save_all=True, append_images=others, duration=durations, loop=0, optimize=True)


def draw(window: Window, part: Part, points: Array, camera: Camera | None = None) -> None:
    """Draw a contour click by click, and film some of the clicks."""
    if window.session.tool == "edit" or part.is_open != (window.session.tool == "path"):
        window.press("Line" if part.is_open else "Polygon")
    for number, point in enumerate(points):
        window.click(point)
        if camera and number % 4 == 3:
            camera.film(160, point)
    window.key("Return")


def rename(window: Window, cells: list[tuple[int, int, str]]) -> None:
    table = window.show_tab("Parts").table
    for line, place, name in cells:
        window.double_click_cell(table, line, place)
        window.type(name)
        window.key("Return")
        window.settle()


def accept(window: Window) -> None:
    window.key("Return")
    window.settle()


def outline_first_case(window: Window, camera: Camera, sample: Sample) -> None:
    for part, span in sample.template.spans():
        points = sample.shapes[0][span]
        draw(window, part, points, camera)
        for index in part.fixed[1:-1] if part.is_open else part.fixed:
            window.click(points[index])
    bone, ossicle = sample.template.parts
    landmarks = [(line, 1, name) for line, name in enumerate(bone.names + ossicle.names)]
    rename(window, [(0, 0, bone.name), (len(bone.names), 0, ossicle.name), *landmarks])
    camera.shoot("first-case")
    window.show_tab("Cases")
    camera.film(1200)
    accept(window)


def outline_second_case(window: Window, camera: Camera, sample: Sample) -> None:
    window.press("More for this case", "Clear")
    for part, span in sample.template.spans():
        points = sample.shapes[1][span]
        draw(window, part, points)
        for number, index in enumerate(part.fixed):
            if part.is_open and number == 2:
                camera.shoot("next-landmark")
            window.click(points[index])
    accept(window)


def watch(window: Window, camera: Camera) -> None:
    window.key("W")
    window.settle()
    for position in np.linspace(0, window.session.player.n_steps - 1, 14):
        window.bench.act(lambda session, position=position: session.watch(lambda player: player.seek(position)))
        camera.film(170)
    window.key("Escape")
    camera.film(900)


def correct(window: Window, camera: Camera, true: Array) -> None:
    """Pull a landmark well out, to show the rest following, and drop it on its true place."""
    draft = window.session.editor.draft
    own = draft.shape[draft.template.index("neck")]
    out = own + np.array([10, -16])
    path = np.concatenate([np.linspace(own, out, 6), np.linspace(out, true, 6)])
    camera.film(500, path[0])
    places = iter(path[1:])
    window.drag(path, moved=lambda: camera.film(110, next(places)))
    camera.film(1200, path[-1])
    camera.shoot("pins")


def measure(window: Window, camera: Camera) -> None:
    draft = window.session.editor.draft
    for kind, names in (("Distance", ("top", "bottom")), ("Angle", ("head", "notch", "outer shaft"))):
        window.press("Add a measurement", kind)
        for name in names:
            window.click(draft.shape[draft.template.index(name)])
    window.settle()
    camera.film(1400)
    camera.shoot("measurements")


def review(window: Window, camera: Camera) -> None:
    window.press("Segment all the rest")
    window.settle()
    window.press("Thumbnails")
    window.press("Enlarge")
    grid = window.show_tab("Cases").grid
    window.settle()
    camera.film(1400)
    window.click_cell(grid, 3)
    window.click_cell(grid, 8, modifier=SHIFT)
    camera.shoot("review")
    camera.film(2000)


def picture_images(window: Window, scratch: Path) -> None:
    sample, camera = bones(24), Camera(window)
    project = write_sample_project(sample, scratch / "bones", 0)
    project.set_template(None)
    window.open(project.path)
    outline_first_case(window, camera, sample)
    outline_second_case(window, camera, sample)
    watch(window, camera)
    correct(window, camera, sample.shapes[2][sample.template.index("neck")])
    measure(window, camera)
    accept(window)
    review(window, camera)
    camera.save_film()

    window.bench.open(write_sample_project(sample, scratch / "all" / "bones", 24).path)
    window.settle()
    window.show_tab("Results")
    window.press("Enlarge")
    window.press("Shapes…")
    window.submit()
    camera.shoot("scores")


def picture_volumes(window: Window, scratch: Path) -> None:
    sample, camera = organs(4), Camera(window)
    project = write_sample_project(sample, scratch / "organs", 0)
    project.set_template(None)
    window.open(project.path)
    window.outline_organ(sample.labels[0] == 1)
    rename(window, [(0, 0, "bean")])
    window.show_tab("Cases")
    window.press("Axial")
    camera.shoot("volume-slices")
    accept(window)
    window.press("Axial")
    edge = window.edge_of_surface()
    window.drag(np.linspace(edge, edge - (0, 0, 1), 3))
    camera.shoot("volume-pin")
    window.press("3-D")
    window.show_tab("Model")
    camera.shoot("volume-3d")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch  # these projects are not to be listed as recent
        window = Window(open_window(), size=SIZE)
        picture_images(window, Path(scratch))
        picture_volumes(window, Path(scratch))
        window.viewer.close()


if __name__ == "__main__":
    main()
