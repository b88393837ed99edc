import asyncio
import json
import math
import os
import signal

import pytest
from lab import ROOT, SOAK, pid_of, task_is, until
from peis_components.localisation.tracker import Marker, locate
from peis_sim.engine.flat import Flat
from peis_sim.scenarios import flat as scene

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
