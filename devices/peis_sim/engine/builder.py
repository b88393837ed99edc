"""Turns a scene into a MuJoCo model."""

import math
from typing import Any

import mujoco

from peis_sim.engine.scene import Colour, Fixture, Part, Robot, Scene, Thing

WHEEL = 0.035  # the radius of every robot's wheels
PUSHER = "pusher"

# The groups of geoms, by which a ray chooses what it can hit.
STILL, MOVING, FLOOR, HIDDEN = range(4)

# Where two geoms touch, the friction is that of the one with the higher priority.
_GRIPS, _PUSHES, _SLIPS = 1, 2, 3

_GEOM, _JOINT = mujoco.mjtGeom, mujoco.mjtJoint
_LOOKS_ONLY = {"contype": 0, "conaffinity": 0}


def build(scene: Scene) -> Any:
    """Each robot and thing is a body of its name. The world's own geoms are the floor, and then the fixtures."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.worldbody.add_geom(type=_GEOM.mjGEOM_PLANE, size=[0, 0, 1], group=FLOOR)
    for fixture in scene.fixtures:
        _add_fixture(spec, fixture)
    if scene.is_table:
        spec.option.timestep = 0.002
        spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        _add_pusher(spec)
    else:
        spec.option.timestep = 0.005
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for name, thing in scene.things.items():
        _add_thing(spec, name, thing)
    for name, robot in scene.robots.items():
        _add_robot(spec, name, robot)
    return spec.compile()


def rgba(colour: Colour) -> list[float]:
    return [*(channel / 255 for channel in colour), 1]


def _friction(sliding: float, rolling: float = 0) -> list[float]:
    return [sliding, 0.002, rolling]


def _add_motor(spec: Any, joint: str, gain: float, most: float = 0) -> None:
    """It holds the joint to a speed, with any force if `most` is 0."""
    motor = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=[-most, most])
    motor.set_to_velocity(kv=gain)


def _add_fixture(spec: Any, fixture: Fixture) -> None:
    spec.worldbody.add_geom(
        type=_GEOM.mjGEOM_BOX,
        pos=[(fixture.x0 + fixture.x1) / 2, (fixture.y0 + fixture.y1) / 2, (fixture.height + fixture.underside) / 2],
        size=[(fixture.x1 - fixture.x0) / 2, (fixture.y1 - fixture.y0) / 2, (fixture.height - fixture.underside) / 2],
        rgba=rgba(fixture.colour),
        friction=_friction(0.1),
        priority=_SLIPS,
        group=STILL,
    )


def _add_thing(spec: Any, name: str, thing: Thing) -> None:
    x, y, z = (each / 2 for each in thing.size)
    body = spec.worldbody.add_body(name=name, pos=[*thing.place, z], euler=[0, 0, thing.heading])
    if thing.weight:
        body.add_freejoint()
    else:
        body.mocap = True
    forms = {
        "box": {"type": _GEOM.mjGEOM_BOX, "size": [x, y, z]},
        "can": {"type": _GEOM.mjGEOM_CYLINDER, "size": [x, z - thing.dome / 2, 0], "pos": [0, 0, -thing.dome / 2]},
        "roller": {"type": _GEOM.mjGEOM_CYLINDER, "size": [x, y, 0], "euler": [math.pi / 2, 0, 0], "condim": 6},
    }
    surface = {
        "rgba": rgba(thing.colour),
        "friction": _friction(thing.friction, thing.rolling_friction),
        "priority": _GRIPS,
        "group": MOVING,
    }
    shapes = [_shape(part, -z) for part in thing.parts] or [forms[thing.form]]
    for shape in shapes:
        body.add_geom(mass=(thing.weight or 1) / len(shapes), **shape, **surface)
    if thing.dome:
        body.add_geom(type=_GEOM.mjGEOM_ELLIPSOID, size=[x, x, thing.dome], pos=[0, 0, z - thing.dome], **surface)


def _shape(part: Part, floor: float) -> dict[str, Any]:
    x, y, z = (each / 2 for each in part.size)
    middle = [part.base[0] - z * math.sin(part.lean), part.base[1], floor + part.base[2] + z * math.cos(part.lean)]
    kind, size = (_GEOM.mjGEOM_CYLINDER, [x, z, 0]) if part.is_round else (_GEOM.mjGEOM_BOX, [x, y, z])
    return {"type": kind, "size": size, "pos": middle, "euler": [0, -part.lean, 0]}


def _add_robot(spec: Any, name: str, robot: Robot) -> None:
    """A stronger robot is heavier, or its wheels would spin. Its mass lies low, so that a tall one stays upright."""
    x, y, heading = robot.pose
    mass, clearance = robot.force / 7, 0.02
    body = spec.worldbody.add_body(name=name, pos=[x, y, WHEEL], euler=[0, 0, heading])
    body.add_freejoint()
    cylinder, sphere = {"type": _GEOM.mjGEOM_CYLINDER}, {"type": _GEOM.mjGEOM_SPHERE, "group": HIDDEN}
    body.add_geom(**cylinder, **_LOOKS_ONLY, size=[robot.radius, 0.035, 0], pos=[0, 0, 0.02], mass=mass, group=HIDDEN)
    body.add_geom(
        **cylinder,
        size=[robot.radius, (robot.height - clearance) / 2, 0],
        pos=[0, 0, (robot.height + clearance) / 2 - WHEEL],
        mass=0,
        rgba=rgba((38, 38, 38)),
        friction=_friction(0.5),
        priority=_PUSHES,
        group=MOVING,
    )
    for side in (1, -1):
        caster = [side * 0.75 * robot.radius, 0, 0.0155 - WHEEL]
        body.add_geom(**sphere, size=[0.015, 0, 0], pos=caster, mass=0.05, condim=1, priority=_PUSHES)
    for side, joint in zip((1, -1), wheel_joints(name), strict=True):
        wheel = body.add_body(pos=[0, side * robot.track / 2, 0])
        wheel.add_joint(name=joint, axis=[0, 1, 0], armature=mass / 1000)
        wheel.add_geom(**sphere, size=[WHEEL, 0, 0], mass=0.2, friction=_friction(1.5), priority=_GRIPS)
        _add_motor(spec, joint, gain=mass / 4, most=robot.force / 2 * WHEEL)
    for along, colour in zip((0.085, -0.085), robot.markers or (), strict=False):
        place = [along, 0, robot.height + 0.001 - WHEEL]
        body.add_geom(
            **cylinder, **_LOOKS_ONLY, size=[0.07, 0.001, 0], pos=place, mass=0, rgba=rgba(colour), group=MOVING
        )


def wheel_joints(robot: str) -> tuple[str, str]:
    return f"{robot}/left", f"{robot}/right"


def _add_pusher(spec: Any) -> None:
    """A steel plate that slides along x, just clear of the table."""
    body = spec.worldbody.add_body(name=PUSHER, pos=[-0.18, 0, 0.063], gravcomp=1)
    body.add_joint(name=PUSHER, type=_JOINT.mjJNT_SLIDE, axis=[1, 0, 0])
    body.add_geom(
        type=_GEOM.mjGEOM_BOX,
        size=[0.006, 0.03, 0.06],
        mass=2,
        rgba=rgba((95, 98, 105)),
        friction=_friction(0.1),
        priority=_PUSHES,
        group=MOVING,
    )
    _add_motor(spec, PUSHER, gain=300)
