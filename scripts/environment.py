"""Sets up a checkout with nothing but Python: uv in .tools/, the locked packages in .venv/, and what Linux lacks."""

import os
import shutil
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = "Scripts" if os.name == "nt" else "bin"
QT_PACKAGES = (
    *("libgl1", "libegl1", "libgl1-mesa-dri", "libglx-mesa0", "libglib2.0-0", "libdbus-1-3", "libfontconfig1"),
    *("fonts-dejavu-core", "libxkbcommon-x11-0", "libxcb-cursor0", "libxcb-icccm4", "libxcb-keysyms1"),
    *("libxcb-shape0", "libxcb-xkb1", "libx11-xcb1"),
)


def call(*words: object) -> None:
    """Run a command, and exit with its status if it fails."""
    try:
        status = subprocess.call([str(word) for word in words])
    except KeyboardInterrupt:
        status = 130
    if status:
        sys.exit(status)


def install_system_packages(*names: str) -> None:
    """On Debian and its relatives, install those of the packages that are missing, as root or through sudo."""
    if sys.platform != "linux" or not shutil.which("apt-get"):
        return
    query = ["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.check_output(query, text=True).replace(",", " ").splitlines()
    present = {word for line in lines if line.startswith("installed ") for word in line.split()}
    missing = [name for name in names if name not in present]
    if not missing:
        return
    if os.geteuid() and not shutil.which("sudo"):
        print("If the next steps fail, have an administrator run: apt-get install", *missing, flush=True)
        return
    print("Installing system packages:", *missing, flush=True)
    apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.call([*apt, "update"])  # one unreachable source fails this, and is no reason to stop
    call(*apt, "install", "--yes", "--no-install-recommends", *missing)


def private_uv() -> str:
    """uv in an environment of its own, which leaves the system's Python untouched."""
    folder = ROOT / ".tools" / "uv"
    if not shutil.which("uv", path=str(folder / BIN)):
        if not find_spec("ensurepip"):
            install_system_packages("python3-venv")
        venv.create(folder, clear=True, with_pip=True, symlinks=os.name != "nt")
        call(folder / BIN / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv>=0.8")
    return str(folder / BIN / "uv")


def set_up(*sync_options: str) -> Path:
    """Bring .venv up to date, and return its Python."""
    os.environ.pop("VIRTUAL_ENV", None)
    os.environ["UV_PROJECT_ENVIRONMENT"] = str(ROOT / ".venv")
    call(private_uv(), "sync", "--project", ROOT, "--frozen", "--inexact", "--all-extras", *sync_options)
    return ROOT / ".venv" / BIN / "python"
