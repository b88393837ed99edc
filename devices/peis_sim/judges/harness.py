"""What every judge does: run tasks, watch, read the truth, and give a verdict."""

import asyncio
import functools
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec

import peis
from peis_sim.engine.scene import Array, Scene

Say = Callable[[str], None]
Facts = dict[str, Any]

PATIENCE = 180  # real seconds for a task to end
_SETTLED = 3  # for which one must be stuck to count as so
_TO_STOP = 10
_STILL = 0.01  # metres a second
_GLANCE = 0.05


def _account(report: peis.Report) -> str:
    """Say for people why a task is not done."""
    reasons = [report.reason, *(each.reason for each in report.alternatives)]
    return f"{report.name} is {report.state}, and not done: {'; '.join(filter(None, reasons))}".removesuffix(": ")


class Trial:
    """One run of a demo."""

    def __init__(self, me: peis.Member, say: Say) -> None:
        self.me, self.say = me, say
        self.faults: list[str] = []

    def check(self, holds: object, fault: str) -> None:
        if not holds:
            self.faults.append(fault)

    async def reset(self, stops_tasks: bool = True) -> None:
        """Undo what an earlier run has left in the saved state."""
        await self.me.get("configurator/@member", timeout=PATIENCE)  # the judge may be here before any process
        for task in await self.me.tasks.reports() if stops_tasks else ():
            await self.me.tasks.stop(task)
        for stopped in await self.me.find("*/@stopped"):
            await self.me.call(f"{stopped.owner}/@control", "start")

    # Tasks

    async def start(self, task: str) -> None:
        await self.me.tasks.start(task)

    async def report(self, task: str) -> peis.Report:
        return await self.me.tasks.report(task)

    async def wait(self, task: str) -> peis.Report:
        """Wait until a task is done, has failed, or has been stuck for a while."""
        tasks = self.me.tasks
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while (report := await tasks.wait(task, "done", "failed", "waiting")).state == "waiting":
                    await tasks.wait(task, "done", "failed", "running", timeout=_SETTLED)
                return report
        return await self.report(task)

    async def run(self, task: str) -> peis.Report:
        await self.start(task)
        return await self.wait(task)

    def check_done(self, report: peis.Report) -> bool:
        self.check(report.state == "done", _account(report))
        return report.state == "done"

    async def complete(self, task: str) -> bool:
        """Run a task, which is a fault unless it gets done."""
        return self.check_done(await self.run(task))

    # The ecology

    async def latest(self, address: str) -> Any:
        """Return a value, or None if there is none."""
        return next((t.value for t in await self.me.find(address)), None)

    @asynccontextmanager
    async def watching(self, pattern: str, note: Callable[[peis.Tuple], None]) -> AsyncIterator[None]:
        async def follow() -> None:
            async for t in updates:
                note(t)

        async with self.me.subscribe(pattern, every_change=True) as updates, asyncio.TaskGroup() as group:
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

    async def whereabouts(self, robot: str, time: float) -> Any:
        return await self.me.call("world/whereabouts", {"robot": robot, "time": time}, timeout=PATIENCE)

    async def tracks(self) -> dict[str, Array]:
        return dict(await self.me.call("world/tracks", timeout=PATIENCE))

    async def scene(self) -> Scene:
        return msgspec.convert(await self.me.call("world/layout", timeout=PATIENCE), Scene)

    async def truth_at_rest(self) -> Any:
        """Give the robots a moment to stop, which is a fault if they do not."""

        async def is_at_rest() -> bool:
            truth = await self.truth()
            return not truth["powered"] and max(truth["speeds"].values()) <= _STILL

        self.check(await self.until(is_at_rest, _TO_STOP), "a robot has not stopped")
        return await self.truth()


def judge(
    story: str, stops_tasks: bool = True
) -> Callable[[Callable[[Trial], Awaitable[Facts]]], Callable[..., Awaitable[Facts]]]:
    """Make a `peis.demos` plug-in of a function that holds a trial and returns what it measured."""

    def decorate(hold: Callable[[Trial], Awaitable[Facts]]) -> Callable[..., Awaitable[Facts]]:
        @functools.wraps(hold)
        async def verdict(me: peis.Member, say: Say) -> Facts:
            say(f"simulated: {story}")
            trial = Trial(me, say)
            await trial.reset(stops_tasks)
            facts = await hold(trial)
            measured = ", ".join(f"{name.replace('_', ' ')} {fact}" for name, fact in facts.items())
            say(f"{'FAILED' if trial.faults else 'passed'}: {measured}")
            return {"faults": trial.faults, **facts}

        return verdict

    return decorate
