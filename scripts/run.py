"""Set up what is missing, then run napari-asm: `python3 scripts/run.py [COMMAND ...]`."""

import sys

from environment import QT_PACKAGES, call, install_system_packages, set_up

if __name__ == "__main__":
    if sys.argv[1:2] in ([], ["open"]):
        install_system_packages(*QT_PACKAGES)
    call(set_up("--no-dev"), "-m", "napari_asm", *sys.argv[1:])
