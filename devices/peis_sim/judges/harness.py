"""What the judges of the home and the arena share."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import peis

Say = Callable[[str], None]

PATIENCE = 180  # real seconds for a task to end
_SETTLED = 3  # for which one must be stuck to count as so


async def begin(me: peis.Member, say: Say, story: str) -> None:
    say(f"simulated: {story}")
    await me.get("configurator/@types", timeout=PATIENCE)
    for stopped in await me.find("*/@stopped"):  # in an earlier run
        await me.call(f"{stopped.owner}/@control", "start")
    for task in await me.find("configurator/@task/*"):
        await me.call("configurator/stop", task.value["name"])


async def run(me: peis.Member, task: str, start: bool = True) -> str:
    """Return "" once a task is done, or else why it is not."""
    version, reason = await me.call("configurator/start", task) if start else 0, "it never ended"
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE) as deadline, me.subscribe(f"configurator/@task/{task}") as reports:
            now, limit = asyncio.get_running_loop().time, asyncio.get_running_loop().time() + PATIENCE
            async for t in reports:
                if t.is_state and t.value["version"] >= version:
                    if t.value["state"] == "done":
                        return ""
                    is_stuck = t.value["state"] in ("failed", "waiting") and not t.value["settling"]
                    if is_stuck:
                        reason = "; ".join([t.value["reason"], *(each["reason"] for each in t.value["alternatives"])])
                    if t.value["state"] == "failed":
                        break
                    deadline.reschedule(min(limit, now() + _SETTLED) if is_stuck else limit)
    return reason


async def final_truth(me: peis.Member) -> dict[str, Any]:
    """Give the robots a moment to stop."""
    for _ in range(100):
        if not (truth := await me.call("world/truth"))["powered"]:
            break
        await asyncio.sleep(0.05)
    return dict(truth)


def verdict(say: Say, stuck: str, checks: dict[str, Any], **facts: Any) -> dict[str, Any]:
    faults = [stuck] * bool(stuck) + [fault for fault, holds in checks.items() if not holds]
    say(
        f"{'FAILED' if faults else 'passed'}: "
        + ", ".join(f"{name.replace('_', ' ')} {fact}" for name, fact in facts.items())
    )
    return {"faults": faults, **facts}
