import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Part, Template

TEMPLATE = Template(
    (Part("ring", "closed", 4, (1,), ("top",)), Part("line", "open", 3, (), ("top", "end")), Part("dot", "points", 1))
)


@given(between=st.lists(st.integers(0, 9), min_size=3, max_size=6), closed=st.booleans())
def test_counts_come_back(between, closed):
    names = [f"n{index}" for index in range(len(between) + (not closed))]
    part = Part.from_counts("a", "closed" if closed else "open", names, between)
    assert (part.between, part.names) == (tuple(between), tuple(names))
    assert part.n_landmarks == len(names) + sum(between)


def test_names_follow_their_indices_in_any_order():
    part = Part("a", "closed", 9, (5, 2), ("later", "earlier"))
    assert dict(zip(part.fixed, part.names, strict=True)) == {2: "earlier", 5: "later"}


def test_layout():
    assert TEMPLATE.is_fixed.nonzero()[0].tolist() == [1, 4, 6, 7]
    assert TEMPLATE.on_contour.tolist() == [True] * 7 + [False]
    assert [side.tolist() for side in TEMPLATE.neighbours] == [[3, 0, 1, 2, 4, 4, 5, 7], [1, 2, 3, 0, 5, 6, 6, 7]]
    assert [TEMPLATE.index(name) for name in ("line/top", "end", "ring/#2", 3)] == [4, 6, 2, 3]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Part("a", "round", 5),
        lambda: Part("a", "closed", 2),
        lambda: Part("a", "closed", 10**9),
        lambda: Part("a", "closed", 5, (5,)),
        lambda: Part("a", "closed", 5, (0, 1), ("x", "x")),
        lambda: Part.from_counts("a", "open", ["x", "y"], [1, 1]),
        lambda: Template(()),
        lambda: Template((Part("a", "points", 1),) * 2),
        lambda: TEMPLATE.index("top"),
        lambda: TEMPLATE.index(8),
    ],
)
def test_what_makes_no_sense_is_refused(make):
    with pytest.raises(InputError):
        make()
