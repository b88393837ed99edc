import asyncio
import json
import math
import os
import signal

import numpy as np
import pytest
from conftest import ROOT, SOAK, pid_of, task_is, until
from peis_components.geometry import Pose
from peis_components.odometry import DeadReckoning
from peis_components.scan_matching import ScanMatcher
from peis_components.tracking import Marker, locate
from peis_devices.sim import scene
from peis_devices.sim.physics import BEAMS, Flat

MARKER = Marker(scene.FRONT, scene.REAR, radius=0.07, height=0.092)


@pytest.mark.long
@pytest.mark.timeout(400)
@pytest.mark.parametrize("seed", range(1, 11 if SOAK else 2))
def test_the_demo_cleans_the_flat(lab, seed):
    verdict = json.loads(lab.peis("demo", "--check", "--seed", seed, "--json"))
    assert verdict["faults"] == []
    assert verdict["position_error"]["tracker"] < verdict["position_error"]["odometry"]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_the_drive_stops_by_itself_without_its_navigator(lab, me, fault):
    lab.spawn("up", str(ROOT / "configs" / "flat.yaml"), "--ecology", "default")
    await task_is(me, "clean", "running")
    await until(me, "drive/velocity", lambda velocity: velocity["linear"] > 0.2)
    for name in ("configurator", "navigator"):  # so that nobody else can have stopped it
        os.kill(await pid_of(me, name), signal.SIGSTOP if name == "configurator" else fault)
    status = await until(me, "drive/@status", lambda status: status["state"] == "waiting")
    assert "navigator/command is" in status["reason"]
    assert not (await me.call("world/truth"))["powered"]
    while (await me.call("world/truth"))["speed"] > 0.001:
        await asyncio.sleep(0.05)


def test_the_tracker_finds_the_robot_in_its_own_room_only():
    flat = Flat(seed=2)
    for _ in range(12):
        flat.step(0.2, 0.25, 0.3)
    pose, visible = locate(flat.photograph("living"), MARKER)
    assert math.dist(pose[:2], flat.pose[:2]) < 0.01
    assert pose.heading == pytest.approx(flat.pose[2], abs=0.08)
    assert visible == pytest.approx(1, abs=0.2)
    assert locate(flat.photograph("kitchen"), MARKER) is None


def test_the_seed_chooses_the_furniture():
    assert scene.obstacles(1) == scene.obstacles(1) != scene.obstacles(2)


def test_dead_reckoning_needs_a_start_and_takes_a_late_fix_at_its_own_moment():
    reckoning = DeadReckoning(track=0.2)
    for time in range(3):
        reckoning.roll(time, time, time)
    assert reckoning.pose is None
    reckoning.align(Pose(5, 5, math.pi / 2), time=1, trust=1)
    np.testing.assert_allclose(reckoning.pose, (5, 6, math.pi / 2), atol=1e-9)


@pytest.mark.parametrize("reading", [2, 3])
def test_a_fix_that_overtakes_the_wheels_waits_for_its_moment_even_if_that_reading_is_skipped(reading):
    reckoning = DeadReckoning(track=0.2)
    for time in range(2):
        reckoning.roll(-0.05 * time, 0.05 * time, time)  # on the spot, at 0.5 rad/s
    reckoning.align(Pose(5, 5, 1), time=2, trust=1)
    reckoning.roll(-0.05 * reading, 0.05 * reading, reading)
    np.testing.assert_allclose(reckoning.pose, (5, 5, 0.5 * reading), atol=1e-9)


def test_scans_take_the_drift_out_of_a_pose_and_bridge_a_change_of_source():
    flat, matcher, angles = Flat(seed=2), ScanMatcher(), np.linspace(-math.pi, math.pi, BEAMS, endpoint=False)
    for step in range(60):
        drift = Pose(0.01 * step, 0, 0.005 * step) if step < 40 else Pose(0, 0.5 * (step >= 50), 0)
        corrected = matcher.correct(drift.then(Pose(*flat.pose)), angles, flat.scan())
        assert math.dist(corrected[:2], flat.pose[:2]) < 0.02
        flat.step(0.2, 0.1, 0.25)
