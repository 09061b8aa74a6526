"""Statistics of a set of shapes: alignment, modes of variation, outliers and tests."""
