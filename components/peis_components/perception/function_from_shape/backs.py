"""What someone who sits on a surface could lean on. A body is tried at each spot, facing each way."""

import math

import numpy as np
from scipy import ndimage

from peis_components.perception.cloud import Array
from peis_components.perception.function_from_shape.parts import Part
from peis_components.perception.function_from_shape.space import Space
from peis_components.perception.function_from_shape.surfaces import Surface

_DIRECTIONS = np.linspace(0, math.tau, 48, endpoint=False)
_LANES = np.linspace(-0.14, 0.14, 7)  # metres from the spine
_STEP = 0.12  # metres above the seat from which something is a back
_KNEES = 0.2  # metres below the seat from which the legs hang free
_SHOULDERS = 0.9  # metres above the seat; anything higher is a roof
_HOOD = 0.6  # metres above the seat, from which the body fits under an overhang
_SKEW = 20  # degrees by which one shoulder may touch before the other
_INSET = 0.2  # metres from the edge; what is farther in stands on the surface, as a vase does
_BEHIND = 0.6  # metres behind the seat's edge, to which a back may recline


def backs(space: Space, seat: Surface) -> list[Part]:
    """Return the backs of the middle spot first, and of each spot the likeliest first."""
    relief = space.heights[..., : space.layer(seat.level + _SHOULDERS)].max(axis=2) - seat.level
    is_free = ~space.solid[..., space.layer(seat.level + _STEP / 2) : space.layer(seat.level + _HOOD)].any(axis=2)
    relief[seat.mask & is_free] = 0
    relief = ndimage.maximum_filter(relief, 3)  # so that no lane slips through a thin panel
    relief = np.where(seat.mask, np.maximum(relief, 0), relief)  # nor between two slats
    if relief.max() < _STEP:
        return []
    found = []
    for spot in seat.spots:
        tried = _sit(relief, seat.mask, spot, space.pitch)
        is_back = (tried.pop("skew") < _SKEW) & (tried.pop("inset") < _INSET)
        promise = np.maximum(tried["height"] - tried["obstacle"], 0) ** 2 / np.clip(tried["depth"], 0.3, 1.2)
        promise = ndimage.gaussian_filter1d(promise, 3, mode="wrap")  # the middle of a curved back is best
        is_peak = (promise == ndimage.maximum_filter1d(promise, 7, mode="wrap")) & (tried["height"] >= _STEP)
        for index in sorted(np.flatnonzero(is_peak & is_back), key=lambda each: -promise[each])[:3]:
            measurements: dict[str, float | None] = {name: float(values[index]) for name, values in tried.items()}
            if space.viewing:  # from behind, the back hides the seat next to it
                measurements["gap"] = None
            points = _points(space, seat, spot, _DIRECTIONS[index], tried["depth"][index])
            front = space.heading + _DIRECTIONS[index] + math.pi
            if len(points):
                found.append(Part(measurements, points, points.mean(axis=0), front))
    return found


def _sit(relief: Array, seat: Array, spot: Array, pitch: float) -> dict[str, Array]:
    """Measure along lanes that run backward from the spot. Arrays are by direction, lane and step."""
    backward = np.array([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)])[..., None, None]
    sideways = backward[::-1] * np.array([-1, 1])[:, None, None, None]
    steps = np.arange(max(seat.shape))
    cells = np.rint(spot[:, None, None, None] + backward * steps + sideways * _LANES[:, None] / pitch).astype(int)
    at = tuple(np.clip(cells[axis], 0, seat.shape[axis] - 1) for axis in (0, 1))  # the grid's rim is empty
    profile = relief[at]

    edge = np.median(np.argmin(seat[at], axis=2), axis=1) * pitch
    behind = np.where(steps * pitch <= edge[:, None, None] + _BEHIND, np.maximum(profile, 0), 0)
    tops = behind.max(axis=2)
    height = np.median(tops, axis=1)
    contacts = np.argmax(behind >= _STEP, axis=2) * pitch
    crests = np.argmax(behind >= 0.9 * tops[..., None], axis=2) * pitch
    contact, crest = np.median(contacts, axis=1), np.median(crests, axis=1)
    slants = [np.abs(each[:, 4] - each[:, 2]) + np.abs(each[:, 5] - each[:, 1]) for each in (contacts, crests)]

    drop = np.argmax(profile < -_KNEES, axis=2)
    reach = np.median(drop, axis=1) * pitch
    obstacle = np.median(np.where(steps <= drop[..., None], np.maximum(profile, 0), 0).max(axis=2), axis=1)
    quarter = len(_DIRECTIONS) // 4
    return {
        "skew": np.degrees(np.arctan2(np.minimum(*slants) - 2 * pitch, 2 * _LANES[-1])),
        "inset": edge - contact,
        "height": height,
        "lean": np.degrees(np.arctan2(crest - contact, np.maximum(0.9 * height - _STEP, pitch))),
        "gap": np.maximum(contact - edge, 0),
        "depth": contact + np.roll(reach, 2 * quarter),
        "obstacle": np.roll(obstacle, 2 * quarter),
        "room": np.roll(edge, quarter) + np.roll(edge, -quarter),
    }


def _points(space: Space, seat: Surface, spot: Array, direction: float, depth: float) -> Array:
    low = space.layer(seat.level + _STEP / 2)
    voxels = np.argwhere(space.solid[..., low : space.layer(seat.level + _SHOULDERS)]) + np.array([0, 0, low])
    behind = (voxels[:, :2] - spot) @ (math.cos(direction), math.sin(direction)) * space.pitch
    return space.placed(voxels[behind > depth / 4])
