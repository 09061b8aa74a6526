import os
import subprocess
import sys

KERNEL = """
import sys
import numpy as np
from napari_asm.core.compiled import compiled

@compiled()
def total(n):
    values = np.zeros(n, np.int64)
    for number in range(n):
        values[0] += number
    return values[0]

print(total(5), len(total.stats.cache_hits), "scipy.linalg" in sys.modules)
"""


def run(folder, **environment):
    (folder / "kernel.py").write_text(KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")} | environment
    return subprocess.check_output([sys.executable, folder / "kernel.py"], env=environment, text=True).split()


def test_the_second_run_loads_without_the_compiler_and_a_damaged_cache_heals(tmp_path):
    assert run(tmp_path)[:2] == ["10", "0"]
    next(tmp_path.rglob("*.nbi")).write_bytes(b"cut sho")
    assert run(tmp_path)[:2] == ["10", "0"]
    assert run(tmp_path) == ["10", "1", "False"]


def test_it_runs_with_nowhere_to_cache(tmp_path):
    (tmp_path / "__pycache__").write_text("a file, so that no folder can be made here")
    nowhere = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(tmp_path / "__pycache__" / "no"))
    assert run(tmp_path, **nowhere)[:2] == ["10", "0"]
