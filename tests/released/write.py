"""Save a project and models in today's formats, once per format version: `python -m tests.released.write FOLDER`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import napari_asm as asm
from napari_asm.core.methods import train_model
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.workflows.samples import bones, houses, organs, write_sample_project
from napari_asm.workflows.train import array_training_set
from tests.core.methods.cascade.test_objects import TEMPLATE as WORM_TEMPLATE
from tests.core.methods.cascade.test_objects import dish
from tests.released.test_released import image_for


def forget_place(project):
    project.describe_cases(
        replace(c, image=replace(c.image, absolute=c.image.relative, stamp="")) for c in project.cases()
    )


def volume_project(folder):
    """An accepted volume with its voxels, one excluded with a note, and one absent."""
    project = write_sample_project(organs(3, seed=11), folder, 1)
    _, excluded, absent = project.cases()
    project.save_case(replace(excluded.annotated(None, "excluded"), note="moved"))
    project.save_case(absent.annotated(None, "absent"))
    forget_place(project)
    return project


def worm_model():
    rng = np.random.default_rng(11)
    rows = [(image, shape, shapes) for image, shapes in (dish(rng) for _ in range(2)) for shape in shapes]
    data = array_training_set([row[0] for row in rows], [row[1] for row in rows], WORM_TEMPLATE)
    siblings = ([other for other in shapes if other is not shape] for _, shape, shapes in rows)
    return train_model(
        replace(data, examples=[replace(e, siblings=s) for e, s in zip(data.examples, siblings, strict=True)])
    )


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
    template = template.with_measurement(
        asm.Measurement("neck", "distance", sites=(template.site("head"), template.site("neck")))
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
    forget_place(project)

    textured = houses(4, seed=11)
    corners = asm.Template((asm.Part("house", "closed", 5, tuple(range(5))),))
    models = {
        "cascade": asm.train(project),
        "cascade-texture": asm.train(textured.images, [shape[::5] for shape in textured.shapes], template=corners),
        "profiles": asm.train(project, method="profiles", locate=True, n_levels=2),
        "optimal-features": asm.train(project, method="optimal-features", n_levels=2),
    }
    volumes, organ = volume_project(folder / "volumes"), organs(1, seed=11)
    coloured = [np.dstack([image, 255 - image, image // 2]) for image in sample.images[:4]]
    drawn = [case.annotation.shape(template) for case in list(project.cases())[:3]]
    models |= {
        "cascade-colour": asm.train(coloured[:3], drawn, template=template),
        "cascade-worms": worm_model(),
        "surface": asm.train(organ.images, [organ.labels[0] == 1], pixel_sizes=organ.pixel_size, effort=0.1),
    }
    np.save(folder / "house.npy", houses(1, seed=12).images[0])
    np.save(folder / "cascade-colour.npy", coloured[3])
    np.save(folder / "cascade-worms.npy", dish(np.random.default_rng(12))[0].astype(np.float16))
    np.save(folder / "surface.npy", organs(1, seed=12).images[0])
    fits = {}
    for name, model in models.items():
        asm.save_model(model, folder / f"{name}.asm")
        fit = model.fit(image_for(folder / f"{name}.asm"))
        fits[name] = {"landmarks": fit.landmarks.round(3).tolist(), "confidence": round(fit.confidence, 3)}
    shapes = {c.id: c.annotation.shape(template).round(4).tolist() for c in project.cases() if c.status == "accepted"}
    (folder / "expected.json").write_text(
        json.dumps({"fits": fits, "shapes": shapes, "volumes": asm.measurement_table(volumes).rows[0]})
    )


if __name__ == "__main__":
    write(Path(sys.argv[1]))
