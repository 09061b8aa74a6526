"""`python -m napari_asm`."""

from napari_asm.cli import main

if __name__ == "__main__":
    main()
