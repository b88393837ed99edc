"""The mapper guides a whole job in the simulated flat, through real processes."""

import asyncio
import math
import os
import signal

import numpy as np
import pytest
from lab import pid_of, task_is

FILE = """
    components:
      world: {use: sim-flat, with: {speed: 4}}
      rooms:
        use: rooms
        device: world
        with: {outlines: {living: [[0, 0], [3.4, 4.4]], bedroom: [[3.5, 2.3], [6.4, 4.4]]}}
      base:      {use: sim-base, with: {robot: vacuum}, device: vacuum}
      drive:     {use: sim-drive, with: {robot: vacuum}, device: vacuum}
      odometry:  {use: odometry, with: {robot: vacuum, track: 0.24}, device: vacuum}
      mapper:    {use: mapper, with: {robot: vacuum, start: [0.4, 0.4, 0]}}
      navigator: {use: navigator, with: {robot: vacuum, radius: 0.16}}
    rules:
      asleep: {forbid: [{type: Cleaning, room: bedroom}]}
    tasks:
      clean: {want: [{type: Cleaning, of: vacuum}], start: true}
    """


@pytest.mark.soak
@pytest.mark.timeout(900)
async def test_a_robot_with_no_camera_and_no_dock_keeps_out_of_a_room_though_its_mapper_is_killed(lab, me):
    lab.spawn("up", lab.write("flat.yaml", FILE))
    await task_is(me, "clean", "running", using="mapper")
    errors, rooms, is_killed = [], set(), False
    while (await me.tasks.report("clean")).state != "done":
        truth = await me.call("world/truth")
        rooms.add(truth["rooms"]["vacuum"])
        errors += [
            math.dist((t.value["x"], t.value["y"]), truth["poses"]["vacuum"][:2]) for t in await me.find("mapper/pose")
        ]
        if truth["cleaned"]["vacuum"] > 0.3 and not is_killed:
            os.kill(await pid_of(me, "mapper"), signal.SIGKILL)
            is_killed = True
        await asyncio.sleep(0.1)
    print(f"cleaned {truth['cleaned']}, bumps {truth['bumps']}, errors {np.quantile(errors, [0.5, 1])}")
    assert rooms - {None} == {"living", "kitchen"}
    assert is_killed and truth["cleaned"]["vacuum"] > 0.6
    assert np.median(errors) < 0.1
