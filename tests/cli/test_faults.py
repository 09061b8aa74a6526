"""Real processes under real faults."""

import io
import os
import shutil
import signal
import struct
import subprocess
import sys
import time
import zipfile
import zlib
from pathlib import Path

import pytest

import napari_asm as asm

ROOT = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "napari_asm"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals, permissions and resource limits")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "lock" not in path.name}


def refusal(folder, line, prefix=()):
    """The message of a command that must fail without a traceback."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [*prefix, *PROGRAM, *line.split()], cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr.splitlines()[-1]


def test_random_kills_lose_nothing():
    table = subprocess.check_output([sys.executable, "-m", "benchmarks.kills", "--kills", "9"], cwd=ROOT, text=True)
    assert table.count("| 3 | 3 |") == 3


@linux
def test_ctrl_c_ends_a_batch_that_then_resumes(folder):
    for number in range(400):
        shutil.copy(folder / "p/images/bone_000.png", folder / f"p/images/{number}.png")
    default_handler = (
        "import signal; signal.signal(2, signal.default_int_handler); import napari_asm.cli as c; c.main()"
    )
    line = [sys.executable, "-c", default_handler, "segment", "m.asm", "p/images", "-o", "out"]
    with subprocess.Popen(line, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        while not (folder / "out/masks/0.png").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "Interrupted" in errors and "Traceback" not in errors
    assert asm.segment(folder / "m.asm", folder / "p/images/0.png", folder / "out").n_resumed == 1


@linux
@pytest.mark.parametrize(
    "line", ["train p -o m.asm --method profiles", "segment m.asm p/images -o out", "import p/images p/landmarks -o q"]
)
def test_a_disk_that_fills_up_loses_nothing(folder, line):
    before = snapshot(folder)
    assert "cannot write: File too large" in refusal(folder, line, ["prlimit", "--fsize=600"])
    assert before.items() <= snapshot(folder).items()


@linux
@pytest.mark.parametrize(
    "line", ["train p -o p/m.asm", "segment m.asm p/images -o p", "evaluate p -o p/report", "relink p p/images"]
)
def test_a_read_only_folder_is_named(folder, line):
    shutil.rmtree(folder / "p/landmarks")
    (folder / "p/.lock").unlink(missing_ok=True)
    as_a_user = ["setpriv", "--inh-caps=-all", "--bounding-set=-all"] if os.geteuid() == 0 else []
    (folder / "p").chmod(0o555)
    try:
        assert "cannot write: Permission denied" in refusal(folder, line, as_a_user)
    finally:
        (folder / "p").chmod(0o755)


def huge_png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 100_000, 100_000, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000))) + chunk(b"IEND", b"")


def nested_model():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", "[" * 10**6)
    return buffer.getvalue()


def many_landmarks():
    return "\n".join(["part,x,y", *(f"a,{n % 199},{n // 199}" for n in range(6000))]).encode()


@linux
@pytest.mark.parametrize(
    ("file", "content", "line", "cause"),
    [
        ("huge.png", huge_png, "segment m.asm huge.png -o out", "limit"),
        ("bad.asm", nested_model, "segment bad.asm p -o out", "damaged"),
        ("bad.asm", None, "segment bad.asm p -o out", "limit"),
        ("p/project.json", lambda: b"[" * 10**6, "train p -o m.asm", "damaged"),
        ("p/project.json", None, "train p -o m.asm", "limit"),
        ("bone_000.csv", many_landmarks, "import p/images/bone_000.png bone_000.csv -o q --points a", "5000"),
    ],
    ids=["pixels", "model nesting", "model size", "project nesting", "project size", "landmarks"],
)
def test_limits_hold_within_2_gb_and_20_seconds(folder, file, content, line, cause):
    (folder / file).write_bytes(content() if content else b"")
    if content is None:
        os.truncate(folder / file, 3 * 2**30)
    assert cause in refusal(folder, line, ["prlimit", f"--data={2**31}", "--cpu=20"]).replace(",", "")
