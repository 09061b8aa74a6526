"""The project folder and its cases."""
