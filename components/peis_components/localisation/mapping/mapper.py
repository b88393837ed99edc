"""Laser mapping with loop closure, as a plain class."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peis_components.localisation.mapping import storage
from peis_components.localisation.mapping.atlas import SURE, Atlas, moved
from peis_components.localisation.mapping.loops import Closer, Tie, recognise, search_map, search_near
from peis_components.localisation.mapping.occupancy import occupancy
from peis_components.localisation.mapping.patches import Keyframe
from peis_components.localisation.mapping.scans import STILL, Array, Scan
from peis_components.localisation.mapping.tracking import GAP, WINDOW, Tracker, cloud_of
from peis_components.localisation.pose import Pose

_UNKNOWN = Pose(np.nan, np.nan, np.nan)
_JUST_BEGUN = 0.6  # metres from its origin
_CARRIED = 8  # scans in a row that don't belong with the ones before
_ASTRAY = 6  # keyframes in a row that the map contradicts
_SOLVE_EVERY = 20  # ties between two solutions of the whole graph, while each agrees with it
_ROUNDS = 8  # of the solver, at most. Each scan makes one, so that none takes long.
_REST = 30  # scans between two searches of the whole map, while the robot stands


class Mapper:
    """Maps a floor from odometry and laser scans, and says where in the map the robot is.

    The first scan is taken at `start`, which is by default odometry's own pose then. With `saved`, from `save()`, it
    carries on with that map, and first has to find itself in it. `keep_trajectory=False` keeps nothing for each scan.
    """

    def __init__(
        self, start: ArrayLike | None = None, saved: dict[str, Any] | None = None, keep_trajectory: bool = True
    ) -> None:
        self._start = None if start is None else _pose(start, "start")
        self._atlas = Atlas()
        if saved is not None:
            self._atlas = storage.unpacked(saved)
        self._keeps_trajectory = keep_trajectory
        self._scans = 0
        self._odometry: Pose | None = None
        self._tracker = Tracker()
        self._closer = Closer(self._atlas)
        self._contradicted: list[int] = []
        self._unsolved = 0  # ties
        self._rounds = 0  # that the solver has yet to make
        # A lost robot maps on, apart from the map, until a search joins the two.
        self._is_lost = saved is not None
        self._search: tuple[int, Generator[None, None, Tie | None]] | None = None
        self._next_search = 0
        self._hint: Pose | None = None
        self._was_moved = False

    def add(self, odometry: ArrayLike | None, angles: ArrayLike, ranges: ArrayLike, origin: ArrayLike = STILL) -> Pose:
        """Take a scan and odometry's `(x, y, heading)` at its time, or None, and return the robot's pose in the map.

        `origin` is the laser's pose on the robot. A range of 20 m or more is no return, and NaN or zero is unknown.
        """
        scan, mount = Scan(angles, ranges), _pose(origin, "origin")
        step = self._step(_UNKNOWN if odometry is None else _pose(odometry, "odometry", may_be_unknown=True), mount)
        if not self._tracker.window:
            self._begin(scan, self._start.then(mount) if self._start else self._odometry or mount)
        else:
            self._tracker.follow(step, scan)
            is_told = self._was_moved and not self._tracker.is_blind
            is_elsewhere = is_told or self._tracker.has_left
            if is_elsewhere or self._tracker.misfits >= _CARRIED or len(self._contradicted) >= _ASTRAY:
                self._begin(scan, self._laser)
            elif self._tracker.wants_keyframe:
                self._extend(scan)
        if self._is_lost:
            self._find_itself(scan, mount)
        elif not self._was_moved:
            self._hint = None
        if self._rounds:
            has_moved = self._atlas.graph.improve() > 0.03
            self._rounds = self._rounds - 1 if has_moved else 0
            self._atlas.revision += has_moved
        if self._keeps_trajectory:
            offset = self._tracker.offset.then(mount.inverse())
            self._atlas.tracks[self._tracker.window[-1].node].extend((self._scans, *offset))
        self._scans += 1
        return self._laser.then(mount.inverse())

    @property
    def doubt(self) -> str:
        """What it lacks, if the last pose cannot be trusted."""
        if not self._tracker.window or self._tracker.is_blind:
            return "a scan that shows something"
        if self.is_lost:
            return "a view that it can find in its map, at one place only"
        if self._tracker.misfits or len(self._contradicted) > 1:
            return "a scan that fits its map"
        return ""

    @property
    def is_lost(self) -> bool:
        return self._is_lost or self._was_moved

    @property
    def revision(self) -> int:
        """A number that changes when the map does, and not when known ground is driven again."""
        return self._atlas.revision

    def suggest(self, pose: ArrayLike) -> None:
        """Say where the robot is, to within 1 m and 30°. The next scan is searched for there first."""
        self._hint = _pose(pose, "pose")
        self._was_moved |= bool(self._tracker.window) and not self._is_lost

    def reset_odometry(self, may_have_moved: bool = False) -> None:
        """Say that the next odometry does not follow on from the last, and whether the robot may be anywhere by now."""
        self._odometry = None
        self._was_moved |= may_have_moved and bool(self._tracker.window)

    def trajectory(self) -> Array:
        """Return a row of x, y and heading for each scan so far, corrected by all that is known now."""
        if not self._keeps_trajectory:
            raise ValueError("this mapper was made with keep_trajectory=False")
        for _ in range(_ROUNDS):
            if self._atlas.graph.improve() < 0.002:
                break
        poses = np.empty((self._scans, 3))
        for node, track in self._atlas.tracks.items():
            rows = moved(self._atlas.graph.pose(node), track)
            poses[rows[:, 0].astype(np.intp)] = rows[:, 1:]
        return poses

    def grid(self) -> dict[str, Any]:
        """Return the map as a value of the type `OccupancyGrid`."""
        return occupancy(*self.snapshot())

    def snapshot(self) -> tuple[list[Keyframe], Array]:
        """Return the map's keyframes and their poses, which later scans leave as they are."""
        return self._atlas.laid_out(self._trusted())

    def save(self) -> dict[str, Any]:
        """Return the map as a dictionary of plain arrays, with a format version."""
        recent = [each.node for each in self._tracker.window]
        return storage.packed(self._atlas, self._trusted(), recent)

    def _trusted(self) -> Array:
        if not self._atlas.keyframes:
            raise ValueError("there is no map before the first scan")
        return np.setdiff1d(self._atlas.joined(0), self._contradicted)

    @property
    def _laser(self) -> Pose:
        return self._atlas.graph.pose(self._tracker.window[-1].node).then(self._tracker.offset)

    def _step(self, odometry: Pose, mount: Pose) -> Pose | None:
        """Return how the laser has moved since the last scan, if odometry tells."""
        before = self._odometry
        self._odometry = odometry.then(mount) if odometry.is_known else None
        if not (before and self._odometry):
            return None
        step = before.inverse().then(self._odometry)
        was_reset = math.hypot(step.x, step.y) > GAP and math.hypot(odometry.x, odometry.y) < _JUST_BEGUN
        return None if was_reset else step

    def _begin(self, scan: Scan, guess: Pose) -> None:
        """Start from a scan that is tied to nothing: the very first, or one at an unknown place in the map."""
        atlas = self._atlas
        recent = [each.node for each in self._tracker.window if each.node not in self._contradicted]
        if self._is_lost and recent:
            atlas.discard(atlas.joined(recent[0]), heir=0)
        else:
            if self._contradicted:
                atlas.discard(np.array(self._contradicted), heir=recent[-1])
            atlas.prune(recent, [])
        self._is_lost = bool(atlas.keyframes)
        self._tracker, self._closer = Tracker(), Closer(atlas)
        self._contradicted = []
        self._search = None
        self._next_search = 0
        self._was_moved = False
        keyframe = Keyframe.of(scan)
        self._tracker.keep(atlas.add(keyframe, guess), keyframe)
        atlas.revision += not self._is_lost

    def _extend(self, scan: Scan) -> None:
        """Make a scan a keyframe, and tie it to the last one and to any older one of the same place."""
        atlas, graph, tracker = self._atlas, self._atlas.graph, self._tracker
        keyframe, cloud = Keyframe.of(scan), cloud_of(scan)
        node = atlas.add(keyframe, self._laser)
        graph.link(tracker.window[-1].node, node, tracker.offset, tracker.covariance)
        tracker.keep(node, keyframe)
        recent = [each.node for each in tracker.window]
        doubts = graph.doubts(node)
        doubts[recent] = np.inf
        known = np.flatnonzero(doubts < SURE)
        tie, is_contradicted = recognise(atlas, known, cloud, graph.pose(node))
        self._contradicted = [*self._contradicted, node] if is_contradicted else []
        if tie:
            self._unsolved += _SOLVE_EVERY if tie.miss(atlas, node) > 0.1 else 1
            tie.fasten(atlas, node)
            graph.settle(node)
        is_closed = self._closer.closes(node, doubts, cloud, tracker.surroundings())
        if is_closed or self._unsolved >= _SOLVE_EVERY:
            self._rounds, self._unsolved = _ROUNDS, 0
        atlas.revision += not self._is_lost and (is_closed or not len(atlas.twins(known, graph.pose(node))))
        self._next_search = 0
        if len(recent) > WINDOW:
            tracker.window.popleft()
            if not (self._search and self._search[0] == recent[0]):
                atlas.prune(recent[:1], recent[1:])

    def _find_itself(self, scan: Scan, mount: Pose) -> None:
        """Take one step in the search for where a lost robot is."""
        if self._hint and not self._tracker.is_blind:
            hint = self._hint.then(mount).then(self._tracker.offset.inverse())
            self._hint = None
            if tie := search_near(self._atlas, self._tracker.surroundings(), hint):
                self._join(self._tracker.window[-1].node, tie)
            return
        if not self._search:
            if self._scans < self._next_search or self._tracker.is_blind:
                return
            if self._next_search and len(self._tracker.window) == 1:
                self._begin(scan, self._laser)  # someone may have stood in the way
            self._search = self._tracker.window[-1].node, search_map(self._atlas, self._tracker.surroundings())
            self._next_search = self._scans + _REST
        node, steps = self._search
        try:
            next(steps)
        except StopIteration as end:
            self._search = None
            if end.value:
                self._join(node, end.value)

    def _join(self, node: int, tie: Tie) -> None:
        atlas, recent = self._atlas, [each.node for each in self._tracker.window]
        apart = atlas.joined(node)
        atlas.graph.move(apart, tie.pose(atlas).then(atlas.graph.pose(node).inverse()))
        tie.fasten(atlas, node)
        self._is_lost = False
        self._search = None
        self._closer = Closer(atlas)
        atlas.prune(np.setdiff1d(apart, recent).tolist(), recent)


def _pose(given: ArrayLike, name: str, may_be_unknown: bool = False) -> Pose:
    numbers = np.asarray(given, float)
    if numbers.shape != (3,) or not (may_be_unknown or np.isfinite(numbers).all()):
        raise ValueError(f"{name} is three numbers, x, y and heading, and not {given!r}")
    return Pose(*numbers.tolist())
