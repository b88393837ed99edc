"""The localiser on board a simulated robot. It has the encoders and the laser to go by, and nothing else."""

from collections import deque
from typing import Any

from peis_components.localisation.localiser import Localiser
from peis_components.localisation.pose import Pose
from peis_components.localisation.scans import Beams, sweep_of
from peis_components.localisation.trajectory import Trajectory

_WAITING = 50  # scans


class Reckoning:
    """It starts from a robot's memory: a pose, what the encoders had counted there, and its track."""

    def __init__(self, memory: dict[str, Any]) -> None:
        self.counts: tuple[float, float] = memory["counts"]
        self._track = memory["track"]
        self._raw = Pose(*memory["pose"])
        self._correction = Pose(0, 0, 0)
        self._trajectory = Trajectory()
        self._trajectory.drifts = True  # or the localiser would take its own corrections for jumps of the wheels
        self._localiser = Localiser()
        self._localiser.follow(self._trajectory)
        self._scans: deque[dict[str, Any]] = deque(maxlen=_WAITING)

    def roll(self, wheels: dict[str, Any]) -> None:
        left, right = wheels["left"] - self.counts[0], wheels["right"] - self.counts[1]
        self.counts = wheels["left"], wheels["right"]
        self._raw = self._raw.then(Pose.arc((left + right) / 2, (right - left) / self._track))
        trajectory = self._trajectory
        trajectory.add(self._raw, wheels["time"], wheels["time"])
        while self._scans and self.has_reached(self._scans[0]["time"] + sweep_of(self._scans[0])):
            scan = self._scans.popleft()
            start = trajectory.moment(scan["time"])
            hits = Beams.of(scan).deskewed(trajectory, start, sweep_of(scan)).hits()
            self._correction = self._localiser.locate(start, hits).then(trajectory.at(start).inverse())

    def see(self, scan: dict[str, Any]) -> None:
        self._scans.append(scan)

    def has_reached(self, time: float) -> bool:
        """Tell whether the encoders have reported up to a time."""
        return bool(self._trajectory) and self._trajectory.moment(time) <= self._trajectory.now

    def pose(self, time: float) -> Pose:
        return self._correction.then(self._trajectory.at(self._trajectory.moment(time)))
