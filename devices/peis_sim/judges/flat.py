"""Runs and judges `peis demo flat`. This is the only reader of the world's true state."""

import asyncio
import math
import os
import signal
import statistics
from collections.abc import Callable
from typing import Any

import peis

CLEAN_ENOUGH = 0.95
MOST_BUMPS = 3
_SIMULATED_LIMIT = 2400  # seconds
_STUCK = 60  # real seconds without any newly cleaned floor


async def flat(me: peis.Member, say: Callable[[str], None]) -> dict[str, Any]:
    say("a simulated flat: cameras over the living room and the kitchen, none over the bedroom")
    say("in another terminal, try `peis ls`, `peis task why clean` or `peis watch navigator/progress`")
    await me.get("configurator/@types", timeout=_STUCK)
    for stopped in await me.find("*/@stopped"):  # in an earlier run
        await me.call(f"{stopped.owner}/@control", "start")
    await me.call("configurator/start", {"name": "clean"})
    run = _Run(me, say)
    while await run.observe():
        await asyncio.sleep(0.05)
    return await run.verdict()


class _Run:
    def __init__(self, me: peis.Member, say: Callable[[str], None]) -> None:
        self._me, self._say = me, say
        self._now = asyncio.get_running_loop().time
        self._progressed = self._now()
        self._truth: dict[str, Any] = {"cleaned": 0.0}
        self._state = ""
        self._source: str | None = None
        self._killed_at: float | None = None
        self._seen: set[str] = set()
        self._rewirings = 0
        self._errors: dict[str, list[float]] = {"tracker": [], "odometry": []}

    async def observe(self) -> bool:
        """Take one look, and tell whether the run goes on."""
        me, before = self._me, self._truth
        self._truth = truth = await me.call("world/truth")
        self._state = (await me.get("configurator/@task/clean", timeout=_STUCK)).value["state"]
        if truth["cleaned"] > before["cleaned"]:
            self._progressed = self._now()
        if int(truth["cleaned"] * 10) > int(before["cleaned"] * 10):
            self._say(f"{truth['cleaned']:.0%} clean after {truth['time']:.0f} simulated seconds")
        for link in await me.find("navigator/@link/pose"):
            await self._follow(link.value)
        if self._killed_at is None and truth["cleaned"] > 0.1 and self._source == "tracker":
            await self._kill_camera()
        return self._state != "done" and truth["time"] < _SIMULATED_LIMIT and self._now() < self._progressed + _STUCK

    async def _follow(self, address: str) -> None:
        source = "odometry" if address.startswith("odometry/") else "tracker"
        if self._source not in (None, source):
            self._rewirings += 1
            if source == "tracker" and self._killed_at is not None:
                self._seen.add("back")
        self._source = source
        if source == "odometry" and self._truth["room"] == "bedroom":
            self._seen.add("out of view")
        for pose in await self._me.find(address):
            if pose.value["time"] == self._truth["time"]:
                self._errors[source].append(math.dist((pose.value["x"], pose.value["y"]), self._truth["pose"][:2]))

    async def _kill_camera(self) -> None:
        for link in await self._me.find("ceiling-tracker/@link/frames"):
            camera = link.value.partition("/")[0]
            pid = (await self._me.get(f"{camera}/@member", timeout=_STUCK)).value["pid"]
            self._say(f"killing {camera}'s process with SIGKILL, to see the ecology repair itself")
            async with self._me.subscribe("navigator/@link/pose") as links:
                os.kill(pid, signal.SIGKILL)
                self._killed_at = self._truth["time"]
                try:
                    async with asyncio.timeout(10):
                        async for update in links:
                            if update.value == "odometry/pose":
                                self._seen.add("repaired")
                                return await self._follow(update.value)
                except TimeoutError:
                    return None
        return None

    async def verdict(self) -> dict[str, Any]:
        deadline = self._now() + 10
        while (truth := await self._me.call("world/truth"))["powered"] or truth["speed"] > 0.01:
            if self._now() > deadline:
                break
            await asyncio.sleep(0.05)
        checks = {
            f"the task is {self._state}, not done": self._state == "done",
            f"only {truth['cleaned']:.1%} of the floor is clean": truth["cleaned"] >= CLEAN_ENOUGH,
            f"the robot bumped into things {truth['bumps']} times": truth["bumps"] <= MOST_BUMPS,
            "the robot did not stop": not truth["powered"] and truth["speed"] <= 0.01,
            "it never drove on odometry in the bedroom": "out of view" in self._seen,
            "it did not move to odometry when a camera was killed": "repaired" in self._seen,
            "it never moved back to the tracker": "back" in self._seen,
        }
        faults = [fault for fault, holds in checks.items() if not holds]
        errors = {source: statistics.fmean(each) if each else None for source, each in self._errors.items()}
        self._say(
            f"{'FAILED' if faults else 'passed'}: {truth['cleaned']:.1%} of the reachable floor cleaned in"
            f" {truth['time']:.0f} simulated seconds, with {self._rewirings} rewirings and {truth['bumps']} bumps"
        )
        means = [f"{error * 100:.1f} cm on the {source}" for source, error in errors.items() if error is not None]
        self._say(f"mean position error: {', '.join(means)}")
        measured = {"cleaned": truth["cleaned"], "seconds": truth["time"], "bumps": truth["bumps"]}
        return {"faults": faults, **measured, "rewirings": self._rewirings, "position_error": errors}
