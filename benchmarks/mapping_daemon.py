"""Plays a real log to `use: mapper` at ten times its speed, and times a neighbour in the mapper's own daemon."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import peis

SPEED = 10
FILE = """
components:
  mapper: {use: mapper, with: {robot: r, start: [0, 0, 0]}}
  neighbour: {use: "mapping_daemon:Neighbour", device: mapper}
  player:
links: {mapper/scan: player/scan, mapper/odom: player/odom}
"""


class Neighbour(peis.Component):
    async def run(self):
        self._delays = []
        while True:
            began = time.perf_counter()
            await asyncio.sleep(0.005)
            self._delays.append(time.perf_counter() - began - 0.005)

    @peis.action
    async def delays(self) -> list[float]:
        delays, self._delays = self._delays, []
        return delays


async def _play(log):
    loop, poses = asyncio.get_running_loop(), {}
    geometry = {"angle_min": log.angles[0], "angle_increment": log.angles[1] - log.angles[0], "range_max": 20}
    async with peis.join("player") as me, me.subscribe("mapper/pose") as updates:
        async with asyncio.timeout(60):
            while not await me.find("neighbour/@status"):
                await asyncio.sleep(0.2)
        await asyncio.sleep(1)
        await me.call("neighbour/delays")
        began = loop.time()
        for stamp, (x, y, heading), ranges in zip(log.times.tolist(), log.odometry.tolist(), log.ranges, strict=True):
            me.put("odom", {"x": x, "y": y, "heading": heading, "time": stamp})
            me.put("scan", {"ranges": ranges, **geometry, "time": stamp})
            await asyncio.sleep(max(0, began + (stamp - log.times[0]) / SPEED - loop.time()))
            for t in iter(updates.take, None):
                if not t.deleted:
                    poses[t.value["time"]] = t.value["x"], t.value["y"]
        return poses, np.array(await me.call("neighbour/delays"))


def played(log):
    """Return the x and y that the mapper gave for each time, and the seconds by which the neighbour woke late."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PEIS_HOME"] = folder
        (file := Path(folder, "mapping.yaml")).write_text(FILE)
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        with subprocess.Popen([sys.executable, "-m", "peis", "up", file], env=environment, stdout=sys.stderr) as up:
            try:
                return asyncio.run(_play(log))
            finally:
                up.terminate()
