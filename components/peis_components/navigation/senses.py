"""What a pilot goes by: the poses, the latest map, and whether both are fit to drive on."""

import asyncio
import itertools
import math
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import numpy as np

import peis
from peis_components.frames import MAP
from peis_components.localisation.pose import Pose
from peis_components.localisation.trajectory import Trajectory, stamp_of
from peis_components.navigation.grid import OBSTACLE, Array
from peis_components.navigation.survey import Survey, frame_of, note_pose

_SILENCE = 0.6  # the least seconds without a pose or a map after which it stops
_LONGEST_SILENCE = 3.0
_BURST = 0.005  # seconds within which arrivals count as one
_OLDEST = 1.0  # seconds, besides that silence, for which a reading shows the way
_KEEP_ALIVE = 0.3  # seconds; a drive stops a robot that gives no commands
_NEAR = 1.0  # metres within which a new obstacle cannot wait for the next pose


class _Intervals:
    """How often something usually comes. Outages do not count, or each would let the robot drive blind for longer."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=20)
        self.silence = _SILENCE  # seconds after which it is overdue

    def note(self, time: float) -> None:
        if not self._times or time - self._times[-1] > _BURST:
            self._times.append(time)
        if intervals := sorted(after - before for before, after in itertools.pairwise(self._times)):
            self.silence = min(max(_SILENCE, 2 * intervals[len(intervals) // 4]), _LONGEST_SILENCE)


class Senses:
    """`sights` is an input of Navigability or, with a survey, of the readings to make that from."""

    def __init__(
        self,
        component: peis.Component,
        poses: peis.Input,
        sights: peis.Input,
        survey: Survey | None = None,
        is_fixed: Callable[[], bool] = lambda: False,
    ) -> None:
        self._component = component
        self._poses = poses
        self._sights = sights
        self._survey = survey
        self._is_fixed = is_fixed
        self._loop = asyncio.get_running_loop()
        self._bell = asyncio.Event()
        self.trajectory = Trajectory()
        self.stamp: float | None = None  # of the last pose
        self.frame = MAP  # likewise
        self.map: dict[str, Any] = {}
        self.hits: Array = np.empty((0, 2))
        self._unseen: dict[str, Any] | None = None  # a map that has come since it last looked
        self._has_pose = False  # that has come since then
        self._is_lost = True
        self._posed_at = self._loop.time()
        self._mapped_at = 0.0  # this and the next two go by the trajectory's clock
        self._seen_at = 0.0
        self._map_intervals = _Intervals()
        self._pose_intervals = _Intervals()
        self._correction: Pose | None = None
        if survey:
            survey.follow(self.trajectory)

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        self._listener = asyncio.create_task(self._listen())
        self._listener.add_done_callback(lambda _: self._bell.set())
        try:
            yield
        finally:
            self._listener.cancel()
            await asyncio.wait([self._listener])

    async def _listen(self) -> None:
        async for port, t in self._component.updates():
            if port is self._poses:
                if self._survey:
                    self._survey.note_frame(t)
                self.frame = frame_of(t.value)
                self._is_lost = not note_pose(self.trajectory, t, self._loop.time())
                self.stamp = t.value.get("time")
                self._posed_at = self._loop.time()
                self._pose_intervals.note(self._posed_at)
                self._has_pose = True
            elif port is self._sights and self._survey:
                self._survey.add(t)
            elif port is self._sights:
                self._unseen = t.value
            else:
                continue
            self._bell.set()

    async def news(self, is_moving: bool) -> None:
        """Wait for a pose. Return sooner if a map shows a danger, or if the poses are slow."""
        until = self._loop.time() + _KEEP_ALIVE
        timer = self._loop.call_at(until, self._bell.set)
        try:
            while True:
                await self._bell.wait()
                self._bell.clear()
                if self._listener.done():
                    self._listener.result()
                is_danger = self._look()
                if self._has_pose or (is_danger and is_moving) or self._loop.time() >= until - 0.001:
                    self._has_pose = False
                    return
        finally:
            timer.cancel()

    def _look(self) -> bool:
        """Take a new map if there is one, and tell whether that is a reason to stop."""
        if self._survey and (surveyed := self._survey.update(self._is_fixed())):
            self._unseen = surveyed[0]
        if not (self._unseen and self.trajectory):
            return False
        self.map, self._unseen = self._unseen, None
        now, before = self.trajectory.now, self._nearest()
        self._map_intervals.note(now)
        self._mapped_at = now
        self._seen_at = self.trajectory.moment(stamp_of(self.map))
        self._correction = None
        self.hits = self.map["hits"] if "hits" in self.map else _obstacles(self.map)
        return bool(self.blindness) or self._nearest() < min(_NEAR, before - 0.1)

    def _nearest(self) -> float:
        return float(np.hypot(*(self.hits - self.pose[:2]).T).min(initial=math.inf))

    @property
    def pose(self) -> Pose:
        """The latest, on the map. A map that says where it was seen from has taken the poses' drift out."""
        trajectory = self.trajectory
        if "pose" not in self.map:
            return trajectory.frame.then(trajectory.latest)
        correction = self._correction or Pose(*self.map["pose"]).then(trajectory.at(self._seen_at).inverse())
        if self._seen_at <= trajectory.now:
            self._correction = correction
        return correction.then(trajectory.latest)

    @property
    def blindness(self) -> str | None:
        return self.map.get("blind")

    def lack_of_the_map(self) -> str:
        """Say what it would need to know its place among the rooms, if anything."""
        if self.frame == MAP:
            return ""
        transform = f"Transform(of={self._poses.port.properties.get('of')}, parent={MAP}, child={self.frame})"
        return f"a pose among the rooms: {self._poses.source} is in the frame {self.frame}, and {transform} is missing"

    def lack(self) -> str:
        """Say what it would need to drive, if anything."""
        trajectory = self.trajectory
        if self._is_lost:
            return f"a valid pose from {self._poses.source}"
        if self._loop.time() - self._posed_at > self._pose_intervals.silence:
            return f"a new pose from {self._poses.source}"
        if self._survey and self._survey.waiting_for:
            return self._survey.waiting_for
        silence = self._map_intervals.silence
        if not self.map or frame_of(self.map) != self.frame or trajectory.now - self._mapped_at > silence:
            return f"a new {'scan' if self._survey else 'map'} from {self._sights.source}"
        if abs(trajectory.now - self._seen_at) > _OLDEST + silence:
            return f"a reading of the present: the stamps of {self._sights.source} are far from the poses'"
        return f"a view of the way ahead: {self.blindness}" if self.blindness else ""


def _obstacles(map: dict[str, Any]) -> Array:
    return np.asarray((np.argwhere(map["cells"].T == OBSTACLE) + 0.5) * map["resolution"] + (map["x"], map["y"]))
