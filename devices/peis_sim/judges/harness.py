"""What every judge does: run tasks, watch, read the truth, and give a verdict."""

import asyncio
import functools
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import msgspec

import peis
from peis_sim.engine.scene import Scene

Say = Callable[[str], None]
Facts = dict[str, Any]

PATIENCE = 180  # real seconds for a task to end
_SETTLED = 3  # for which one must be stuck to count as so
_TO_STOP = 10
_STILL = 0.01  # metres a second
_GLANCE = 0.05


@dataclass(frozen=True)
class TaskEnding:
    state: str
    why: str  # for people to read

    @property
    def is_done(self) -> bool:
        return self.state == "done"


class Trial:
    """One run of a demo."""

    def __init__(self, me: peis.Member, say: Say) -> None:
        self.me, self.say = me, say
        self.faults: list[str] = []
        self._versions: dict[str, int] = {}  # of the tasks that it has started

    def check(self, holds: object, fault: str) -> None:
        if not holds:
            self.faults.append(fault)

    async def reset(self) -> None:
        """Undo what an earlier run has left in the saved state."""
        await self.me.get("configurator/@types", timeout=PATIENCE)
        for stopped in await self.me.find("*/@stopped"):
            await self.me.call(f"{stopped.owner}/@control", "start")
        for task in await self.me.find("configurator/@task/*"):
            await self.me.call("configurator/stop", task.value["name"])

    # Tasks

    async def start(self, task: str) -> None:
        self._versions[task] = await self.me.call("configurator/start", task)

    async def state(self, task: str) -> str:
        return str((await self.me.get(f"configurator/@task/{task}", timeout=PATIENCE)).value["state"])

    async def wait(self, task: str) -> TaskEnding:
        """Wait until a task is done, has failed, or has been stuck for a while."""
        ending, now = TaskEnding("unknown", "it never began"), asyncio.get_running_loop().time
        limit = now() + PATIENCE
        with suppress(TimeoutError):
            async with (
                asyncio.timeout_at(limit) as deadline,
                self.me.subscribe(f"configurator/@task/{task}") as reports,
            ):
                async for t in reports:
                    if not t.is_state or t.value["version"] < self._versions.get(task, 0):
                        continue
                    report = t.value
                    reasons = [report["reason"], *(each["reason"] for each in report["alternatives"])]
                    ending = TaskEnding(report["state"], "; ".join(filter(None, reasons)))
                    if ending.state in ("done", "failed"):
                        break
                    is_stuck = ending.state == "waiting" and not report["settling"]
                    deadline.reschedule(min(limit, now() + _SETTLED) if is_stuck else limit)
        return ending

    async def run(self, task: str) -> TaskEnding:
        await self.start(task)
        return await self.wait(task)

    def check_done(self, task: str, ending: TaskEnding) -> bool:
        self.check(ending.is_done, f"{task} is {ending.state}, and not done: {ending.why}")
        return ending.is_done

    async def complete(self, task: str) -> bool:
        """Run a task, which is a fault unless it gets done."""
        return self.check_done(task, await self.run(task))

    # The ecology

    async def latest(self, address: str) -> Any:
        """Return a value, or None if there is none."""
        return next((t.value for t in await self.me.find(address)), None)

    @asynccontextmanager
    async def watching(self, pattern: str, note: Callable[[peis.Tuple], None]) -> AsyncIterator[None]:
        async def follow() -> None:
            async for t in updates:
                note(t)

        async with self.me.subscribe(pattern) as updates, asyncio.TaskGroup() as group:
            follower = group.create_task(follow())
            yield
            follower.cancel()

    async def kill(self, component: str) -> None:
        self.say(f"killing {component}'s process with SIGKILL, to see the ecology repair itself")
        os.kill((await self.me.get(f"{component}/@member", timeout=PATIENCE)).value["pid"], signal.SIGKILL)

    async def until(self, condition: Callable[[], Awaitable[Any]], seconds: float) -> bool:
        """Tell whether something came to hold in time."""
        deadline = asyncio.get_running_loop().time() + seconds
        while not await condition():
            if asyncio.get_running_loop().time() > deadline:
                return False
            await asyncio.sleep(_GLANCE)
        return True

    # The world

    async def truth(self) -> Any:
        return await self.me.call("world/truth", timeout=PATIENCE)

    async def scene(self) -> Scene:
        return msgspec.convert(await self.me.call("world/layout", timeout=PATIENCE), Scene)

    async def truth_at_rest(self) -> Any:
        """Give the robots a moment to stop, which is a fault if they do not."""

        async def is_at_rest() -> bool:
            truth = await self.truth()
            return not truth["powered"] and max(truth["speeds"].values()) <= _STILL

        self.check(await self.until(is_at_rest, _TO_STOP), "a robot has not stopped")
        return await self.truth()


def judge(story: str) -> Callable[[Callable[[Trial], Awaitable[Facts]]], Callable[..., Awaitable[Facts]]]:
    """Make a `peis.demos` plug-in of a function that holds a trial and returns what it measured."""

    def decorate(hold: Callable[[Trial], Awaitable[Facts]]) -> Callable[..., Awaitable[Facts]]:
        @functools.wraps(hold)
        async def verdict(me: peis.Member, say: Say) -> Facts:
            say(f"simulated: {story}")
            trial = Trial(me, say)
            await trial.reset()
            facts = await hold(trial)
            measured = ", ".join(f"{name.replace('_', ' ')} {fact}" for name, fact in facts.items())
            say(f"{'FAILED' if trial.faults else 'passed'}: {measured}")
            return {"faults": trial.faults, **facts}

        return verdict

    return decorate
