from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--shared", type=Path, help="the folder that holds data/ and format-files/")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--shared") is None:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("real_data")])
        items[:] = [item for item in items if not item.get_closest_marker("real_data")]


@pytest.fixture(scope="session")
def shared(request):
    """For tests marked `real_data`."""
    return request.config.getoption("--shared").resolve()
