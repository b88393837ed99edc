"""Surfaces that could bear something, found layer by layer as Moratz and Tenbrink do."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import convex_hull_image

from peis_components.perception.cloud import Array
from peis_components.perception.function_from_shape.parts import Part, Segmentation
from peis_components.perception.function_from_shape.space import Space

SKY = 3.0  # metres of clearance where nothing is above
_HEADROOM = 0.05  # metres; with less, nothing can be put there
_RAIL = 0.07  # metres; anything narrower is a rail or a rim
_FLAT = 0.003  # metres from a plane
_BORDER = 0.09  # metres beside and above a surface, from which something fences it in
_RECLINED = 0.22  # metres beyond its edge, for what leans away
_ORNAMENT = 0.7  # of a surface, that one thing on it may cover
_SPOTS, _APART = 5, 0.5  # places to sit on one surface, and the metres between them


@dataclass(eq=False)
class Surface(Part):
    level: float = 0
    mask: Array = field(default_factory=lambda: np.zeros(0), repr=False)  # the columns that it covers
    spots: list[Array] = field(default_factory=list, repr=False)  # columns far from its edge, the middle one first


def surfaces(space: Space, segmentation: Segmentation) -> list[Surface]:
    """Return the surfaces, the largest first."""
    scale = min(1.0, float(space.size.max()) / 0.5)  # a tray has finer features than a sofa
    voxels, clearances = _treads(space, scale * _HEADROOM)
    heights, top = space.heights[tuple(voxels.T)], space.heights.max(axis=2)
    band = scale * segmentation.band + (space.viewing.noise if space.viewing else 0)
    found = []
    for level in _levels(heights, band):
        is_near = np.abs(heights - level) <= band
        mask = np.zeros(top.shape, bool)
        mask[tuple(voxels[is_near, :2].T)] = True
        clear = _morphed(mask, cv2.MORPH_CLOSE, scale * segmentation.gap / space.pitch)
        mask = clear | (ndimage.binary_fill_holes(clear) & (top > level + band))  # where something stands on it
        labels, count = ndimage.label(_morphed(mask, cv2.MORPH_OPEN, scale * _RAIL / space.pitch))
        for label in range(1, count + 1):
            is_own = is_near & (labels[tuple(voxels[:, :2].T)] == label)
            if is_own.sum() >= max(6, (labels == label).sum() / 4):
                found.append(_surface(space, labels == label, clear, voxels[is_own], clearances[is_own]))
    return sorted(found, key=lambda each: -each.mask.sum())


def _treads(space: Space, headroom: float) -> tuple[Array, Array]:
    """Return the solid voxels that have room above them, and how much."""
    voxels = np.argwhere(space.solid)  # each column's are in a row, from the ground up
    is_covered = np.append((voxels[1:, :2] == voxels[:-1, :2]).all(axis=1), False)
    clearances = np.where(is_covered, (np.roll(voxels[:, 2], -1) - voxels[:, 2]) * space.pitch, SKY)
    is_tread = clearances > max(headroom, 2.5 * space.pitch)
    if not space.viewing:  # whatever a camera sees is in the open
        is_tread &= space.open[tuple((voxels + np.array([0, 0, 2])).T)]
    return voxels[is_tread], clearances[is_tread]


def _levels(heights: Array, band: float) -> Array:
    """Return the heights around which there are most treads."""
    step = band / 4
    counts = ndimage.gaussian_filter1d(np.bincount((heights / step).astype(int)).astype(float), 2, mode="constant")
    is_peak = (counts == ndimage.maximum_filter1d(counts, 9)) & (counts > 2)
    return np.asarray((np.flatnonzero(is_peak) + 0.5) * step)


def _morphed(mask: Array, operation: int, width: float) -> Array:
    reach = max(1, round(width / 2))
    disc = np.hypot(*np.indices((2 * reach + 1,) * 2) - reach) <= reach + 0.5
    padded = np.pad(mask, reach).astype(np.uint8)
    return np.asarray(cv2.morphologyEx(padded, operation, disc.astype(np.uint8))[reach:-reach, reach:-reach] > 0)


def _surface(space: Space, mask: Array, clear: Array, treads: Array, clearances: Array) -> Surface:
    pitch, heights = space.pitch, space.heights[tuple(treads.T)]
    level, clearance = float(np.median(heights)), float(np.median(clearances))
    tilt, errors = _plane(treads[:, :2] * pitch, heights)
    inset = ndimage.distance_transform_edt(mask)
    spots = _spots(ndimage.distance_transform_edt(mask & clear), pitch)
    spot = np.append(spots[0], level / pitch - 0.5)
    enclosure, front = _fence(space, mask, level, clearance)
    is_flat = errors < _FLAT + (space.viewing.noise if space.viewing else 0)
    area = float(mask.sum()) * pitch**2
    measurements = {
        "height": level,
        "length": max(cv2.minAreaRect(np.argwhere(mask).astype(np.float32))[1]) * pitch,
        "breadth": (2 * float(inset.max()) - 1) * pitch,
        "area": area,
        "share": min(1.0, area / space.footprint),
        "extent": float(space.size[:2].max()),
        "tilt": tilt,
        "flatness": float(is_flat.mean() * clear[mask].mean()),
        "clearance": clearance,
        "underneath": float(space.open[mask, : max(1, space.layer(level))].mean()),
        "legroom": _legroom(space.solid[mask, : max(1, space.layer(level))]) * pitch,
        "enclosure": enclosure,
        "stability": space.stability(spot),
    }
    return Surface(measurements, space.placed(treads), space.placed(spot), front, level, mask, spots)


def _plane(places: Array, heights: Array) -> tuple[float, Array]:
    """Return the tilt of the plane that most points lie on, and how far each is from it."""
    terms = np.column_stack([places - places.mean(axis=0), np.ones(len(places))])
    errors = np.abs(heights - np.median(heights))
    for _ in range(3):
        is_close = errors <= np.percentile(errors, 70)
        plane = np.linalg.lstsq(terms[is_close], heights[is_close], rcond=None)[0]
        errors = np.abs(heights - terms @ plane)
    return math.degrees(math.atan(math.hypot(*plane[:2]))), errors


def _legroom(columns: Array) -> float:
    """Return the unbroken height, in voxels, that is empty under a quarter of the surface."""
    layers = np.arange(1, columns.shape[1] + 1)
    return float(np.percentile((layers - np.maximum.accumulate(columns * layers, axis=1)).max(axis=1), 75))


def _spots(inset: Array, pitch: float) -> list[Array]:
    free = np.argwhere(inset >= min(0.8 * inset.max(), 0.2 / pitch))
    free = free[np.argsort(np.linalg.norm(free - np.argwhere(inset).mean(axis=0), axis=1))]
    spots: list[Array] = []
    while len(free) and len(spots) < _SPOTS:
        spots.append(free[0])
        free = free[np.linalg.norm(free - free[0], axis=1) * pitch > _APART]
    return spots


def _ornaments(above: Array, surface: Array, pitch: float) -> Array:
    """Return the columns of what stands well inside a surface. A lampshade may reach the edge, but is no fence."""
    labels, count = ndimage.label(ndimage.binary_fill_holes(above), np.ones((3, 3)))
    is_inside = ndimage.distance_transform_edt(surface) * pitch > _BORDER
    found = np.zeros_like(above)
    for label in range(1, count + 1):
        columns = labels == label
        middle = tuple(np.rint(np.argwhere(columns).mean(axis=0)).astype(int))
        if columns[middle] and is_inside[middle] and columns.sum() < _ORNAMENT * surface.sum():
            found |= columns
    return found


def _fence(space: Space, mask: Array, level: float, clearance: float) -> tuple[float, float | None]:
    """Return the share of the edge along which something rises, and the direction away from that."""
    above = space.solid[..., space.layer(level + _BORDER) : space.layer(level + min(0.45, 0.7 * clearance))].any(axis=2)
    if not above.any():
        return 0, None
    mask = convex_hull_image(mask)  # so that the shadow of a vase is no edge
    above &= ~_ornaments(np.asarray(above), mask, space.pitch)
    if not above.any():
        return 0, None
    edge = mask & ~ndimage.binary_erosion(mask)
    is_fenced = ndimage.distance_transform_edt(~above)[edge] * space.pitch <= _BORDER
    inward = np.array([ndimage.sobel(mask.astype(float), axis)[edge] for axis in (0, 1)]) / 4
    x, y = inward @ is_fenced / edge.sum()
    if (above & ~mask).any():
        is_fenced |= ndimage.distance_transform_edt(~above | mask)[edge] * space.pitch <= _RECLINED
    return float(is_fenced.mean()), math.atan2(y, x) + space.heading if math.hypot(x, y) > 0.1 else None
