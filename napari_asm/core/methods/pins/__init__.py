"""Making a fit pass through pins, for any method."""
