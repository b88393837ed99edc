"""Finds a robot in a fixed camera's frame, by the marker on its top: an AprilTag, or two coloured discs."""

import cmath
import math
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from peis_components.localisation.apriltags import LAST_NUMBER, SQUARE, Tag, fit_square
from peis_components.localisation.pose import Pose

_TOLERANCE = 50  # of each colour channel
_MISFIT = 0.12  # the share of its size by which a tag may differ from what its marker says


class Marker(Struct, forbid_unknown_fields=True, kw_only=True):
    height: float  # above the floor
    tag: Annotated[int, Meta(ge=0, le=LAST_NUMBER)] | None = None
    size: Annotated[float, Meta(gt=0)] | None = None  # of the tag's black square
    front: tuple[int, int, int] | None = None  # RGB
    rear: tuple[int, int, int] | None = None
    radius: float | None = None  # of each disc
    x: float = 0  # its pose on the robot
    y: float = 0
    yaw: float = 0

    def __post_init__(self) -> None:
        given = {name for name in ("tag", "size", "front", "rear", "radius") if getattr(self, name) is not None}
        if given not in ({"tag", "size"}, {"front", "rear", "radius"}):
            raise ValueError('a marker has either "tag" and "size", or "front", "rear" and "radius"')
        if not all(map(math.isfinite, (self.height, self.x, self.y, self.yaw))):
            raise ValueError("a marker's place must be finite numbers")
        if abs(self.yaw) > math.tau + 0.01:
            raise ValueError(f'"yaw" is in radians: {self.yaw:g}° would be {math.radians(self.yaw):.4f}')


class Sighting(NamedTuple):
    pose: Pose  # of the robot
    visible: float  # the share of the marker's less visible part that the camera sees


class Doubt(NamedTuple):
    """The camera sees the robot's tag, but a pose from it might be wrong."""

    why: str


def locate(frame: dict[str, Any], marker: Marker, tags: Iterable[Tag] = ()) -> Sighting | Doubt | None:
    """Take the frame's tags too, which are found once for all robots."""
    projection = frame["projection"]
    # On the plane of the marker, the projection is a homography, which can be inverted.
    plane = np.column_stack([projection[:, :2], projection[:, 2] * marker.height + projection[:, 3]])
    to_room = np.linalg.inv(plane)
    found = _by_discs(frame["pixels"], marker, to_room) if marker.tag is None else _by_tag(tags, marker, to_room)
    if isinstance(found, Sighting):
        return found._replace(pose=found.pose.then(Pose(marker.x, marker.y, marker.yaw).inverse()))
    return found


def _by_tag(tags: Iterable[Tag], marker: Marker, to_room: NDArray[Any]) -> Sighting | Doubt | None:
    assert marker.size
    matching = [each for each in tags if each.number == marker.tag]
    if not matching:
        return None
    if len(matching) > 1:
        return Doubt(f"the camera sees tag {marker.tag} more than once")
    x, y, scale = to_room @ np.vstack([matching[0].corners.T, np.ones(4)])
    corners = (x + 1j * y) / scale
    centre, turn = fit_square(corners)
    # The rays of a tag that is lifted or tilted meet the marker's plane in the wrong place, and in another shape.
    if not np.abs(corners - centre - turn * SQUARE).max() <= _MISFIT * abs(turn):
        return Doubt(f"tag {marker.tag} does not lie level, or the camera's projection is wrong")
    if abs(abs(turn) / marker.size - 1) > _MISFIT:
        side = "larger" if abs(turn) > marker.size else "smaller"
        return Doubt(f"tag {marker.tag} looks {side} than {marker.size:g} m at a height of {marker.height:g} m")
    return Sighting(Pose(float(centre.real), float(centre.imag), cmath.phase(turn)), 1)


def _by_discs(pixels: NDArray[np.uint8], marker: Marker, to_room: NDArray[Any]) -> Sighting | None:
    assert marker.front and marker.rear and marker.radius is not None
    channels = np.ascontiguousarray(pixels.transpose(2, 0, 1))  # which are far quicker to compare one by one
    discs = [_disc(channels, colour, to_room) for colour in (marker.front, marker.rear)]
    if discs[0] is None or discs[1] is None:
        return None
    (front, front_area), (rear, rear_area) = discs[0], discs[1]
    x, y = (front + rear) / 2
    ahead_x, ahead_y = front - rear
    visible = min(front_area, rear_area) / (math.pi * marker.radius**2)
    return Sighting(Pose(float(x), float(y), math.atan2(ahead_y, ahead_x)), visible)


def _disc(
    channels: NDArray[np.uint8], colour: tuple[int, int, int], to_room: NDArray[Any]
) -> tuple[NDArray[np.float64], float] | None:
    """Return the centre and the area, in the room, of the pixels that have a colour."""
    matching = np.ones(channels.shape[1:], bool)
    for channel, level in zip(channels, colour, strict=True):
        matching &= (channel > level - _TOLERANCE) & (channel < level + _TOLERANCE)
    if not matching.any():
        return None
    rows, columns = np.divmod(np.flatnonzero(matching), channels.shape[2])
    x, y, scale = to_room @ np.stack([columns, rows, np.ones(len(rows))])
    area = abs(np.linalg.det(to_room)) * np.sum(np.abs(scale) ** -3)
    return np.array([np.mean(x / scale), np.mean(y / scale)]), float(area)
