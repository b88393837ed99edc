"""A table with a puck, a camera, and an arm that holds one of five tools.

The arm's base is at the origin, x is to its right and y is away from it. Only its wrist and forearm are modelled.
The light is uneven, and the camera's calibration is wrong.
"""

import cmath
import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from peis_sim.engine.builder import FLOOR, MOVING, STILL, rgba
from peis_sim.engine.optics import Lens, Viewpoint
from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array, Colour, Fixture, Point, Scene

INCH = 0.0254
REACH = 0.12, 0.56  # the least and the most distance of the wrist from the base
_GIVE = 0.02  # by which it can stretch beyond that, as the errors of its strokes add up
_MIDLINE = 0.70
STARTS = [(inches * INCH, _MIDLINE) for inches in (-9, -3, 3, 9)]
GOALS = {"near": (0, 0.50), "far": (0, 0.90), "left": (-15 * INCH, _MIDLINE), "right": (15 * INCH, _MIDLINE)}
GOAL_SIDE = 4 * INCH

# Each part is a straight batten from one point to another, with the wrist at the origin.
_HANDLE = (0, -0.03), (0, 0.40)
_LEFT_ARM, _RIGHT_ARM = ((0, 0.40), (-0.15, 0.40)), ((0, 0.40), (0.15, 0.40))
_LEFT_HOOK, _RIGHT_HOOK = ((-0.15, 0.40), (-0.15, 0.33)), ((0.15, 0.40), (0.15, 0.33))
_SHAPES: dict[str, list[tuple[Point, Point]]] = {
    "stick": [_HANDLE],
    "L-stick": [_HANDLE, _LEFT_ARM],
    "L-hook": [_HANDLE, _LEFT_ARM, _LEFT_HOOK],
    "T-stick": [_HANDLE, _LEFT_ARM, _RIGHT_ARM],
    "T-hook": [_HANDLE, _LEFT_ARM, _RIGHT_ARM, _LEFT_HOOK, _RIGHT_HOOK],
}
TOOLS: dict[str, Colour] = {
    "stick": (240, 230, 40),
    "L-stick": (40, 200, 60),
    "L-hook": (40, 210, 230),
    "T-stick": (40, 70, 230),
    "T-hook": (220, 50, 220),
}
PUCK, WRIST, GOAL = (255, 110, 0), (250, 250, 250), (35, 35, 40)

_BATTEN = INCH  # its width and height
_PUCK_RADIUS = 1.5 * INCH
_WRIST_HEIGHT = 0.08
_HOME = 0, 0.38
_IN_PLAY = (-0.25, 0.55), (0.25, 0.78)  # corners, outside which a helper fetches the puck
_SPEED = 0.15  # metres a second
_RAISED = 0.035
_SETTLING = 0.15  # seconds
_ARM_ERROR = 0.0015
_GRASP_ERROR = math.radians(0.5)
_WOOD = (172, 134, 92)
_FOREARM = (90, 110, 150)
_LITTER = {(-0.5, 0.95): PUCK, (0.5, 0.3): WRIST, (0.5, 0.98): GOAL}  # scraps of the same colours, at these places
_SCRAP = 0.03
_PIXELS = 160, 144
_LENS = Lens([0, 0.68, 1.5], [0, 0.54, 0], 180, *_PIXELS)
_SHIFT, _TURN, _STRETCH = 0.01, math.radians(1), 0.02  # the calibration's errors, at the middle of the table
_SLOPE, _SHADOW = 0.2, 0.25  # the light's gain at the window's side of the picture, and its loss in a shadow
_GEOM, _JOINT = mujoco.mjtGeom, mujoco.mjtJoint


