"""Save a project and models in today's formats, once per format version: `python tests/released/write.py FOLDER`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.workflows.samples import bones, houses, write_sample_project


def write(folder):
    sample = bones(7, seed=11)
    project = write_sample_project(sample, folder / "project", 5)
    bone, ossicle = project.template.parts
    template = asm.Template(
        (
            asm.Part.from_counts(bone.name, "open", bone.names, [1] * len(bone.between)),
            asm.Part.from_counts(ossicle.name, "closed", ossicle.names, [2] * len(ossicle.between), ossicle.clockwise),
        )
    )
    project.set_template(template)
    first, proposed, begun = (project.case(sample.names[n]) for n in (0, 5, 6))
    shape = first.annotation.shape(template)
    shape[1] = np.nan
    project.save_case(first.annotated(Annotation.from_shape(template, shape), "accepted", "second"))
    pins = (asm.Pin((50.0, 60.0)), asm.Pin((70.0, 80.0), 2))
    project.save_case(
        proposed.annotated(Annotation.from_shape(template, shape + 1, "corrected", 0.7, pins), "proposed")
    )
    project.save_case(begun.annotated(Annotation({bone.name: Outline(sample.shapes[6][:9], shape[:1])}), "empty"))
    project.describe_cases(replace(c, image=replace(c.image, absolute=c.image.relative)) for c in project.cases())

    textured = houses(4, seed=11)
    corners = asm.Template((asm.Part("house", "closed", 5, tuple(range(5))),))
    models = {
        "cascade": asm.train(project),
        "cascade-texture": asm.train(textured.images, [shape[::5] for shape in textured.shapes], template=corners),
        "profiles": asm.train(project, method="profiles", locate=True, n_levels=2),
        "optimal-features": asm.train(project, method="optimal-features", n_levels=2),
    }
    np.save(folder / "house.npy", houses(1, seed=12).images[0])
    fits = {}
    for name, model in models.items():
        asm.save_model(model, folder / f"{name}.asm")
        image = np.load(folder / "house.npy") if name == "cascade-texture" else project.load_plane(begun)
        fit = model.fit(image)
        fits[name] = {"landmarks": fit.landmarks.round(3).tolist(), "confidence": round(fit.confidence, 3)}
    shapes = {c.id: c.annotation.shape(template).round(4).tolist() for c in project.cases() if c.status == "accepted"}
    (folder / "expected.json").write_text(json.dumps({"fits": fits, "shapes": shapes}))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
