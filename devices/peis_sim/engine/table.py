"""A table with a pusher, two cameras and at most one thing."""

import math
from dataclasses import replace

import numpy as np

from peis_sim.engine.builder import PUSHER
from peis_sim.engine.optics import Lens, Viewpoint, close_lens
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array, Scene, Thing

FRAME = 1 / 15  # seconds
WATCHED = 2.0  # seconds for which a push and its effect last
SPEED = 0.35  # of the pusher, in metres a second
_STROKE = 0.21  # how far the pusher goes
_CONTROL = 0.006  # seconds between two looks at where the pusher is
_WOOD = (172, 134, 92)
_LENSES = {"depth": close_lens(0, 0, behind=0.06), "colour": Lens([0.27, -0.55, 0.85], [0.27, 0, 0.02], 215, 224, 88)}


def _placed(thing: Thing, scale: float, random: np.random.Generator) -> Thing:
    x, y, z = np.multiply(thing.size, scale).tolist()
    return replace(
        thing,
        size=(x, y, z),
        place=(random.normal(0, 0.005), random.normal(0, 0.005)),
        heading=math.radians(random.normal(0, 3)),
        friction=random.uniform(0.4, 0.55),
        rolling_friction=x / 2 * random.uniform(0.011, 0.017),
    )


class Tabletop:
    """Each placing differs a little in size, place, angle and friction, and a roller lies any way up."""

    def __init__(self, thing: Thing | None, random: np.random.Generator) -> None:
        self._thing, self._random = thing, random
        scale = random.normal(1, 0.02)
        things = {"thing": _placed(thing, scale, random)} if thing else {}
        label_angle = random.uniform(0, math.tau)
        if thing and thing.form == "roller":
            things["thing"] = replace(things["thing"], label_angle=label_angle)
        self._physics = Physics(Scene(things=things, floor=_WOOD, is_table=True))
        self._viewpoints = {camera: Viewpoint(self._physics, lens) for camera, lens in _LENSES.items()}
        self._speed = 0.0
        self._turned = 0.0

    @property
    def behaviour(self) -> str:
        """What the thing did, from its true motion."""
        if abs(self._turned) < math.pi / 4:
            return "slides"
        return "topples" if self._thing and self._thing.form == "box" else "rolls"

    @property
    def travel(self) -> float:
        """How far the thing has gone the way that it was pushed."""
        return float(self._physics.place("thing")[0])

    def push(self, speed: float) -> None:
        """Start a stroke out and back, at about this speed."""
        self._speed = speed * self._random.normal(1, 0.03)

    def step(self) -> None:
        """Move on by one frame."""
        physics = self._physics
        for _ in range(round(FRAME / _CONTROL)):
            (travel,) = physics.data.joint(PUSHER).qpos
            if self._speed > 0 and travel >= _STROKE:
                self._speed = -self._speed
            elif self._speed < 0 and travel <= 0:
                self._speed = 0
            physics.data.actuator(PUSHER).ctrl = self._speed
            physics.step(_CONTROL)
            if self._thing:
                self._turned += physics.velocity("thing")[4] * _CONTROL

    def photograph(self, camera: str) -> dict[str, Array]:
        return self._viewpoints[camera].photograph(with_depth=camera == "depth")
