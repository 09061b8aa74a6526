"""Moving a pool's fits toward the edge that they all miss."""

from functools import partial

import numpy as np
import pytest

import napari_asm as asm
from napari_asm.core.methods.cascade.edge_bias import toward_edges
from napari_asm.core.search.training_set import Example

TEMPLATE = asm.Template((asm.Part("disc", "closed", 24),))
CENTRE, RADIUS = 100, 80
DEPTH = RADIUS - np.hypot(*(np.indices((200, 200)) - CENTRE))
DISC = np.clip(DEPTH + 0.5, 0, 1)


def moved_offsets(picture, offset, count=16):
    """How far outside the circle each landmark ends, of fits that start `offset` outside."""
    rng, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    shape = CENTRE + (RADIUS + offset) * np.stack([np.sin(turns), np.cos(turns)], axis=1)
    fits = [Example("fit", partial(np.asarray, rng.normal(picture, 0.05)), shape) for _ in range(count)]
    return np.linalg.norm(toward_edges(TEMPLATE, fits, 1.0)[0].shape - CENTRE, axis=1) - RADIUS


@pytest.mark.parametrize("offset", [-1.5, 0, 1.5])
@pytest.mark.parametrize("picture", [DISC, 1 - DISC], ids=["bright", "dark"])
def test_fits_beside_a_clear_edge_move_onto_it(picture, offset):
    assert np.abs(moved_offsets(picture, offset)).max() < 0.4


@pytest.mark.parametrize("picture", [np.exp(-0.5 * (DEPTH / 2) ** 2), 0 * DISC], ids=["ridge", "noise"])
def test_fits_stay_where_there_is_no_such_edge(picture):
    assert moved_offsets(picture, 1.5) == pytest.approx(1.5, abs=0.05)


def test_a_few_fits_stay():
    assert moved_offsets(DISC, 1.5, count=3) == pytest.approx(1.5)
