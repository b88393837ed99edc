"""Hollows: where water would stay if it were poured over the thing."""

import math

import cv2
import numpy as np
from scipy import ndimage

from peis_components.perception.cloud import Array
from peis_components.perception.function_from_shape.parts import Part, Segmentation
from peis_components.perception.function_from_shape.space import Space

_MOST = 5
_FEWEST = 20  # voxels


def hollows(space: Space, segmentation: Segmentation) -> list[Part]:
    """Return the hollows that are open to the sky, the largest first."""
    walls = space.solid
    if segmentation.seal:
        walls = ndimage.maximum_filter(walls, 2 * segmentation.seal + 1)
    # A camera sees neither the near wall's inside nor the bottom, so water leaves only through what it saw was empty.
    empty = space.open & ~walls if space.viewing else ~walls
    under_sky = ~np.flip(np.logical_or.accumulate(np.flip(walls, 2), 2), 2)
    labels, _ = ndimage.label(_water(empty, has_floor=space.viewing is not None))
    sizes = np.bincount(labels.ravel())
    poured = [each for each in np.unique(labels[under_sky]) if each and sizes[each] >= _FEWEST]
    largest = sorted(poured, key=lambda each: -sizes[each])[:_MOST]
    return [_hollow(space, labels == each, under_sky) for each in largest]


def _water(empty: Array, has_floor: bool) -> Array:
    """Water runs sideways and down, so a pool drains if it reaches the outside, or lies over one that drains."""
    water = np.zeros_like(empty)
    is_outside = np.pad(np.zeros(np.subtract(empty.shape[:2], 2), bool), 1, constant_values=True)
    drains = np.full(empty.shape[:2], not has_floor)
    for layer in range(empty.shape[2]):
        pools, count = ndimage.label(empty[..., layer])
        is_held = np.arange(count + 1) > 0
        is_held[pools[drains | is_outside]] = False
        water[..., layer] = is_held[pools]
        drains = empty[..., layer] & ~water[..., layer]
    return water


def _hollow(space: Space, water: Array, under_sky: Array) -> Part:
    voxels, pitch = np.argwhere(water), space.pitch
    rim = int(voxels[:, 2].max())
    depth = (rim - int(voxels[:, 2].min()) + 1) * pitch
    mouth = np.argwhere((water & under_sky).any(axis=2))
    opening = 2 * math.sqrt(len(mouth) / math.pi) * pitch
    outline = cv2.convexHull(np.argwhere(space.solid[..., : rim + 1].any(axis=2)).astype(np.float32))
    bulk = 0 if outline is None else cv2.contourArea(outline) * (rim + 1)
    measurements = {
        "depth": depth,
        "opening": opening,
        "volume": 1000 * len(voxels) * pitch**3,
        "share": min(1.0, len(voxels) / bulk) if bulk else 0,
        "aspect": depth / opening,
        "stability": space.stability(voxels.mean(axis=0)),
    }
    spot = mouth[np.linalg.norm(mouth - mouth.mean(axis=0), axis=1).argmin()]
    return Part(measurements, space.placed(voxels), space.placed(np.append(spot, rim)))
