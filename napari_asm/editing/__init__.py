"""What a person does to a case, without napari or Qt."""
