"""Finding the object anywhere in an image, for any method."""
