"""Finds robots in a fixed camera's frames, by two coloured discs on top of each."""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

import peis
from peis_components.localisation.pose import Pose

_TOLERANCE = 50  # of each colour channel


class Marker(Struct, forbid_unknown_fields=True):
    front: tuple[int, int, int]  # RGB
    rear: tuple[int, int, int]
    radius: float  # of each disc
    height: float  # above the floor


def locate(frame: dict[str, Any], marker: Marker) -> tuple[Pose, float] | None:
    """Return the robot's pose, and the share of its less visible disc that the camera sees."""
    projection = frame["projection"]
    # On the plane of the discs, the projection is a homography, which can be inverted.
    plane = np.column_stack([projection[:, :2], projection[:, 2] * marker.height + projection[:, 3]])
    to_room = np.linalg.inv(plane)
    discs = [_disc(frame["pixels"], colour, to_room) for colour in (marker.front, marker.rear)]
    if discs[0] is None or discs[1] is None:
        return None
    (front, front_area), (rear, rear_area) = discs[0], discs[1]
    x, y = (front + rear) / 2
    ahead_x, ahead_y = front - rear
    visible = min(front_area, rear_area) / (math.pi * marker.radius**2)
    return Pose(float(x), float(y), math.atan2(ahead_y, ahead_x)), visible


def _disc(
    pixels: NDArray[np.uint8], colour: tuple[int, int, int], to_room: NDArray[Any]
) -> tuple[NDArray[np.float64], float] | None:
    """Return the centre and the area, in the room, of the pixels that have a colour."""
    strongest = int(np.argmax(np.abs(np.array(colour) - 128)))  # one channel rules most of the image out
    rows, columns = np.nonzero(np.abs(pixels[:, :, strongest].astype(np.int16) - colour[strongest]) < _TOLERANCE)
    matching = (np.abs(pixels[rows, columns].astype(np.int16) - colour) < _TOLERANCE).all(axis=1)
    if not matching.any():
        return None
    x, y, scale = to_room @ np.stack([columns[matching], rows[matching], np.ones(matching.sum())])
    area = abs(np.linalg.det(to_room)) * np.sum(np.abs(scale) ** -3)
    return np.array([np.mean(x / scale), np.mean(y / scale)]), float(area)


class Detector(peis.Component):
    """Says in `sees/ROBOT` whether a camera sees each robot well enough to track it."""

    markers: dict[str, Marker]
    frames = peis.Input("CameraFrame", max_age=3)

    async def run(self) -> None:
        streaks = dict.fromkeys(self.markers, 0)
        said: dict[str, bool] = {}
        try:
            async for t in self.frames:
                for robot, marker in self.markers.items():
                    found = locate(t.value, marker)
                    # Slow to say yes and quick to say no, so that a robot in a doorway is not rewired each frame.
                    enough = 0.6 if said.get(robot) else 0.8
                    streaks[robot] = streaks[robot] + 1 if found and found[1] > enough else 0
                    sees = streaks[robot] >= 3
                    if said.get(robot) != sees:
                        said[robot] = sees
                        self.me.put(f"sees/{peis.escape(robot)}", sees, cause=t)
        finally:
            for robot in said:
                self.me.delete(f"sees/{peis.escape(robot)}")


class Tracker(peis.Component):
    """Tracks any marked robot in any room with a camera, one at a time."""

    markers: dict[str, Marker]
    frames = peis.Input("CameraFrame", room="<room>", max_age=3)
    pose = peis.Output("PoseFix", of="<robot>")

    async def run(self) -> None:
        robot = self.bound["robot"]
        if robot not in self.markers:
            raise peis.Invalid(f'the setting "markers" has nothing for "{robot}"')
        async for t in self.frames:
            found = locate(t.value, self.markers[robot])
            if found and found[1] > 0.5:
                self.pose.put({**found[0]._asdict(), "time": t.value.get("time")}, cause=t)
