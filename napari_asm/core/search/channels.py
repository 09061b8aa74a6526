"""Which channels of an image a model looks at."""

import numpy as np

from napari_asm.core.imaging.prepared_image import LUMINANCE, Mix, PreparedImage, plain_mix

MAX_SINGLE_CHANNELS = 4
"""Up to this many unfamiliar channels are each tried alone, since each try costs a search."""
COLOURFUL = 0.6
"""Colour is tried channel by channel where its grey keeps less than this share of the strongest channel's contrast."""


def mixes_to_try(learned: Mix, image: PreparedImage) -> list[Mix]:
    """The ways to make grey of an image, likeliest first, for a model that `learned` these weights."""
    count = image.n_channels
    if not learned:
        return [(*LUMINANCE, 0.0)[:count] if count in (3, 4) else (1.0,) + (0.0,) * (count - 1)]
    if count == len(learned):
        return [learned]
    if count == 1:
        # A difference of channels does not say whether the object is bright or dark in grey.
        return [(1.0,), (-1.0,)] if min(learned) < 0 else [(1.0,)]
    if {count, len(learned)} == {3, 4} and (count == 3 or np.ptp(image.raw[::8, ::8, 3]) == 0):
        return [(*learned, 0.0)[:count]]
    stride, plain = max(image.shape) // 64 + 1, plain_mix(count)
    sample = image.raw[::stride, ::stride].reshape(-1, count).astype(np.float32)
    spreads = sample.std(axis=0)
    if count == 3 and (sample @ plain).std() >= COLOURFUL * spreads.max():
        return [plain]
    strongest = [n for n in np.argsort(-spreads)[:MAX_SINGLE_CHANNELS] if spreads[n] > 0]
    return [plain, *(tuple(np.eye(count)[n].tolist()) for n in strongest)]
