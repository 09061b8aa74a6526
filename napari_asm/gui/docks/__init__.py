"""The Qt widgets. Each holds no state: a few times a second its `refresh` reads the controllers and shows them."""