class Workbench:
    """Each move is an iterator that yields the seconds which have passed, so that a camera can watch it."""

    def __init__(self, seed: int, *occasion: int) -> None:
        """A seed gives a table. Each occasion has chances of its own on it."""
        random = np.random.default_rng(seed)
        self._friction = random.uniform(0.3, 0.45)
        self.miscalibration, self._light = _miscalibration(random), _light(random)
        self._random = np.random.default_rng([seed, 1, *occasion])
        self.broken: set[str] = set()  # the tools that have lost their right arm
        self.tool: str | None = None
        self.goal: Point | None = None
        self.lay_out(STARTS[0], None)

    @property
    def puck(self) -> Point:
        return self._physics.place("puck")

    @property
    def wrist(self) -> Point:
        return self._physics.place("wrist")

    @property
    def is_solved(self) -> bool:
        """The puck's centre is over the goal."""
        return self.goal is not None and bool(np.abs(np.subtract(self.puck, self.goal)).max() <= GOAL_SIDE / 2)

    def can_reach(self, place: ArrayLike) -> bool:
        least, most = REACH
        return bool(least - _GIVE <= np.linalg.norm(place) <= most + _GIVE)

    def lay_out(self, puck: Point, goal: Point | None) -> None:
        """Place the puck, mark a goal, and put the tool in the middle of the table."""
        self.goal = goal
        marks = [_mark(place, _SCRAP, colour) for place, colour in _LITTER.items()]
        if goal is not None:
            marks.append(_mark(goal, GOAL_SIDE, GOAL))
        scene = Scene(fixtures=marks, floor=_WOOD, is_table=True)
        self._physics = Physics(scene, self._model(puck, marks))
        self._viewpoint = Viewpoint(self._physics, _LENS)

    def grasp(self, tool: str) -> Iterator[float]:
        """Change to a tool from the rack, which is out of sight. No two grasps are quite alike."""
        self.tool = tool
        self.lay_out(self.puck, self.goal)
        yield 3.0 + self._lower()

    def position(self, to: Point, frame: float = math.inf) -> Iterator[float]:
        """Lift the tool, carry it, and let it down. If it comes down on the puck, it rests there."""
        data, start = self._physics.data, self.wrist
        end = self._random.normal(to, _ARM_ERROR)
        seconds = 1 + math.dist(start, end) / (2 * _SPEED)
        parts = max(1, round(seconds / frame))
        for place in np.linspace(start, end, parts + 1)[1:]:
            data.qpos[:3], data.qvel[:3] = [*place, _RAISED], 0
            mujoco.mj_kinematics(self._physics.model, data)
            yield seconds / parts
        if self.goal is None:
            self._fetch_puck()
        yield self._lower()

    def slide(self, by: Point, frame: float = math.inf) -> Iterator[float]:
        """Move the tool along the table."""
        way = self._random.normal(by, _ARM_ERROR)
        timestep = self._physics.model.opt.timestep
        steps = max(1, round(math.hypot(*by) / _SPEED / timestep))
        self._physics.data.ctrl = way / (steps * timestep)
        for part in np.array_split(np.arange(steps), max(1, round(steps * timestep / frame))):
            yield self._step(len(part) * timestep)
        self._physics.data.ctrl = 0
        yield self._step(_SETTLING)

    def photograph(self) -> dict[str, Array]:
        ideal = self._viewpoint.photograph()
        pixels = np.minimum(ideal["pixels"] * self._light, 255).astype(np.uint8)
        return ideal | {"pixels": pixels, "projection": ideal["projection"] @ self.miscalibration}

    def _lower(self) -> float:
        self._physics.data.qpos[2] = _RAISED
        return self._step(2 * _SETTLING)

    def _step(self, seconds: float) -> float:
        model, data = self._physics.model, self._physics.data
        mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
        mujoco.mj_kinematics(model, data)
        return seconds

    def _fetch_puck(self) -> None:
        """While no goal is marked, a helper puts back a puck that has strayed."""
        least, most = np.array(_IN_PLAY)
        if (self.puck < least).any() or (self.puck > most).any():
            self._physics.data.qpos[3:] = [*np.asarray(self._random.uniform(least, most)), INCH / 2, 1, 0, 0, 0]
            self._physics.data.qvel = 0

    def _model(self, puck: Point, marks: list[Fixture]) -> Any:
        spec = mujoco.MjSpec()
        spec.compiler.degree = False
        spec.option.timestep = 0.01
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        spec.worldbody.add_geom(type=_GEOM.mjGEOM_PLANE, size=[0, 0, 1], group=FLOOR, friction=[self._friction, 0, 0])
        for mark in marks:
            middle, half = [(mark.x0 + mark.x1) / 2, (mark.y0 + mark.y1) / 2, 0], (mark.x1 - mark.x0) / 2
            shape = {"type": _GEOM.mjGEOM_BOX, "pos": middle, "size": [half, half, 1e-4]}
            _add_paint(spec.worldbody, mark.colour, group=STILL, **shape)
        self._add_arm(spec)
        body = spec.worldbody.add_body(name="puck", pos=[*puck, INCH / 2])
        body.add_freejoint()
        body.add_geom(
            type=_GEOM.mjGEOM_CYLINDER,
            size=[_PUCK_RADIUS, INCH / 2, 0],
            mass=0.165,
            friction=[0, 0, 0],  # that of whatever it touches counts
            rgba=rgba(PUCK),
            group=MOVING,
        )
        return spec.compile()

    def _add_arm(self, spec: Any) -> None:
        """Motors hold the wrist to a speed along x and y. It hangs just clear of the table, and gives way upwards."""
        wrist = spec.worldbody.add_body(name="wrist", pos=[*_HOME, 0])
        for name, axis, home in (("x", [1, 0, 0], _HOME[0]), ("y", [0, 1, 0], _HOME[1])):
            wrist.add_joint(name=name, type=_JOINT.mjJNT_SLIDE, axis=axis, ref=home, armature=5)
            spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_velocity(kv=2000)
        wrist.add_joint(type=_JOINT.mjJNT_SLIDE, axis=[0, 0, 1], range=[0, 0.1], damping=10)
        marker = {"type": _GEOM.mjGEOM_CYLINDER, "size": [0.025, 0.002, 0], "pos": [0, 0, _WRIST_HEIGHT]}
        _add_paint(wrist, WRIST, mass=0.1, group=MOVING, **marker)
        forearm = {"type": _GEOM.mjGEOM_BOX, "size": [0.035, 0.15, 0.005], "pos": [0, -0.15, _WRIST_HEIGHT - 0.01]}
        _add_paint(wrist, _FOREARM, mass=0, group=MOVING, **forearm)
        if self.tool is None:
            return
        tool = wrist.add_body(euler=[0, 0, self._random.normal(0, _GRASP_ERROR)])
        for part in _SHAPES[self.tool]:
            if self.tool not in self.broken or part not in (_RIGHT_ARM, _RIGHT_HOOK):
                ends = np.array(part)
                tool.add_geom(
                    type=_GEOM.mjGEOM_BOX,
                    pos=[*ends.mean(axis=0), _BATTEN / 2 + 0.002],
                    size=[*(np.ptp(ends, axis=0) + _BATTEN) / 2, _BATTEN / 2],
                    mass=0.04,
                    friction=[0.2, 0, 0],
                    rgba=rgba(TOOLS[self.tool]),
                    group=MOVING,
                )


