"""What a person does to an outline and to a project, against a `View`. Nothing here knows napari or Qt."""
