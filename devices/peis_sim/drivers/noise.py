"""What real cameras add to an ideal image."""

from typing import Any

import numpy as np


def noisy(ideal: dict[str, Any], random: np.random.Generator, scatter: Any = 0.0015) -> dict[str, Any]:
    """Flicker and grain; for a stereo camera, grey pixels, metres of `scatter`, holes and a few false matches."""
    pixels = ideal["pixels"] @ np.full(3, 1 / 3) if "depth" in ideal else ideal["pixels"]
    pixels = pixels * np.float32(random.normal(1, 0.015)) + 4 * random.standard_normal(pixels.shape, np.float32)
    frame = ideal | {"pixels": pixels.clip(0, 255).astype(np.uint8)}
    if "depth" in ideal:
        depth, luck = ideal["depth"] + scatter * random.standard_normal(pixels.shape), random.random(pixels.shape)
        depth[luck > 0.995] *= random.uniform(0.6, 1.2, (luck > 0.995).sum())
        frame["depth"] = np.where(luck < 0.03, np.nan, depth).astype(np.float32)
    return frame
