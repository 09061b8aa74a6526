"""Statistics of a set of shapes: their modes of variation, how good a model they make, and which look wrong."""
