"""Runs a component for another site, as a task of this one. So its inputs, conditions and leases are seen to here."""

import asyncio
from collections.abc import Callable
from typing import Literal, NamedTuple

import peis
from peis_devices.site.listing import Share
from peis_devices.site.messages import Use

_TO_START = 30.0


class Setback(NamedTuple):
    state: Literal["waiting", "failed"]
    reason: str


async def work(agent: peis.Member, task: str, share: Share, use: Use, started: Callable[[], None]) -> Setback:
    """Hold the component until cancelled, or return why it cannot be had."""
    try:
        async with (
            asyncio.timeout(_TO_START) as patience,
            agent.tasks.hold(task, share.name, share.outputs, use.bound),
        ):
            report = await agent.tasks.wait(task)
            patience.reschedule(None)
            if report.state == "running":
                started()
                report = await agent.tasks.wait(task, "waiting", "failed", "stopped")
            return Setback(
                "failed" if report.state == "failed" else "waiting", str(report.obstacle or "it was stopped")
            )
    except TimeoutError:
        return Setback("waiting", f"it did not start within {_TO_START:g} s")
    except peis.Error as error:
        return Setback("waiting", str(error))
