"""What napari.yaml and the command line call: readers, writers, samples and the launcher."""
