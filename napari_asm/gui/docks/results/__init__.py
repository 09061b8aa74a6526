"""The Results tab: accuracy, shapes, readers and curves as tables and plots."""
