"""A short task that a component runs as a part of its own work."""

from collections.abc import Mapping
from dataclasses import dataclass

import peis

_LONGEST = 300.0  # seconds


@dataclass
class Setback:
    why: str
    has_failed: bool  # a provider tried, and failed

    def __str__(self) -> str:
        return self.why


async def run_errand(me: peis.Member, name: str, *wants: Mapping[str, str]) -> Setback | None:
    """Run a step for each want. Return why they were not done, if so."""
    try:
        report = await me.tasks.run(name, steps=[{"want": [each]} for each in wants], timeout=_LONGEST)
    except peis.Timeout as error:
        return Setback(str(error), has_failed=False)
    if report.state == "done":
        return None
    if not report.obstacle:
        return Setback(f"it is {report.state}", has_failed=False)
    return Setback(str(report.obstacle), has_failed=report.obstacle.kind is peis.Kind.FAILED)
