"""One module per family of image files. Each has `open_image(path, indices)`; `discovery` chooses among them."""
