import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import ImageFile, read_info
from napari_asm.io.project.case import new_cases
from napari_asm.io.project.store import create_project
from napari_asm.workflows.organ_ends import PlaneFit, follow_the_organ
from napari_asm.workflows.propagate import propagate
from napari_asm.workflows.propose import proposal_of
from napari_asm.workflows.samples import write_sample_project
from tests.support.stacks import BONES, bone_model, no_bone, plate, write_stack

TEMPLATE = BONES.template


def project_of(path):
    project = create_project(path.parent / "project", TEMPLATE)
    project.add_cases(new_cases(project.image_ref(path), read_info(path), "s", set()))
    return project


def accept(project, case_id, shape):
    project.save_case(project.case(case_id).annotated(Annotation.from_shape(TEMPLATE, shape), "accepted"))


def error(project, case_id, truth):
    return np.abs(project.case(case_id).annotation.shape(TEMPLATE) - truth).mean()


def test_propose_leaves_the_users_work_alone(tmp_path):
    project, model = write_sample_project(BONES, tmp_path, n_accepted=1), bone_model()
    proposal = Annotation.from_shape(TEMPLATE, BONES.shapes[0], "proposal")
    not_visible = Annotation.from_shape(TEMPLATE, BONES.shapes[0] * np.nan, "drawn")
    works = [
        (not_visible, "draft"),
        (Annotation({}), "draft"),
        (replace(proposal, origin="imported"), "proposed"),
        (replace(proposal, pins=(asm.Pin((5, 5)),)), "proposed"),
        (None, "absent"),
        (proposal, "excluded"),
        (proposal, "proposed"),
    ]
    for name, work in zip(BONES.names[1:], works, strict=False):
        project.save_case(project.case(name).annotated(*work))
    (tmp_path / "images" / "bone_011.png").unlink()

    asm.save_model(model, tmp_path / "m.asm")
    result = asm.propose(tmp_path, tmp_path / "m.asm", on_case=lambda _: accept(project, "bone_010", BONES.shapes[0]))
    assert result.proposed == ["bone_007", "bone_008", "bone_009"] and list(result.failed) == ["bone_011"]
    assert error(project, "bone_007", model.fit(BONES.images[7]).landmarks) < 1e-6


def test_beyond_its_ends_an_organ_is_proposed_as_absent(tmp_path):
    project = project_of(write_stack(tmp_path / "s.tif", [None, 0, 1, None, 2, None, None]))
    assert asm.propose(project, bone_model()).absent == ["s_plane0", "s_plane5", "s_plane6"]
    assert {case.status for case in project.cases()} == {"proposed"}
    gap = project.case("s_plane3").annotation
    assert gap.outlines and gap.confidence < 0.5 and error(project, "s_plane4", BONES.shapes[2]) < 2


@pytest.mark.parametrize(
    ("planes", "expected"),
    [
        ("x0 x7 a8 a9 a8 x8 x8 x8", "- - a a a - - -"),  # a look-alike beyond the ends
        ("a8 a9 a8 y9 y1 x6", "a a a c c -"),  # where a search went astray, the organ is carried on
        ("a8 a9 a8 x0 a7 x0", "a a a c a -"),  # one bad slice is no end
        ("x9 x9 x9 A x1 x1 A x9", "- - - a c c a -"),  # a person's outlines decide
        ("a9 a9 a9 N a9", "a a a - -"),
        ("x1 a4 a4 x1", "x a a x"),
    ],
)
def test_an_organ_is_followed_to_its_ends(planes, expected):
    """a: the organ; x: something else; y: the same, where the organ is too; A, N: a person's outline, or none."""
    shapes = {"a": BONES.shapes[0], "A": BONES.shapes[0], "x": BONES.shapes[0] + 70, "y": BONES.shapes[0] - 70}
    words, sure = planes.split(), {"A": math.inf, "N": -math.inf}
    found = {
        (number,): PlaneFit(shapes.get(word[0]), sure.get(word) or int(word[1]) / 10, word[0].lower())
        for number, word in enumerate(words)
    }
    stack = ImageFile(np.stack([BONES.images[0]] * len(words)), ImageInfo((200, 200), (len(words),), axes="Z"))
    changes = follow_the_organ(
        TEMPLATE, stack, found, lambda at, start: PlaneFit(start, 0.6 * ("y" in words[at[0]]), "c")
    )
    assert " ".join(one.result if one else "-" for one in (found | changes).values()) == expected
    assert not follow_the_organ(TEMPLATE, replace(stack, info=replace(stack.info, axes="T")), found, None)


def test_a_carried_proposal_is_not_replaced_by_a_poorer_one(tmp_path, monkeypatch):
    project, model = project_of(write_stack(tmp_path / "s.tif", [0, 1], "T")), bone_model()
    good, astray = model.fit(BONES.images[1]), model.resume(BONES.images[1], BONES.shapes[1] + 15)
    project.save_case(project.case("s_plane1").annotated(proposal_of(good), "proposed"))
    monkeypatch.setattr(asm.Model, "fit", lambda *args, **options: astray)
    asm.propose(project, model, ["s_plane1"])
    assert error(project, "s_plane1", good.landmarks) < 1e-6


def test_propagate_stops_at_a_persons_work_and_ends_with_the_organ(tmp_path):
    project = project_of(write_stack(tmp_path / "s.tif", [0, 0, 0, 0, 0, None]))
    accept(project, "s_plane2", BONES.shapes[0])
    project.save_case(project.case("s_plane1").annotated(Annotation({}), "draft"))
    assert propagate(project, bone_model(), "s_plane2", reach=1).proposed == ["s_plane3"]
    result = propagate(project.path, bone_model())
    assert (result.proposed, result.absent) == (["s_plane3", "s_plane4", "s_plane5"], ["s_plane5"])
    assert project.case("s_plane0").status == "empty" and error(project, "s_plane4", BONES.shapes[0]) < 2
    with pytest.raises(asm.InputError, match="s_plane0"):
        propagate(project, bone_model(), "s_plane0")


def test_a_specimen_is_carried_into_its_own_case(tmp_path):
    import tifffile

    image, shapes = plate([0, 1])
    tifffile.imwrite(tmp_path / "s.tif", np.stack([image] * 2), imagej=True, metadata={"axes": "TYX"})
    project = project_of(tmp_path / "s.tif")
    for case in list(project.cases()):
        project.add_specimen(case)
    for case_id, shape in zip(("s_plane0", "s_plane0_specimen2"), shapes, strict=True):
        accept(project, case_id, shape)
    assert propagate(project, bone_model(), "s_plane0").proposed == ["s_plane1"]
    assert propagate(project, bone_model()).proposed == ["s_plane1", "s_plane1_specimen2"]
    assert max(error(project, "s_plane1", shapes[0]), error(project, "s_plane1_specimen2", shapes[1])) < 5


def test_every_object_gets_a_case_once(tmp_path):
    image, shapes = plate([0, 1, 2])
    Image.fromarray(image).save(tmp_path / "s.png")
    project = project_of(tmp_path / "s.png")
    accept(project, "s", shapes[1])
    for _ in range(2):
        assert asm.propose(project, bone_model(), objects="all").proposed == ["s_specimen2", "s_specimen3"]
    errors = [[error(project, case_id, shape) for case_id in project.case_ids] for shape in shapes]
    assert np.min(errors, axis=1).max() < 5


def test_an_empty_plate_is_proposed_as_absent(tmp_path):
    Image.fromarray(no_bone(0)).save(tmp_path / "s.png")
    assert asm.propose(project_of(tmp_path / "s.png"), replace(bone_model(), several=True)).absent == ["s"]
