"""The last few seconds of a world, so that a sensor can measure it as it was at any moment."""

import bisect
import copy
from collections import deque

import mujoco

from peis_sim.engine.physics import Physics
from peis_sim.engine.scene import Array

KEPT = 4.0  # seconds, which is more than the slowest sensor takes


class Past:
    def __init__(self, physics: Physics) -> None:
        self._present = physics
        self._states: deque[tuple[float, Array, Array]] = deque()
        self.physics = copy.copy(physics)  # as it was at the moment last asked for
        self.physics.data = mujoco.MjData(physics.model)

    def note(self, time: float) -> None:
        self._states.append((time, self._present.data.qpos.copy(), self._present.data.mocap_pos.copy()))
        while self._states[0][0] < time - KEPT:
            self._states.popleft()

    def at(self, time: float) -> Physics:
        index = bisect.bisect(self._states, time, key=lambda state: state[0])
        start, before, placed = self._states[max(index - 1, 0)]
        end, after, _ = self._states[min(index, len(self._states) - 1)]
        share = (time - start) / (end - start) if end > start else 0
        data = self.physics.data
        data.qpos[:] = before + share * (after - before)
        data.mocap_pos[:] = placed
        mujoco.mj_kinematics(self.physics.model, data)
        return self.physics
