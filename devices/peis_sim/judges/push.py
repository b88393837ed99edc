"""Runs and judges `peis demo push`. This is the only reader of what each thing is and truly did."""

import asyncio
import os
import signal
from collections import Counter
from collections.abc import Callable
from typing import Any

from peis_components import learning

import peis
from peis_sim.scenarios.push import NOVEL

LESSONS = 24
_STUCK = 60  # seconds without a new episode


async def push(me: peis.Member, say: Callable[[str], None]) -> dict[str, Any]:
    say("a simulated table: the robot pushes what is put before it, and is told nothing about it")
    say("the console's Learning view shows what it sees and what it has learned")
    await me.get("configurator/@types", timeout=_STUCK)
    for stopped in await me.find("*/@stopped"):  # in an earlier run
        await me.call(f"{stopped.owner}/@control", "start")
    await me.call("configurator/stop", "learn")
    await me.call("learner/forget", "push", timeout=_STUCK)
    run = _Run(me, say)
    async with asyncio.TaskGroup() as group:
        patterns = "explorer/episode", "learner/receipt", "learner/prediction", "learner/@learned"
        listeners = [group.create_task(run.listen(each)) for each in patterns]
        await me.call("configurator/start", "learn")
        try:
            verdict = await run.judge()
        except TimeoutError:
            verdict = {"faults": [f"nothing was learned for {_STUCK} s, after {len(run.acknowledged)} episodes"]}
        for each in listeners:
            each.cancel()
    return verdict


class _Run:
    def __init__(self, me: peis.Member, say: Callable[[str], None]) -> None:
        self._me, self._say = me, say
        self.acknowledged: dict[int, int | None] = {}  # each episode's class, by its number
        self._episodes: dict[int, dict[str, Any]] = {}
        self._models: dict[int, bytes] = {}  # by the number of the last episode in each
        self._predictions: dict[float, dict[str, Any]] = {}
        self._news = asyncio.Event()

    async def listen(self, pattern: str) -> None:
        async with self._me.subscribe(pattern) as updates:
            async for t in updates:
                if t.key == "episode" and t.is_event:
                    self._episodes[t.value["number"]] = t.value
                elif t.key == "@learned" and t.is_state and "push" in t.value["models"]:
                    self._models[[*t.value["streams"].values()][-1]] = t.value["models"]["push"]["default"]
                elif t.key == "receipt" and t.is_event and "problem" not in t.value:
                    self.acknowledged.setdefault(t.value["number"], t.value.get("class"))
                    self._news.set()
                elif t.key == "prediction" and t.is_state and "push" in t.value["actions"]:
                    self._predictions[t.value["time"]] = t.value["actions"]["push"]

    async def _until(self, count: int) -> None:
        while len(self.acknowledged) < count:
            self._news.clear()
            await asyncio.wait_for(self._news.wait(), _STUCK)

    def _meanings(self, pushes: list[dict[str, Any]], time: float) -> dict[int, str]:
        """A class stands for what most of its familiar things did. Classes split, so ask the model of that time."""
        behaviours = {each["time"]: each["behaviour"] for each in pushes if each["thing"] not in NOVEL}
        earlier = {number: each for number, each in self._episodes.items() if each["time"] < time}
        familiar = [each for each in earlier.values() if each["time"] in behaviours]
        model = learning.loads(self._models[max(earlier.keys() & self._models.keys())])
        classes = model.classify_effect([each["effect"] for each in familiar]).tolist()
        pairs = Counter(zip(classes, (behaviours[each["time"]] for each in familiar), strict=True))
        return {kind: behaviour for (kind, behaviour), _ in reversed(pairs.most_common())}

    async def judge(self) -> dict[str, Any]:
        me, say = self._me, self._say
        await self._until(LESSONS // 2)
        say(f"after {LESSONS // 2} pushes, killing the learner's process with SIGKILL")
        os.kill((await me.get("learner/@member", timeout=_STUCK)).value["pid"], signal.SIGKILL)
        await self._until(LESSONS)
        say(f"after {LESSONS} pushes, bringing things that it has never seen")
        await me.call("world/offer", {"things": list(NOVEL)})
        pushes: list[dict[str, Any]] = []
        while not NOVEL.keys() <= {each["thing"] for each in pushes}:
            await self._until(len(self.acknowledged) + 1)
            pushes = await me.call("world/truth")

        right = 0
        for each in (each for each in pushes if each["thing"] in NOVEL):
            made = [p for time, p in self._predictions.items() if each["placed"] <= time < each["time"]]
            guess = self._meanings(pushes, each["time"]).get(made[0]["class"]) if made else None
            right += guess == each["behaviour"]
            said = f"class {made[0]['class']} ({guess}), {made[0]['confidence']:.0%} sure" if made else "nothing"
            say(f"{each['thing']}: it predicted {said}; it {each['behaviour']}")

        learned = (await me.get("learner/@learned", timeout=_STUCK)).value
        (last,), count = learned["streams"].values(), len(learned["hits"]["push"]["default"])
        sent = last - min(number for number, kind in self.acknowledged.items() if kind is not None) + 1
        checks = {
            f"it predicted only {right} of {len(NOVEL)} new things rightly": right == len(NOVEL),
            f"it learned {count} episodes, and was given {sent}": count == sent,
        }
        faults = [fault for fault, holds in checks.items() if not holds]
        outcome = "FAILED" if faults else "passed"
        say(f"{outcome}: {right} of {len(NOVEL)} new things predicted, and {count} of {sent} episodes learned")
        return {"faults": faults, "right": right, "novel": len(NOVEL), "episodes": count}
