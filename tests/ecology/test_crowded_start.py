"""A daemon with very many components goes on answering while they start."""

import asyncio
import json
from collections import Counter

import psutil
from lab import until

import peis
from peis.runtime import system
from peis.testing import in_memory

PARTS = """
    import asyncio, collections, peis
    steps, turn = collections.Counter(), 0

    def count_turns():
        global turn
        turn += 1
        if steps["runs"] < COUNT:
            asyncio.get_running_loop().call_soon(count_turns)

    class Part(peis.Component):
        is_broken: bool = False

        def setup(self):
            if self.is_broken and turn:  # and not when the file is checked
                raise OSError("unplugged")
            steps["made in", turn] += 1
            if not turn and asyncio._get_running_loop():
                count_turns()

        async def run(self):
            steps["runs"] += 1
            if steps["runs"] == COUNT:
                self.me.put("most", max(count for step, count in steps.items() if step != "runs"))
"""
SLOW = """
    import os, sys, time, peis
    class Slow(peis.Component):
        def setup(self):
            while sys.argv[-1] == "slow" and not os.path.exists("go"):  # in its daemon
                time.sleep(0.02)
"""


async def test_a_device_makes_few_components_at_a_time_and_runs_once_the_last_that_can_start_have(lab, me):
    count = 300
    lab.write("parts.py", PARTS.replace("COUNT", str(count)))
    components = {f"p{n}": {"use": "parts:Part", "device": "crowd"} for n in range(count)}
    components |= {f"b{n}": {"use": "parts:Part", "device": "crowd", "with": {"is_broken": True}} for n in range(12)}
    lab.spawn("up", lab.write("ecology.json", json.dumps({"components": components})))
    await until(me, "*/@device/crowd", lambda device: device["state"] == "running")
    assert any([await me.find(f"p{n}/@member") for n in range(count - 10, count)])
    assert await until(me, "*/most", bool) <= 100


async def test_a_device_that_is_still_starting_can_be_fenced_and_runs_once_a_failed_component_has_joined(lab, me):
    lab.write("slow.py", SLOW)
    lab.spawn("up", lab.write("ecology.yaml", "components: {slow: {use: slow:Slow}}"))
    frozen = (await until(me, "*/@device/slow", lambda device: device["pid"]))["pid"]
    await me.call(f"supervisor/{system.FENCE}", {"pid": frozen, "resource": "arm"}, timeout=30)
    assert not psutil.pid_exists(frozen)

    await until(me, "*/@device/slow", lambda device: device["pid"] not in (None, frozen))
    await me.call(f"supervisor/{system.UNSTARTED}", {"device": "slow", "component": "slow", "detail": ""}, timeout=30)
    lab.write("go", "")
    await until(me, "*/@device/slow", lambda device: device["state"] == "running")


@in_memory
async def test_only_a_few_hundred_members_join_in_one_turn_of_the_loop(ecology):
    turn, joined = 0, Counter()

    async def member(name):
        async with peis.join(name):
            joined[turn] += 1

    async with asyncio.TaskGroup() as group:
        for number in range(1000):
            group.create_task(member(f"m{number}"))
        while joined.total() < 1000:
            turn += 1
            await asyncio.sleep(0)
    assert max(joined.values()) <= 300
