"""Sizes past which input is refused. All are well above real use; docs/limits.md lists them."""

MAX_PLANE_PIXELS = 200_000_000
MAX_FILE_PIXELS = 2_000_000_000
MAX_LANDMARKS = 5_000
MAX_CONTOUR_VERTICES = 1_000_000
MAX_COORDINATE = 1e6
MAX_TEXT_BYTES = 256 * 2**20
MAX_MODEL_BYTES = 2 * 2**30
MAX_NESTING = 32
