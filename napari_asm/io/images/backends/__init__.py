"""One reader per family of image files. Each has `open_image(path, indices)`; `io.images` chooses among them."""
