"""The appearance model with optimal features (van Ginneken 2002, section IV)."""
