"""The names that a robot gives its frames, and ours for them."""

from collections.abc import Mapping

import peis
from peis_devices.roster import check_name, literal


class FrameNames:
    """A name that the user has given to another frame gets a prefix, so that two frames never become one."""

    def __init__(self, ours: Mapping[str, str]) -> None:
        self._ours = {name.lstrip("/"): own for name, own in ours.items()}
        self._theirs = {own: name for name, own in self._ours.items()}
        if len(self._theirs) < len(ours) or not all([*self._ours, *self._theirs]):
            raise peis.Invalid("frames: each frame needs one name, and no two may have the same")

    def ours(self, frame_id: str) -> str:
        """Return nothing for a message that names no frame. ROS 1 may write a slash in front of a name."""
        name = frame_id.lstrip("/")
        if name in self._ours:
            return self._ours[name]
        return f"ros_{name}" if name in self._theirs else name and literal(check_name(name, "the name of a frame"))

    def theirs(self, frame: str) -> str:
        if frame in self._theirs:
            return self._theirs[frame]
        if frame.startswith("ros_") and frame.removeprefix("ros_") in self._theirs:
            return frame.removeprefix("ros_")
        return f"peis_{frame}" if frame in self._ours else frame
