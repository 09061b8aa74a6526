"""Whole jobs, with progress and cancel, shared by the docks, the command line and the API."""
