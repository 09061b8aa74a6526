"""What is outlined and what was drawn: templates, annotations, pins, and their geometry."""