def _miscalibration(random: np.random.Generator) -> Array:
    """Return the matrix from a place as the camera takes it to be, to the true one."""
    middle = complex(0, _MIDLINE)
    factor = cmath.rect(1 + random.choice([-_STRETCH, _STRETCH]), random.choice([-_TURN, _TURN]))
    shift = middle - factor * middle + cmath.rect(_SHIFT, random.uniform(0, math.tau))
    matrix = np.eye(4)
    matrix[:2] = [factor.real, -factor.imag, 0, shift.real], [factor.imag, factor.real, 0, shift.imag]
    return matrix


def _light(random: np.random.Generator) -> Array:
    """Return each pixel's share of the usual light: a window at one side, and a shadow across the puck's way."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, each) for each in _PIXELS))
    window, edge = random.uniform(0, math.tau, 2)
    slope = (x * math.cos(window) + y * math.sin(window)).clip(-1, 1)
    is_shaded = np.abs(x * math.cos(edge) + (y + 0.25) * math.sin(edge)) < 0.2
    return np.asarray((1 + _SLOPE * slope) * (1 - _SHADOW * is_shaded), np.float32)[..., None]


def _mark(middle: Point, side: float, colour: Colour) -> Fixture:
    (x, y), half = middle, side / 2
    return Fixture(x - half, y - half, x + half, y + half, height=0, colour=colour)


def _add_paint(body: Any, colour: Colour, **shape: Any) -> None:
    body.add_geom(rgba=rgba(colour), contype=0, conaffinity=0, **shape)
