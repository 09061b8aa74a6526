"""The parts of the 3D Slicer module. They need only what Slicer has, and never import `napari_asm`."""
