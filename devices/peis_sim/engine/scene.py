"""What stands where in a simulated world. Lengths are in metres, and angles in radians anticlockwise."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Colour = tuple[int, int, int]
Point = tuple[float, float]
Corners = tuple[float, float, float, float]  # the least x and y, and then the greatest

AWAY = (-500.0, -500.0)  # where things are kept that have left the world


@dataclass(frozen=True)
class Fixture:
    """A wall or a piece of furniture: an upright box that never moves, by its corners on the floor."""

    x0: float
    y0: float
    x1: float
    y1: float
    height: float = 2.5
    colour: Colour = (225, 222, 215)
    underside: float = 0  # above the floor, as of a table's top
    name: str = "furniture"

    def distance(self, x: Array, y: Array) -> Array:
        beside, beyond = np.maximum(self.x0 - x, x - self.x1), np.maximum(self.y0 - y, y - self.y1)
        return np.asarray(np.hypot(np.maximum(beside, 0), np.maximum(beyond, 0)))


def wall(x0: float, y0: float, x1: float, y1: float) -> Fixture:
    return Fixture(x0, y0, x1, y1, name="wall")


@dataclass(frozen=True)
class Part:
    """A board, a leg or a cushion. `base` is the middle of its underside, from that of its thing, which faces x."""

    size: tuple[float, float, float]
    base: tuple[float, float, float] = (0, 0, 0)
    lean: float = 0  # backwards, about its base
    is_round: bool = False  # an upright cylinder


@dataclass(frozen=True)
class Thing:
    """What a robot may see, push, open or lift."""

    size: tuple[float, float, float]
    colour: Colour
    place: Point = (0, 0)
    heading: float = 0
    form: Literal["box", "can", "roller"] = "box"  # a can stands, and a roller lies along its y
    weight: float | None = None  # in kilograms; None for what no push moves
    dome: float = 0  # how far a can's top bulges
    friction: float = 0.4
    rolling_friction: float = 0
    label: Colour | None = None  # printed on it, so that a camera can see it turn
    label_angle: float = 0
    is_door: bool = False  # it slides out of the way when it opens; anything else that opens stays put
    says_where: bool = False
    foods: tuple[str, ...] = ()  # that it holds, of which the first has gone off
    parts: tuple[Part, ...] = ()  # that it is made of, in place of its form

    @property
    def looks(self) -> dict[str, Any]:
        """As an ideal object detector would describe it."""
        shape = "cylinder"
        if self.form == "box":
            shape = "panel" if min(self.size) < 0.1 else "box"
        return {"shape": shape, "colour": self.colour, "size": self.size}


def door(place: Point, heading: float = 0, width: float = 0.98, says_where: bool = True) -> Thing:
    """With no heading, it shuts a doorway in a wall that runs along y."""
    return Thing((0.05, width, 2.0), (235, 235, 230), place, heading, is_door=True, says_where=says_where)


@dataclass(frozen=True)
class Robot:
    """A round robot on two driven wheels. Its dock is where it starts."""

    pose: tuple[float, float, float]
    radius: float = 0.16
    height: float = 0.09
    force: float = 20  # newtons, which push about 4 kg
    markers: tuple[Colour, Colour] | None = None  # discs on its top, front and rear, for a ceiling camera

    @property
    def track(self) -> float:
        return 1.5 * self.radius

    @property
    def brush(self) -> float:
        """How far from its middle it cleans."""
        return 1.25 * self.radius


@dataclass(frozen=True)
class Story:
    """What happens in the house, in seconds after a robot is first driven."""

    sits_at: float | None = None  # the resident, on the sofa
    quiet_at: float | None = None  # the clock strikes 22
    bag_holds: float | None = None  # metres of driving
    phrase: int = 0  # which of the resident's ways to name a thing


@dataclass(frozen=True)
class Scene:
    rooms: dict[str, Corners] = field(default_factory=dict)
    fixtures: list[Fixture] = field(default_factory=list)
    doorways: list[Point] = field(default_factory=list)
    things: dict[str, Thing] = field(default_factory=dict)
    robots: dict[str, Robot] = field(default_factory=dict)
    story: Story = Story()
    aside: Point = AWAY  # where the resident puts what blocks a doorway
    floor: Colour = (191, 178, 153)
    is_table: bool = False  # wooden, lit from one side, with a pusher and finer contacts

    def room_at(self, x: float, y: float) -> str | None:
        inside = (name for name, (x0, y0, x1, y1) in self.rooms.items() if x0 <= x <= x1 and y0 <= y <= y1)
        return next(inside, None)
