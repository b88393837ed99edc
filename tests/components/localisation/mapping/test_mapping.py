"""`use: mapper` under the real configurator, on a simulated robot whose laser faces backwards and reports late."""

import asyncio
import math
import os
import signal
from collections import deque

import buildings
import numpy as np
import pytest
from lab import PATIENCE, is_gone, pid_of, sized
from peis_components.localisation.mapping.alignment import Alignment
from peis_components.localisation.mapping.component import Mapping
from peis_components.localisation.odometry import Odometry
from peis_components.localisation.pose import Pose, wrap
from peis_components.localisation.transform import FixedTransform

import peis
from peis.testing import in_memory

START = (1.1, 1.5, 0.0)
MOUNT = Pose(-0.1, 0.05, math.pi)
TICK, TRACK, RAYS = 0.1, 0.3, 240


class Robot(peis.Component):
    """Its laser sweeps for one tick in each two, and a scan arrives a tick after its last ray."""

    wheels = peis.Output("WheelTravel", of="r")
    scan = peis.Output("LaserScan", of="r", frame="laser")

    def setup(self):
        self.true, self.velocity, self.is_blind = Pose(*START), (0, 0), False
        self.totals, self.past = np.zeros(2), {}
        self.laser = buildings.Laser(buildings.FLAT, rays=RAYS, view=1.7 * np.pi, reach=8)

    async def run(self):
        late = deque([None])
        for tick in range(100_000):
            time, (speed, turn) = 1000 + tick * TICK, self.velocity
            self.past[time] = self.true
            self.wheels.put({"left": self.totals[0], "right": self.totals[1], "time": time})
            late.append(None if tick % 2 else self.sweep(time))
            if len(late) > 2 and (scan := late.popleft()):
                self.scan.put(scan, age=2 * TICK)
            self.true = self.true.then(Pose.arc(speed * TICK, turn * TICK))
            self.totals += (speed + np.array([-0.5, 0.5]) * turn * TRACK) * TICK * (1.0, 1.02)
            await asyncio.sleep(TICK)

    def sweep(self, time):
        first = self.true.then(MOUNT)
        last = self.true.then(Pose.arc(*np.multiply(self.velocity, TICK))).then(MOUNT)
        poses = np.linspace(first, (*last[:2], first.heading + wrap(last.heading - first.heading)), RAYS).T
        angles, ranges = self.laser.angles, np.zeros(RAYS) if self.is_blind else self.laser.scan(poses)
        geometry = {"angle_min": angles[0], "angle_increment": angles[1] - angles[0], "range_max": 8}
        return {"ranges": ranges, **geometry, "time": time, "time_increment": TICK / (RAYS - 1)}

    async def drive(self, seconds, speed=0.8, turn=0):
        self.velocity = speed, turn
        await asyncio.sleep(seconds)
        self.velocity = 0, 0


class Camera(peis.Component):
    """Sees the robot in the first room."""

    fix = peis.Output("PoseFix", of="r")

    def __init__(self, robot):
        super().__init__()
        self.robot = robot

    async def run(self):
        random = np.random.default_rng(0)
        while True:
            await asyncio.sleep(0.2)
            time, true = next(reversed(self.robot.past.items()))
            if true.x < 4:
                self.fix.put({**true.then(Pose(*random.normal(0, 0.01, 3)))._asdict(), "time": time})
            else:
                self.fix.delete()


class Follower(peis.Component):
    pose = peis.Input("Pose", of="r", max_age=1)
    following = peis.Output("Flag")

    async def run(self):
        self.following.put(True)
        await super().run()


async def robot_in(ecology, has_odometry=True):
    robot = await ecology.add("robot", Robot())
    mount = FixedTransform(of="r", parent="base_link", child="laser", x=MOUNT.x, y=MOUNT.y, yaw=MOUNT.heading)
    await ecology.add("mount", mount)
    if has_odometry:
        await ecology.add("odometry", Odometry(robot="r", track=TRACK, dock=START))
    return robot


async def mapping(ecology, **settings):
    await ecology.add("mapper", Mapping(robot="r", **settings))
    await ecology.start("map", "OccupancyGrid")
    await asyncio.sleep(1.05)


async def miss(ecology, robot, address="mapper/pose"):
    value = await ecology.until(address, lambda value: True, timeout=10)
    x, y, heading = robot.past[value["time"]].inverse().then(Pose.of(value))
    return math.hypot(x, y, heading)


async def reason(ecology):
    return (await ecology.me.get("mapper/@status")).value["reason"]


