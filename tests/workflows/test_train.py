from dataclasses import replace

import numpy as np
import pytest

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.volume_phantoms import VOXEL_SIZE, organs
from napari_asm.workflows.samples import write_sample_project
from napari_asm.workflows.train import MOST_UNLABELLED, array_training_set, project_training_set
from tests.support.stacks import BONES


def test_each_status_has_its_place_in_training(tmp_path):
    project = write_sample_project(replace(BONES, names=BONES.names[:7]), tmp_path, n_accepted=1)
    proposal = Annotation.from_shape(BONES.template, BONES.shapes[1], "proposal")
    for name, status in zip(BONES.names[1:], ("proposed", "draft", "absent", "excluded"), strict=False):
        project.save_case(project.case(name).annotated(proposal, status))
    project.save_case(project.add_specimen(project.case("bone_000")).annotated(proposal, "accepted"))
    project.add_specimen(project.case("bone_000"))
    data = project_training_set(project)
    assert [one.name for one in data.unlabelled] == ["bone_001", "bone_005", "bone_006"]
    assert [one.name for one in data.absent] == ["bone_003"] and len(data.examples) == 2
    np.testing.assert_array_equal(data.examples[0].siblings, [BONES.shapes[1]])
    assert not project_training_set(project, unlabelled=False).unlabelled


def test_a_large_pool_is_sampled_from_end_to_end():
    pool = array_training_set(BONES.images[:1], BONES.shapes[:1], BONES.template, 0.5, range(1000)).unlabelled
    assert len(pool) == MOST_UNLABELLED and pool[0].load() < 50 < 950 < pool[-1].load()
    assert pool[0].pixel_size == (0.5, 0.5)


def test_a_tuple_is_one_pixel_size_and_a_list_one_for_each_image():
    def sizes(given, **options):
        data = array_training_set(BONES.images[:2], BONES.shapes[:2], BONES.template, given, **options)
        return [example.pixel_size for example in data.examples]

    assert sizes((2, 1)) == [(2, 1), (2, 1)] and sizes([2, 1]) == [(2, 2), (1, 1)]
    with pytest.raises(asm.InputError, match="give the unlabelled ones theirs"):
        sizes([2, 1], unlabelled=BONES.images)


def test_a_preset_selects_its_method():
    assert asm.train(BONES.images[:2], BONES.shapes[:2], template=BONES.template, preset="behiels").method == "profiles"


def test_volumes_train_from_their_labels():
    example, other = (organs(np.random.default_rng(seed)) for seed in range(2))
    model = asm.train([example.volume], [example.labels], pixel_sizes=VOXEL_SIZE, effort=0.1)
    assert [part.name for part in model.template.parts] == ["label_1", "label_2"]
    assert (model.fit(other.volume, VOXEL_SIZE).labels() == other.labels)[other.labels > 0].mean() > 0.85
    points = array_training_set([example.volume], [example.points]).template
    assert (points.ndim, points.parts[0].kind) == (3, "points")
    with pytest.raises(asm.InputError, match="case 0: its labels"):
        asm.train([example.volume], [example.labels[1:]])
