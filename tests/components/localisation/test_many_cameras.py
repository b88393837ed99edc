"""A detector for each of several cameras feeds one tracker."""

import asyncio

import numpy as np
import pytest

import peis
from peis.testing import in_memory

LAB = """
    types: {Sighting: Data, Tracks: Data}
    components:
      detector: {use: vision:Detector, each: camera}
      tracker: {use: vision:Tracker}
    tasks:
      track: {want: [Tracks], start: true}
"""
VISION = """
import asyncio
import peis

class Detector(peis.Component):
    frames = peis.Input("Image", camera="<camera>", max_age=1)
    sightings = peis.Output("Sighting", camera="<camera>")

    async def run(self):
        async for t in self.frames:
            await asyncio.sleep(0.05)
            self.sightings.put(int(t.value.max()), cause=t)

class Tracker(peis.Component):
    sightings = peis.Inputs("Sighting", max_age=1)
    tracks = peis.Output("Tracks")

    starts = 0

    async def run(self):
        self.starts += 1
        self.me.put("starts", self.starts)
        async for sources in self.sightings.changes():
            latest = list(sources.values())
            self.tracks.put({t.owner: t.value for t in latest}, cause=latest)
"""


class Camera(peis.Component):
    camera: int
    image = peis.Output("Image", camera="<camera>")

    async def run(self):
        self.is_frozen = False
        while True:
            if not self.is_frozen:
                self.image.put(np.full((2, 2, 3), self.camera), age=0.2)
            await asyncio.sleep(0.1)


@pytest.mark.parametrize("count", [2, 12])
@in_memory
async def test_cameras_come_and_go_and_the_tracker_carries_on(ecology, lab, count):
    async def add(number):
        return await ecology.add(f"camera-{number}", Camera(camera=number))

    async def tracks(numbers):
        await ecology.until("tracker/tracks", {f"detector.{number}": number for number in numbers})

    lab.write("vision.py", VISION)
    cameras = [await add(number) for number in range(count)]
    await ecology.load(lab.write("lab.yaml", LAB))
    await tracks(range(count))
    assert (await ecology.me.get("tracker/tracks")).age >= 0.25, "the age is that of the oldest capture"

    await add(count)
    await tracks(range(count + 1))
    await ecology.remove("camera-0")
    await tracks(range(1, count + 1))
    cameras[1].is_frozen = True
    await tracks(range(2, count + 1))
    cameras[1].is_frozen = False
    await add(0)
    await tracks(range(count + 1))
    assert (await ecology.me.get("tracker/starts")).value == 1

    for number in range(count + 1):
        await ecology.remove(f"camera-{number}")
    await ecology.task("track", "waiting")
    await add(99)
    await tracks([99])