@in_memory
async def test_it_follows_a_turning_robot_through_its_mount_and_places_odom_in_the_home(ecology):
    robot = await robot_in(ecology)
    await mapping(ecology, start=START)
    robot.velocity = 0, 1.5
    for _ in range(8):
        await asyncio.sleep(math.tau / 1.5 / 8)
        assert await miss(ecology, robot) < 0.04
    await robot.drive(5)
    assert await miss(ecology, robot) < 0.04

    odom, pose, placed = [(await ecology.me.get(a)).value for a in ("odometry/odom", "mapper/pose", "mapper/transform")]
    frame = Pose(*placed["translation"][:2], 2 * math.atan2(*placed["rotation"][2:]))
    assert frame.then(Pose.of(odom)) == pytest.approx(Pose.of(pose))
    assert math.dist(Pose(*START).then(Pose.of(odom))[:2], robot.true[:2]) > 0.3

    robot.totals *= 0
    await robot.drive(1)
    assert await miss(ecology, robot) < 0.04


@in_memory
async def test_a_task_takes_the_camera_then_the_mapper_then_odometry(ecology):
    robot = await robot_in(ecology)
    await ecology.add("camera", Camera(robot))
    await ecology.add("follower", Follower())
    await ecology.add("mapper", Mapping(robot="r", start=START), links={"scan": "robot/scan"})
    await ecology.remove("odometry")
    await ecology.add("odometry", Odometry(robot="r", track=TRACK), links={"wheels": "robot/wheels"})
    await ecology.start("follow", "Flag")

    async def source():
        await asyncio.sleep(2.5)
        return (await ecology.task("follow", "running")).links["follower/pose"]

    assert await source() == "camera/fix"
    await robot.drive(4.5)
    assert await source() == "mapper/pose"
    robot.is_blind = True
    assert await source() == "odometry/pose"
    assert await reason(ecology) == "it waits for a scan that shows something"
    assert await miss(ecology, robot, "odometry/pose") < 0.1
    robot.is_blind = False
    assert await source() == "mapper/pose"


@in_memory
async def test_it_keeps_its_map_and_gives_no_pose_until_it_has_found_itself(ecology):
    robot = await robot_in(ecology)
    await mapping(ecology, start=START)
    await robot.drive(7)

    robot.true = Pose(2.5, 1.2, 2)  # carried
    await asyncio.sleep(1.2)
    assert not await ecology.me.find("mapper/pose")
    assert (await reason(ecology)).startswith("it waits for a")
    assert await miss(ecology, robot) < 0.05

    await ecology.remove("mapper")
    robot.true = Pose(6, 1.8, -1)
    await ecology.add("mapper", Mapping(robot="r", start=START))
    assert await miss(ecology, robot) < 0.05

    robot.true = Pose(*START)
    await ecology.me.call("mapper/forget")
    assert await miss(ecology, robot) < 0.05
    assert len((await ecology.me.get("mapper/@map")).value["poses"]) == 1


@in_memory
async def test_with_no_start_fixes_show_where_the_map_lies_and_that_is_saved(ecology):
    robot = await robot_in(ecology)
    await mapping(ecology)
    assert "its place in the home" in await reason(ecology)
    assert not await ecology.me.find("mapper/pose") and not await ecology.me.find("mapper/map")
    await ecology.add("camera", Camera(robot))
    await robot.drive(7)
    assert await miss(ecology, robot) < 0.1
    grid = (await ecology.me.get("mapper/map")).value
    rows = np.flatnonzero((grid["cells"] == 100).any(axis=1))
    assert grid["y"] + rows[0] * grid["resolution"] == pytest.approx(0, abs=0.12)

    await ecology.remove("mapper")
    await ecology.add("mapper", Mapping(robot="r"))
    assert await miss(ecology, robot) < 0.1


@in_memory
async def test_it_does_without_odometry_only_when_told_to(ecology):
    robot = await robot_in(ecology, has_odometry=False)
    await mapping(ecology, start=START)
    assert 'If there is none, set "odometry: false"' in await reason(ecology)
    await ecology.remove("mapper")
    await mapping(ecology, start=START, odometry=False)
    await robot.drive(3, speed=0.5)
    await asyncio.sleep(0.5)
    assert await miss(ecology, robot) < 0.05


