"""Projects, model files, images and annotation formats on disk."""
