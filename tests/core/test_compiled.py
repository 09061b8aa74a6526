import os
import subprocess
import sys

KERNEL = """
import numba
from napari_asm.core.compiled import compiled

@compiled()
def double(n):
    return 2 * n

print(double(5), len(double.stats.cache_hits), repr(numba.config.CACHE_LOCATOR_CLASSES))
"""


def run(folder, user_folder):
    """The kernel's result, its cache hits and numba's setting, where the module's own folder takes no cache."""
    (folder / "kernel.py").write_text(KERNEL)
    (folder / "__pycache__").write_text("a file, so that no folder can be made here")
    environment = os.environ | dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(user_folder))
    return subprocess.check_output([sys.executable, folder / "kernel.py"], env=environment, text=True).split()


def test_a_read_only_installation_caches_in_the_users_folder(tmp_path):
    assert run(tmp_path, tmp_path / "user") == ["10", "0", "''"]
    assert run(tmp_path, tmp_path / "user") == ["10", "1", "''"]


def test_it_runs_with_nowhere_to_cache(tmp_path):
    assert run(tmp_path, tmp_path / "__pycache__" / "no") == ["10", "0", "''"]
