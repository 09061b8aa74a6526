"""An open project: its cases, its model and the jobs on it."""
