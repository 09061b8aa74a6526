"""How far a fit can be trusted, and why not, for any method."""
