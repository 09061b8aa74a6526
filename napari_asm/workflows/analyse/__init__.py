"""Shape analysis: measurements, modes of variation and groups."""
