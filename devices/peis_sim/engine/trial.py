"""Tries in simulation what a shape suggests: a weight is set on each surface, and beads are poured into each hollow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from peis_components.perception.function_from_shape.mesh import triangles_of
from peis_components.perception.function_from_shape.parts import Part
from peis_components.perception.function_from_shape.space import Space
from peis_components.perception.function_from_shape.verdicts import Verdict
from scipy.spatial import KDTree

from peis_sim.engine.scene import Array

_SECONDS = 1.0
_STEP = 0.001
_TIPPED = 15  # degrees
_SAG = 0.1  # metres by which a surface may give
_WEIGHT = 0.09, 0.04  # metres of its radius and half of its height
_BEADS = 8
_DENSITY = 60  # kilograms in a cubic metre of a thing's bounding box, if it has not been weighed
_FEET = 0.04  # the share of its height that stands on the floor
_FLOOR, _PROBE = 1, 2  # MuJoCo's bits for what touches what


@dataclass(frozen=True)
class Confirmation:
    is_confirmed: bool
    why: str


def confirm(
    vertices: ArrayLike,
    faces: ArrayLike,
    verdict: Verdict,
    *,
    mass: float | None = None,
    stiffness: float | None = None,
) -> Confirmation:
    """Try a verdict on the mesh that it is of.

    `mass` in kilograms and `stiffness` in newtons per metre are what no shape shows. By default it is rigid.
    """
    for name, value in (("mass", mass), ("stiffness", stiffness)):
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be a number above 0, not {value!r}")
    if verdict.failed:
        return Confirmation(False, f"its shape does not suggest it ({verdict.failed})")
    triangles = triangles_of(vertices, faces)
    space, passed = Space(triangles if verdict.turn is None else triangles @ verdict.turn.T), []
    for need in verdict.category.needs.values():
        for part in verdict.parts[need.name] if need.bears or need.part == "hollow" else ():
            bench = _Bench(space, mass or _DENSITY * float(space.size.prod()), stiffness)
            result = bench.load(part, need.bears) if need.bears else bench.pour(part)
            if not result.is_confirmed:
                return Confirmation(False, f"{need.name}: {result.why}")
            passed.append(f"{need.name}: {result.why}")
    if not passed:
        raise ValueError(f'"{verdict.category.name}" has nothing to try. Say what one of its surfaces `bears`.')
    return Confirmation(True, "; ".join(dict.fromkeys(passed)))


class _Bench:
    """The thing stands free on a floor, with its foot at the origin. A soft one is on a spring above its feet."""

    def __init__(self, space: Space, mass: float, stiffness: float | None) -> None:
        self._space, self._spec = space, mujoco.MjSpec()
        spec = self._spec
        spec.option.timestep, spec.option.integrator = _STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.memory = 2**26
        spec.default.geom.solref, spec.default.geom.solimp = [4 * _STEP, 1], [0.99, 0.999, 0.001, 0.5, 2]
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], contype=0, conaffinity=_FLOOR | _PROBE
        )
        feet = spec.worldbody.add_body(name="thing")
        feet.add_freejoint()
        rest = feet.add_body()
        if stiffness:
            damping = 2 * math.sqrt(stiffness * mass)
            rest.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, stiffness=stiffness, damping=damping)
        boxes, turn = list(_boxes(space.solid)), [math.cos(space.heading / 2), 0, 0, math.sin(space.heading / 2)]
        voxels = space.solid.sum()
        for low, high in boxes:
            is_foot = low[2] <= space.layer(_FEET * space.size[2])
            (feet if is_foot else rest).add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=space.placed((low + high - 1) / 2) - space.foot,
                quat=turn,
                size=(high - low) * space.pitch / 2,
                mass=mass * (high - low).prod() / voxels,
                contype=_FLOOR if is_foot else 0,
                conaffinity=_PROBE,
            )

    def load(self, surface: Part, kilograms: float) -> Confirmation:
        spot = surface.spot - self._space.foot
        radius = min(_WEIGHT[0], (surface.measurements["breadth"] or 0) / 3)
        near = surface.points[np.linalg.norm((surface.points - surface.spot)[:, :2], axis=1) < 2 * radius]
        spot[2] = near[:, 2].max(initial=surface.spot[2]) - self._space.foot[2] + self._space.pitch + _WEIGHT[1]
        self._drop(spot, mujoco.mjtGeom.mjGEOM_CYLINDER, [radius, _WEIGHT[1], 0], kilograms)
        tilt, [place] = self._settle()
        if tilt > _TIPPED:
            return Confirmation(False, f"it tips over under {kilograms:g} kg")
        if math.dist(place[:2], spot[:2]) > 2 * radius:
            return Confirmation(False, f"{kilograms:g} kg slide off it")
        if spot[2] - place[2] > min(_SAG + self._space.pitch, spot[2] / 2):
            return Confirmation(False, f"it gives way under {kilograms:g} kg")
        return Confirmation(True, f"it bears {kilograms:g} kg")

    def pour(self, hollow: Part) -> Confirmation:
        space, spot = self._space, hollow.spot - self._space.foot
        radius = max(space.pitch, min(hollow.measurements[each] or 0 for each in ("opening", "depth")) / 12)
        for index in range(_BEADS):
            offset = radius * np.array([0.3 * math.cos(2.4 * index), 0.3 * math.sin(2.4 * index), 4 + 2.1 * index])
            self._drop(spot + offset, mujoco.mjtGeom.mjGEOM_SPHERE, [radius, 0, 0], 4200 * radius**3)
        tilt, places = self._settle()
        if tilt > _TIPPED:
            return Confirmation(False, "it tips over")
        is_inside = KDTree(hollow.points - space.foot).query(places)[0] < radius + 2 * space.pitch
        held = int((is_inside & (places[:, 2] < spot[2])).sum())
        return Confirmation(held >= 0.75 * _BEADS, f"it holds {held} of {_BEADS} beads")

    def _drop(self, place: Array, form: object, size: list[float], mass: float) -> None:
        body = self._spec.worldbody.add_body(pos=place)
        body.add_freejoint()
        body.add_geom(type=form, size=size, mass=mass, contype=_PROBE, conaffinity=_PROBE)

    def _settle(self) -> tuple[float, Array]:
        """Return the degrees by which the thing has tilted, and where what was dropped is."""
        model = self._spec.compile()
        data, tilt = mujoco.MjData(model), 0.0
        for _ in range(round(_SECONDS / _STEP / 20)):
            before = data.time
            mujoco.mj_step(model, data, 20)
            if data.time < before + 19.5 * _STEP:  # MuJoCo starts again when it diverges
                raise RuntimeError("the simulation diverged. Is the thing's mass or stiffness extreme?")
            tilt = math.degrees(math.acos(min(1, data.body("thing").xmat[8])))
            if tilt > _TIPPED:
                break
        return tilt, np.array(data.xpos[3:])


def _boxes(solid: Array) -> Iterator[tuple[Array, Array]]:
    """Cover the voxels with few boxes, since MuJoCo would take a mesh for its convex hull."""
    left = solid.copy()
    for low in np.argwhere(solid):
        if not left[*low]:
            continue
        high = low + 1
        for axis in (0, 1, 2):
            while left[*(slice(high[i], high[i] + 1) if i == axis else slice(low[i], high[i]) for i in range(3))].all():
                high[axis] += 1  # the grid's rim is empty, so this ends
        left[*map(slice, low, high)] = False
        yield low, high
