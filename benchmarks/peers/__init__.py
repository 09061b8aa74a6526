"""Other tools, for benchmarks/speed.py. Each runs in an interpreter of its own, which need not have napari-asm."""
