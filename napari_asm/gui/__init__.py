"""The napari plugin. Controllers work on a `ViewerModel` and load no Qt; `docks` puts thin widgets on top."""
