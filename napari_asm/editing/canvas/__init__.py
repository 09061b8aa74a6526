"""One image and its outline under the mouse."""
