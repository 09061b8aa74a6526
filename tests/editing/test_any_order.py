"""Whatever the user does, in whatever order: no exception, and the disk holds what is on screen."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_asm.editing.commands import COMMANDS
from napari_asm.editing.drafts import template_edits
from napari_asm.editing.drafts.draft import Draft, clear_fixed
from napari_asm.io.project.store import open_project

SEEDS = 2


def act_at_random(desk, rng):
    session = desk.session
    draft = session.editor.draft
    known = [p for _, outline in draft.outlined for p in (*outline.contour, *outline.fixed) if np.isfinite(p).all()]
    anywhere = rng.uniform(-20, 220, 2)
    point = known[rng.integers(len(known))] + rng.normal(0, 1, 2) if known else anywhere
    part = draft.parts[rng.integers(len(draft.parts))] if draft.parts else None

    def delete_contour():
        keys = [stroke.key for stroke in desk.view.scene.strokes[:1]]
        desk.do(lambda s: s.editor.commit(s.drawing.reshaped({}, keys)))

    def set_count(draft):
        return template_edits.set_count(draft, part, 0, int(rng.integers(9))) if part and part.between else draft

    actions = [
        lambda: desk.draw(rng.uniform(20, 180, (rng.integers(3, 7), 2)), rng.random() < 0.5),
        *[lambda: desk.drag(point)] * 3,
        *[lambda: desk.drag(point, anywhere, shift=rng.random() < 0.3)] * 2,
        lambda: desk.drag(point, button=2),
        *[lambda: desk.run(rng.choice([name for name, command in COMMANDS.items() if command.enabled(session)]))] * 6,
        lambda: desk.key(rng.choice(["Escape", "Control-Z", "Enter"])),
        lambda: desk.do(lambda s: s.measuring.begin(rng.choice(["distance", "width"]))),
        lambda: desk.do(lambda s: part and s.rename_part(part.name, f"part {rng.integers(3)}")),
        lambda: desk.do(lambda s: s.change(rng.choice([clear_fixed, set_count, lambda d: Draft.blank(d.template)]))),
        delete_contour,
    ]
    actions[rng.integers(len(actions))]()
    desk.settle()


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("start", ["blank", "desk"])
def test_random_work_is_always_saved(start, seed, request):
    desk, rng = request.getfixturevalue(start), np.random.default_rng(seed)
    for _ in range(80):
        act_at_random(desk, rng)
        editor, project = desk.session.editor, open_project(desk.session.project.path)
        case = project.case(editor.case.id)
        saved = Draft(project.template, case.annotation) if case.annotation else Draft.blank(project.template)
        assert desk.session.hint and case.status == editor.status
        assert_array_equal(saved.shape, editor.draft.shape)
        assert not any(Draft(project.template, c.annotation).problem for c in project.cases() if c.status == "accepted")
