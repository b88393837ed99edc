"""The simulated flat: three rooms, seeded furniture and a vacuum robot, as a MuJoCo model."""

from dataclasses import dataclass

import numpy as np

WIDTH, DEPTH = 6.4, 4.4
DOCK = (0.4, 0.4, 0.0)

RADIUS = 0.16
BRUSH = 0.2  # the reach of its side brushes
TRACK = 0.24
WHEEL = 0.035
LASER_HEIGHT = 0.07
FRONT, REAR = (230, 30, 30), (30, 60, 230)


@dataclass(frozen=True)
class Box:
    """An upright box, by its corners on the floor."""

    x0: float
    y0: float
    x1: float
    y1: float
    height: float = 2.5
    colour: tuple[int, int, int] = (225, 222, 215)

    def distance(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        beside, beyond = np.maximum(self.x0 - x, x - self.x1), np.maximum(self.y0 - y, y - self.y1)
        return np.asarray(np.hypot(np.maximum(beside, 0), np.maximum(beyond, 0)))


ROOMS = {"living": (0.0, 0.0, 3.4, DEPTH), "kitchen": (3.5, 0.0, WIDTH, 2.2), "bedroom": (3.5, 2.3, WIDTH, DEPTH)}
_DOORS = [(3.45, 1.1), (3.45, 3.3)]
WALLS = [
    Box(-0.1, -0.1, WIDTH + 0.1, 0),
    Box(-0.1, DEPTH, WIDTH + 0.1, DEPTH + 0.1),
    Box(-0.1, 0, 0, DEPTH),
    Box(WIDTH, 0, WIDTH + 0.1, DEPTH),
    Box(3.4, 0, 3.5, 0.6),
    Box(3.4, 1.6, 3.5, 2.8),
    Box(3.4, 3.8, 3.5, DEPTH),
    Box(3.5, 2.2, WIDTH, 2.3),
]
_FURNITURE = [  # room, length, breadth, height
    ("living", 1.7, 0.8, 0.7),
    ("living", 0.8, 0.5, 0.4),
    ("living", 1.0, 0.35, 1.2),
    ("kitchen", 1.4, 0.6, 0.9),
    ("bedroom", 1.8, 0.9, 0.5),
]


def obstacles(seed: int) -> list[Box]:
    """Place each piece against a wall or well clear of everything, and never before a door or the dock."""
    random = np.random.default_rng(seed)
    pieces: list[Box] = []
    for room, length, breadth, height in _FURNITURE:
        x0, y0, x1, y1 = ROOMS[room]
        for _ in range(200):
            size = random.permutation([length, breadth])
            low, high = np.array([x0, y0]), np.array([x1, y1]) - size
            corner = random.uniform(low, high)
            corner = np.where(corner - low < 0.8, low, np.where(high - corner < 0.8, high, corner))
            shade = int(random.integers(70, 130))
            x, y, far_x, far_y = map(float, (*corner, *(corner + size)))
            box = Box(x, y, far_x, far_y, height, (shade + 25, shade + 10, shade))
            in_the_way = box.distance(*np.array([*_DOORS, DOCK[:2]]).T).min() < 0.95
            leaves_a_passage = (high - low).min() >= 0.8
            if leaves_a_passage and not in_the_way and all(_gap(box, other) > 0.8 for other in pieces):
                pieces.append(box)
                break
    return WALLS + pieces


def _gap(one: Box, other: Box) -> float:
    return max(one.x0 - other.x1, other.x0 - one.x1, one.y0 - other.y1, other.y0 - one.y1)


def _rgba(colour: tuple[int, int, int]) -> str:
    return " ".join(str(channel / 255) for channel in colour) + " 1"


def model_xml(boxes: list[Box]) -> str:
    """Group 0 is what stands still, and group 1 the robot."""
    solids = "".join(
        f'<geom type="box" pos="{(b.x0 + b.x1) / 2} {(b.y0 + b.y1) / 2} {b.height / 2}" rgba="{_rgba(b.colour)}"'
        f' size="{(b.x1 - b.x0) / 2} {(b.y1 - b.y0) / 2} {b.height / 2}" friction="0.1" priority="1"/>'
        for b in boxes
    )
    wheels = "".join(
        f'<body pos="0 {side * TRACK / 2} 0"><joint name="{name}" axis="0 1 0" armature="0.002"/>'
        f'<geom type="sphere" size="{WHEEL}" mass="0.2" friction="1.5"/></body>'
        for name, side in (("left", 1), ("right", -1))
    )
    casters = "".join(
        f'<geom type="sphere" size="0.015" pos="{x} 0 {0.0155 - WHEEL}" mass="0.05" condim="1" priority="2"/>'
        for x in (0.12, -0.12)
    )
    discs = "".join(
        f'<geom type="cylinder" size="0.07 0.001" pos="{x} 0 0.056" mass="0" contype="0" conaffinity="0"'
        f' rgba="{_rgba(colour)}"/>'
        for x, colour in ((0.085, FRONT), (-0.085, REAR))
    )
    return f"""
    <mujoco>
      <option timestep="0.005" integrator="implicitfast"/>
      <default><default class="robot"><geom group="1" rgba="0.15 0.15 0.15 1"/></default></default>
      <worldbody>
        <geom name="floor" type="plane" size="0 0 1" rgba="0.75 0.7 0.6 1"/>
        {solids}
        <body name="vacuum" childclass="robot" pos="{DOCK[0]} {DOCK[1]} {WHEEL}">
          <freejoint/>
          <geom name="shell" type="cylinder" size="{RADIUS} 0.035" pos="0 0 0.02" mass="2"/>
          {wheels}{casters}{discs}
        </body>
      </worldbody>
      <actuator>
        <velocity joint="left" kv="0.5" forcerange="-0.25 0.25"/>
        <velocity joint="right" kv="0.5" forcerange="-0.25 0.25"/>
      </actuator>
    </mujoco>"""
