import atexit
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--shared", type=Path, help="the folder that holds data/ and format-files/")
    parser.addoption("--virtual-screen", action="store_true", help="open the windows on Xvfb")


def pytest_configure(config):
    """Each process gets a screen of its own, since windows on one screen take the keyboard from each other."""
    if config.getoption("--virtual-screen"):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        os.environ.update(DISPLAY=f":{int(server.stdout.readline())}", QT_QPA_PLATFORM="xcb")
        atexit.register(server.terminate)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--shared") is None:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("real_data")])
        items[:] = [item for item in items if not item.get_closest_marker("real_data")]


@pytest.fixture(scope="session")
def shared(request):
    """For tests marked `real_data`."""
    return request.config.getoption("--shared").resolve()
