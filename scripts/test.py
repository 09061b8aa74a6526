"""Set up what is missing, then run the tests: `python3 scripts/test.py [PYTEST OPTIONS]`.

On Linux, the windows open on a virtual screen.
"""

import os
import shutil
import sys

from environment import QT_PACKAGES, ROOT, call, install_system_packages, set_up

if __name__ == "__main__":
    install_system_packages("xvfb", "xauth", *QT_PACKAGES)
    python = set_up()
    screen = ["--virtual-screen"] if sys.platform == "linux" and shutil.which("Xvfb") else []
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command that a test starts would compile NumPy anew
    os.chdir(ROOT)
    call(python, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *screen, *sys.argv[1:])
