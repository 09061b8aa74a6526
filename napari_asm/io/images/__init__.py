"""Finding, reading and writing images and volumes."""
