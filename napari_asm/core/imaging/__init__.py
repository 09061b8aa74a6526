"""Images as the methods see them, and where they lie in space."""
