"""The mapper as a component: it feeds it scans, keeps its map, and says where in the home the robot is."""

import asyncio
import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_components.localisation.mapping.alignment import Alignment
from peis_components.localisation.mapping.mapper import Mapper
from peis_components.localisation.mapping.occupancy import occupancy
from peis_components.localisation.mapping.scans import STILL, Array
from peis_components.localisation.mapping.storage import checked
from peis_components.localisation.pairing import Pairing
from peis_components.localisation.pose import Pose
from peis_components.localisation.scans import Beams, sweep_of
from peis_components.localisation.trajectory import Trajectory, stamp_of

_SAVED = "@map"
_KEEP_EVERY = 5.0  # seconds between two saves and drawings, while the map changes
_FIX_EVERY = 0.5  # seconds between two fixes that are used
_SILENCE = 2.0  # seconds without a scan for which odometry alone carries the pose
_DOUBT = 0.5  # the same, while scans do not fit


class Mapping(peis.Component):
    robot: str
    start: tuple[float, float, float] | None = None  # where in the home the robot was when the map began
    radius: Annotated[float, Meta(ge=0, le=10)] = 0  # within which a ray has met the robot itself
    odometry: bool = True

    scan = peis.Input("LaserScan", of="<robot>", max_age=3)
    fix = peis.Input("PoseFix", of="<robot>", optional=True, max_age=1)
    pose = peis.Output("PoseFix", of="<robot>")
    map = peis.Output("OccupancyGrid", of="<robot>")
    cost = 3

    def setup(self) -> None:
        if self.start and (fault := _fault(Pose(*self.start))):
            raise peis.Invalid(f'the setting "start": {fault}')
        if self.odometry:
            # Such an input starts its source without adding that one's cost, or odometry alone would always be cheaper.
            odom = peis.Inputs("Pose", of="<robot>", frame="odom", at_least=0, at_most=1, max_age=3)
            self.odom = self.add("odom", odom)
            self.transform = self.add("transform", peis.Output("Transform", of="<robot>", parent="map", child="odom"))
        self._one_at_a_time = asyncio.Lock()
        self._is_recalled = False
        self._counter: object = None  # the run of odometry that the last scan went by
        self._begin(Mapper(STILL, keep_trajectory=False), None)

    def _begin(self, mapper: Mapper, pairs: Array | None) -> None:
        self._mapper = mapper
        self._alignment = Alignment(Pose(*self.start) if self.start else None, pairs)
        self._saved = None if pairs is None else self._revision
        self._unsaved = "its map to be saved"
        self._correction: Pose | None = None  # from the trajectory's frame to the map's
        self._doubt = "its first scan"

    @property
    def _revision(self) -> tuple[int, Pose | None]:
        return self._mapper.revision, self._alignment.frame

    @peis.action
    async def locate(self, x: float, y: float, heading: float) -> None:
        """Say where in the home the robot is, to within 1 m and 30°."""
        if fault := _fault(Pose(x, y, heading)):
            raise peis.Refused(fault)
        async with self._one_at_a_time:
            if not (self._is_recalled and self._alignment.frame):
                raise peis.Refused("it has no map that is placed in the home, or it has not run yet")
            self._mapper.suggest(self._alignment.frame.inverse().then(Pose(x, y, heading)))

    @peis.action
    async def forget(self) -> None:
        """Discard the map. The new one begins at `start`, so put the robot there first."""
        async with self._one_at_a_time:
            self.me.delete(_SAVED)
            self.map.delete()
            self._begin(Mapper(STILL, keep_trajectory=False), None)
            self._withdraw()

    async def run(self) -> None:
        await self._recall()
        self._trajectory = Trajectory()
        self._pairing = Pairing(self._trajectory)
        self._correction = None
        self._doubt = "its first scan"
        self._scanned_at = self._fitted_at = self._fixed_at = -math.inf
        self._jumps = 0
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._keep())
                async for port, t in self.updates():
                    await self._take(port, t)
        finally:
            await self._save()

    async def _recall(self) -> None:
        async with self._one_at_a_time:
            if not self._is_recalled and (found := await self.me.find(f"{self.name}/{_SAVED}")):
                try:
                    self._begin(*await self.blocking(_recalled, found[0].value))
                except ValueError as error:
                    raise peis.Error(f"{error}. To begin a new map, call {self.name}/forget.") from None
            self._is_recalled = True

    async def _take(self, port: object, t: peis.Tuple) -> None:
        if port is self.fix:
            await self._heed(t)
            return
        is_motion = port is not self.scan or not self.odometry
        if is_motion:
            moved = Pose.of(t.value) if self.odometry else STILL
            if not moved.is_known:
                return
            self._source = t.address, t.incarnation
            stamp = stamp_of(t.value) + sweep_of(t.value)
            self._trajectory.add(moved, stamp, asyncio.get_running_loop().time(), str(self._source))
        if port is self.scan:
            self._pairing.add(t)
        if paired := self._pairing.take():
            await self._map(paired[0].value, paired[1])
        self.waiting_for = self._lack()
        if self.waiting_for:
            self._withdraw()
        elif is_motion and (paired or self.odometry):
            self._provide(t)

    async def _map(self, scan: dict[str, Any], time: float) -> None:
        trajectory = self._trajectory
        smooth, mount = trajectory.at(time), Pose(*STILL if scan.get("origin") is None else scan["origin"])
        if not mount.is_known:
            return
        angles, ranges = _rays(scan, mount, self.radius, trajectory, time)
        odometry = trajectory.frame.then(smooth) if self.odometry else None
        is_unbroken = self.odometry and self._source == self._counter and trajectory.jumps == self._jumps
        async with self._one_at_a_time:
            mapper = self._mapper
            if not is_unbroken:
                mapper.reset_odometry(may_have_moved=time - self._scanned_at > _SILENCE)
            self._counter = self._source
            self._jumps = trajectory.jumps
            self._scanned_at = time
            pose = await self.blocking(mapper.add, odometry, angles, ranges, mount)
            self._doubt = mapper.doubt
            if not self._doubt:
                self._correction = pose.then(smooth.inverse())
                self._fitted_at = time
        if not (self._doubt or self._saved):
            await self._save()  # or a restart would begin another map at `start`, wherever the robot is by then

    async def _heed(self, t: peis.Tuple) -> None:
        """A fix from elsewhere shows where the map lies in the home, or where in the map a lost robot is."""
        trajectory, fix = self._trajectory, Pose.of(t.value)
        if not (trajectory and fix.is_known) or trajectory.now - self._fixed_at < _FIX_EVERY:
            return
        self._fixed_at = trajectory.now
        time = trajectory.moment(stamp_of(t.value))
        if not abs(time - trajectory.now) < 1 or t.value.get("time") is None:  # a camera may have a clock of its own
            time = trajectory.now - t.age
        async with self._one_at_a_time:
            if self._mapper.is_lost and self._alignment.frame:
                self._mapper.suggest(self._alignment.frame.inverse().then(fix))
            elif self._correction and not self._doubt and time - self._fitted_at < _SILENCE:
                await self.blocking(self._alignment.add, self._correction.then(trajectory.at(time)), fix)

    def _lack(self) -> str:
        if self.odometry and not self.odom.latest:
            return f'odometry, a Pose(of={self.robot}, frame=odom). If there is none, set "odometry: false"'
        now = self._trajectory.now
        if now - self._scanned_at > _SILENCE:
            return self._pairing.waiting_for or f"a new scan from {self.scan.source}"
        if self._doubt and (now - self._fitted_at > _DOUBT or not self._correction):
            return self._doubt
        if not self._saved:
            return self._unsaved
        return "" if self._alignment.frame else 'its place in the home: the setting "start", or fixes at five places'

    def _provide(self, t: peis.Tuple) -> None:
        assert self._correction and self._alignment.frame
        time = t.value.get("time")
        home = self._alignment.frame.then(self._correction)
        self.pose.put({**home.then(self._trajectory.latest)._asdict(), "time": time}, cause=t)
        if self.odometry:
            x, y, yaw = home.then(self._trajectory.frame.inverse())
            rotation = [0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)]
            self.transform.put({"translation": [x, y, 0.0], "rotation": rotation, "time": time}, cause=t)

    def _withdraw(self) -> None:
        self.pose.delete()
        if self.odometry:
            self.transform.delete()

    async def _keep(self) -> None:
        drawn = None
        while True:
            if self._saved:
                await self._save()
            mapper, frame = self._mapper, self._alignment.frame
            if frame and self._saved and drawn != (mapper, self._revision):
                async with self._one_at_a_time:
                    drawn = mapper, self._revision
                    keyframes, poses = await self.blocking(mapper.snapshot)
                grid = await self.blocking(occupancy, keyframes, poses, frame)
                if mapper is self._mapper:
                    self.map.put(grid, steady=True)
            await asyncio.sleep(_KEEP_EVERY if drawn else 0.5)

    async def _save(self) -> None:
        """One write replaces the whole map, so a kill leaves either the old one or the new."""
        async with self._one_at_a_time:
            mapper, revision = self._mapper, self._revision
            if revision == self._saved or not (self._saved or self._correction):
                return
            value = await self.blocking(mapper.save) | {"fixes": self._alignment.pairs}
        try:
            await self.me.save(_SAVED, value)
        except peis.Error as error:
            if self._unsaved != (unsaved := f"its map to be saved: {error}"):
                self.log.warning("its map is not saved: %s", error)
            self._unsaved = unsaved
        else:
            if mapper is self._mapper:
                self._saved = revision


def _fault(pose: Pose) -> str:
    if not pose.is_known:
        return "x, y and heading must be finite numbers"
    if abs(pose.heading) > math.tau + 0.01:
        return f"the heading is in radians: {pose.heading:g}° would be {math.radians(pose.heading):.4f}"
    return ""


def _recalled(saved: Any) -> tuple[Mapper, Array]:
    return Mapper(saved=saved, keep_trajectory=False), checked(saved, "fixes", None, 6)


def _rays(scan: dict[str, Any], mount: Pose, radius: float, trajectory: Trajectory, time: float) -> tuple[Array, Array]:
    """Return the angles and ranges that the laser would have given, had it stood still while it swept."""
    beams = Beams.of(scan).beyond(radius)
    is_hit = beams.ranges < scan["range_max"]
    beams = beams.deskewed(trajectory, time, sweep_of(scan))
    ends = mount.inverse().placed(beams.starts + beams.rays * np.where(is_hit, beams.ranges, 1e3)[:, None])
    ranges = np.where(is_hit, np.hypot(*ends.T), beams.ranges * np.inf)
    return np.arctan2(ends[:, 1], ends[:, 0]), ranges
