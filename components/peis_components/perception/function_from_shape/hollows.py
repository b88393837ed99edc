"""Hollows: where water would stay if it were poured over the thing."""

import math

import cv2
import numpy as np
from scipy import ndimage

from peis_components.perception.cloud import Array
from peis_components.perception.function_from_shape.parts import Part, Segmentation
from peis_components.perception.function_from_shape.space import Space

_MOST = 3
_SIDES = 8
_RIM = 3  # voxels
_FEWEST = 20  # voxels


def hollows(space: Space, segmentation: Segmentation) -> list[Part]:
    """Return the hollows, the largest first. One with a lid has no opening."""
    walls = space.solid
    if segmentation.seal:
        walls = ndimage.maximum_filter(walls, 2 * segmentation.seal + 1)
    # A camera sees neither the near wall's inside nor the bottom, so water leaves only through what it saw was empty.
    empty = space.open & ~walls if space.viewing else ~walls
    under_sky = ~np.flip(np.logical_or.accumulate(np.flip(walls, 2), 2), 2)
    labels, _ = ndimage.label(_water(empty, has_floor=space.viewing is not None))
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    largest = [each for each in np.argsort(-sizes)[:_MOST] if sizes[each] >= _FEWEST]
    handle = _handle(space) if largest else 0
    return [_hollow(space, labels == each, under_sky, handle) for each in largest]


def _handle(space: Space) -> float:
    """Return the width of the widest loop that shows from some side."""
    x, y, z = np.nonzero(space.solid)
    widest, reach = 0.0, sum(space.solid.shape[:2])
    for angle in np.linspace(0, math.pi, _SIDES, endpoint=False):
        shadow = np.zeros((2 * reach, space.solid.shape[2]), np.uint8)
        shadow[np.rint(x * math.cos(angle) + y * math.sin(angle)).astype(int) + reach, z] = 1
        loops = ndimage.binary_fill_holes(shadow) & (shadow == 0)
        widest = max(widest, float(cv2.distanceTransform(loops.astype(np.uint8), cv2.DIST_L2, 3).max()))
    return 2 * widest * space.pitch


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


def _enclosure(space: Space, water: Array, rim: int) -> float:
    """Return the share of the rim that the camera saw. A shadow holds no water."""
    pool = water[..., max(0, rim - _RIM) :].any(axis=2)
    wall = space.solid[..., max(0, rim - _RIM) : rim + _RIM].any(axis=2) & ndimage.maximum_filter(pool, 4 * _RIM + 1)
    x, y = (np.argwhere(wall & ~pool) - np.argwhere(pool).mean(axis=0)).T
    return float(np.mean(np.histogram(np.arctan2(y, x), 2 * _SIDES, (-math.pi, math.pi))[0] > 0))


def _hollow(space: Space, water: Array, under_sky: Array, handle: float) -> Part:
    voxels, pitch = np.argwhere(water), space.pitch
    rim = int(voxels[:, 2].max())
    depth = (rim - int(voxels[:, 2].min()) + 1) * pitch
    mouth = np.argwhere((water & under_sky).any(axis=2))
    # The wall's voxels reach half a voxel into the mouth on each side.
    opening = (2 * math.sqrt(len(mouth) / math.pi) + 1) * pitch if len(mouth) else 0
    outline = cv2.convexHull(np.argwhere(space.solid[..., : rim + 1].any(axis=2)).astype(np.float32))
    bulk = 0 if outline is None else cv2.contourArea(outline) * max(rim + 1, space.layer(space.size[2] / 2))
    widest = np.argwhere(water[..., water.sum(axis=(0, 1)).argmax()]).astype(np.float32)
    measurements = {
        "height": (rim + 1) * pitch,
        "rim": min(1.0, (rim + 1) * pitch / max(float(space.size[2]), pitch)),
        "depth": depth,
        "opening": opening,
        "mouth": min(1.0, len(mouth) / len(widest)),
        "volume": 1000 * len(voxels) * pitch**3,
        "share": min(1.0, len(voxels) / bulk) if bulk else 0,
        "aspect": depth / max(opening, pitch),
        "enclosure": _enclosure(space, water, rim) if space.viewing else 1,
        "roundness": min(1.0, len(widest) / (math.pi * (cv2.minEnclosingCircle(widest)[1] + 0.5) ** 2)),
        "handle": handle,
        "stability": space.stability(voxels.mean(axis=0)),
    }
    inlet = mouth if len(mouth) else widest
    spot = inlet[np.linalg.norm(inlet - inlet.mean(axis=0), axis=1).argmin()]
    return Part(measurements, space.placed(voxels), space.placed(np.append(spot, rim)))
