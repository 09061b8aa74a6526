"""The panels that the Workbench and the Segment dock share."""
