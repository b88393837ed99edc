"""What our pipelines put is as old as what it was made from."""

import asyncio

import numpy as np
import pytest
from peis_components.localisation.odometry import Odometry
from peis_components.localisation.tracker import Tracker
from peis_components.navigation.navigability import FromScan

import peis
from peis.testing import in_memory

MARKERS = {"a": {"front": (230, 30, 30), "rear": (30, 60, 230), "radius": 0.05, "height": 0}}


class Camera(peis.Component):
    frames = peis.Output("CameraFrame", room="hall")


async def age_of(ecology, address):
    await asyncio.sleep(0.01)
    return (await ecology.me.get(address)).age


@in_memory
async def test_a_tracked_pose_is_as_old_as_its_frame(ecology):
    pixels = np.zeros((40, 40, 3), np.uint8)
    pixels[10:20, 20:30], pixels[10:20, 10:20] = MARKERS["a"]["front"], MARKERS["a"]["rear"]
    frame = {"pixels": pixels, "projection": np.array([[100, 0, 0, 0], [0, 100, 0, 0], [0, 0, 0, 1.0]])}
    await ecology.add("tracker", Tracker(markers=MARKERS))
    camera = await ecology.add("camera", Camera())
    camera.frames.put(frame, age=0.7)
    await ecology.start("track", {"type": "PoseFix", "of": "a"})
    await ecology.task("track", "running")
    assert await age_of(ecology, "tracker/pose") == pytest.approx((await ecology.me.get("camera/frames")).age)


@in_memory
async def test_a_reckoned_pose_and_a_map_are_as_old_as_their_readings(ecology):
    links = {"wheels": "test/wheels", "fix": "test/fix"}
    await ecology.add("odometry", Odometry(robot="a", track=0.2, dock=(0, 0, 0)), links=links)
    await ecology.add("map", FromScan(robot="a", radius=0.1), links={"pose": "odometry/pose", "reading": "test/scan"})
    ecology.me.put("fix", {"x": 0, "y": 0, "heading": 0}, age=60)
    ecology.me.put("wheels", {"left": 0, "right": 0, "docked": True}, age=0.4)
    assert await age_of(ecology, "odometry/pose") == pytest.approx(0.41)
    ecology.me.put("scan", {"ranges": np.ones(63), "angle_min": -3.1, "angle_increment": 0.1, "range_max": 4}, age=0.9)
    assert await age_of(ecology, "map/map") == pytest.approx(0.91)
