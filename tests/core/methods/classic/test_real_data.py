import pytest

from benchmarks.datasets import load
from benchmarks.papers_speed import mean_overlap, train


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "method", "least"),
    [("lungs", "profiles", 0.89), ("lungs", "optimal-features", 0.92), ("houses", "optimal-features", 0.83)],
)
def test_overlap_without_alignment(shared, name, method, least):
    model, test = train(load(shared / "data", name, "train"), method), load(shared / "data", name, "test")
    assert mean_overlap(test, [model.fit(image).landmarks for image in test.images]) >= least
