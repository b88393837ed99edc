"""Says where one frame lies in another, for good: a laser on its robot, or a robot's `odom` in the home."""

import math
from typing import Any

import peis

_ROBOTS_OWN = ("odom", "base_link")


class FixedTransform(peis.Component):
    parent: str
    child: str
    of: str = ""  # the robot whose frames they are
    x: float = 0
    y: float = 0
    z: float = 0
    roll: float = 0
    pitch: float = 0
    yaw: float = 0

    def setup(self) -> None:
        if self.parent == self.child or not (self.parent and self.child):
            raise peis.Invalid('"parent" and "child" must name two frames')
        for frame in (self.parent, self.child):
            if frame in _ROBOTS_OWN and not self.of:
                raise peis.Invalid(f'each robot has its own {frame}, so name the robot in the setting "of"')
        for name in ("x", "y", "z", "roll", "pitch", "yaw"):
            if not math.isfinite(getattr(self, name)):
                raise peis.Invalid(f'the setting "{name}" must be a finite number')
        for name in ("roll", "pitch", "yaw"):
            if abs(angle := getattr(self, name)) > math.tau + 0.01:
                raise peis.Invalid(f'the setting "{name}" is in radians: {angle:g}° would be {math.radians(angle):.4f}')
        whose: dict[str, Any] = {"of": self.of} if self.of else {}
        self._transform = self.add("transform", peis.Output("Transform", **whose, parent=self.parent, child=self.child))

    async def run(self) -> None:
        self._transform.put({"translation": [self.x, self.y, self.z], "rotation": self._quaternion()}, steady=True)
        await super().run()

    def _quaternion(self) -> list[float]:
        """Turn about the parent's x, then its y, then its z, as tf does."""
        halves = self.roll / 2, self.pitch / 2, self.yaw / 2
        (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
        return [
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
            cr * cp * cy + sr * sp * sy,
        ]