@in_memory
async def test_a_corrected_start_moves_the_saved_map_and_locate_takes_the_homes_frame(ecology):
    robot = await robot_in(ecology)
    await mapping(ecology, start=(5, 5, 1))
    await robot.drive(2)
    await ecology.remove("mapper")
    await ecology.add("mapper", Mapping(robot="r", start=START))
    assert await miss(ecology, robot) < 0.05
    await ecology.me.call("mapper/locate", {"x": robot.true.x + 0.5, "y": robot.true.y, "heading": 0.2})
    await asyncio.sleep(0.3)
    assert not await reason(ecology)
    assert await miss(ecology, robot) < 0.05


@in_memory
async def test_a_new_map_gives_no_pose_until_it_is_on_disk(ecology, monkeypatch):
    async def write(owner, changes):
        if "@map" in changes:
            raise peis.Error("the disk is full")

    robot = await robot_in(ecology)
    with monkeypatch.context() as patch:
        patch.setattr(ecology.me.node.disk, "write", write)
        await mapping(ecology, start=START)
        assert await reason(ecology) == "it waits for its map to be saved: the disk is full"
        assert not await ecology.me.find("mapper/pose")
    assert await miss(ecology, robot) < 0.05


@in_memory
async def test_a_map_from_a_newer_peis_is_left_as_it_is_until_it_is_forgotten(ecology):
    async with peis.join("mapper") as newer:
        await newer.save("@map", {"format": 2})
    robot = await robot_in(ecology)
    await mapping(ecology, start=START)
    assert "has format 2" in await reason(ecology)
    assert (await ecology.me.get("mapper/@map")).value == {"format": 2}
    await ecology.me.call("mapper/forget")
    assert await miss(ecology, robot) < 0.05


EAGER = """
    import asyncio
    from peis_components.localisation.mapping.component import Mapping

    class Eager(Mapping):
        async def _keep(self):
            while True:
                await asyncio.sleep(0 if self._saved else 0.1)
                self._mapper._atlas.revision += 1
                await self._save()
    """


@pytest.mark.long
@pytest.mark.timeout(600)
async def test_a_kill_while_it_saves_leaves_a_map_in_which_it_finds_itself(lab, me):
    lab.write("eager.py", EAGER)
    file = """
        components:
          mapper: {use: "eager:Eager", with: {robot: r, start: [1.1, 1.5, 0], odometry: false}}
          probe:
        links: {mapper/scan: probe/scan}
        """
    lab.spawn("up", lab.write("ecology.yaml", file))
    laser = buildings.Laser(buildings.FLAT, view=math.tau)
    geometry = {"angle_min": laser.angles[0], "angle_increment": laser.angles[1] - laser.angles[0], "range_max": 20}

    async def pose_at(true):
        async with asyncio.timeout(PATIENCE):
            while not (found := await me.find("mapper/pose")):
                me.put("scan", {"ranges": laser.scan(true), **geometry})
                await asyncio.sleep(0.1)
        return Pose.of(found[0].value)

    assert await pose_at(START) == pytest.approx(START, abs=0.03)
    for kill in range(sized(10)):
        async with me.subscribe("mapper/@map") as saves:
            for _ in range(3):
                await anext(saves)
        os.kill(await pid_of(me, "mapper"), signal.SIGKILL)
        await is_gone(me, "mapper/pose")
        await me.get("mapper/@member", timeout=30 + PATIENCE)  # after so many kills, a restart waits for 30 s
        true = (1.6, 1.2, 1 - kill / 3)
        assert await pose_at(true) == pytest.approx(true, abs=0.05)


@in_memory
async def test_a_heading_in_degrees_is_refused(ecology):
    with pytest.raises(peis.Invalid, match=r"90° would be 1\.5708"):
        Mapping(robot="r", start=(0, 0, 90))
    await ecology.add("mapper", Mapping(robot="r", start=START))
    with pytest.raises(peis.Refused, match="in radians"):
        await ecology.me.call("mapper/locate", {"x": 0, "y": 0, "heading": 90})


def test_fixes_overrule_a_wrong_start_unless_they_are_few_or_scattered():
    true, random = Pose(3, -2, 1), np.random.default_rng(0)
    alignment = Alignment(Pose(0, 0, 0))
    for _ in range(100):
        alignment.add(Pose(0, 0, 0), true)
    for step in range(6):
        alignment.add(Pose(step, 0, 0), Pose(*random.uniform(-9, 9, 3)))
    assert alignment.frame == (0, 0, 0)
    for step in np.arange(0, 6, 0.4):
        alignment.add(Pose(step, 0, 0), true.then(Pose(step, 0, 0)).then(Pose(*random.normal(0, 0.02, 3))))
    assert alignment.frame == pytest.approx(true, abs=0.04)
