"""Gets a thing out of a robot's way: by its action, by pushing, by another robot, or by asking a person."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import peis
from peis_components.following import configurator
from peis_components.people import ask_person

_HELP = 300.0  # seconds that a helper may take


class Clearing:
    """It tries each way once, the cheapest first, and keeps why each did not serve."""

    def __init__(self, component: peis.Component, robot: str, relations: str, tell: Callable[[str], None]) -> None:
        self._component, self._me, self._robot, self._relations, self._tell = (
            component,
            component.me,
            robot,
            relations,
            tell,
        )
        self._tried: set[tuple[str, str]] = set()
        self._reasons: dict[str, dict[str, None]] = {}

    async def choose(self, thing: str) -> tuple[str, str]:
        """Return an act and who is to do it, or raise why there is none."""
        answers = await self._me.call(f"{self._relations}/ask", {"agent": self._robot, "thing": thing})
        reasons, acts = (
            self._reasons.setdefault(thing, {}),
            [each for each in ("Opening", "Pushing") if each in answers],
        )
        ways = [(act, self._robot) for act in acts if answers[act]["can"]]
        ways += [(act, other) for act in acts for other in answers[act]["others"]]
        for act, who in ways:
            if (thing, f"{act} {who}") not in self._tried:
                self._tried.add((thing, f"{act} {who}"))
                if answers[act]["why"]:
                    self._tell(f"{self._robot} cannot do the {act.lower()} of {thing}: {answers[act]['why']}")
                return act, who
        limits = [f"{act.lower()}: {answers[act]['why']}" for act in acts if answers[act]["why"]]
        raise peis.Error(f"{thing} is in the way, and nobody can clear it ({'; '.join([*limits, *reasons])})")

    async def open(self, thing: str) -> None:
        self._tell(f"opening {thing}")
        try:
            await self._me.call(f"{thing}/open")
        except peis.Error as error:
            self._reasons[thing][str(error)] = None

    async def is_person(self, who: str) -> bool:
        return bool(await self._me.find(f"{who}/requests"))

    async def ask(self, person: str, act: str, thing: str) -> bool:
        self._tell(f"asking {person} about {thing}")
        verb = "open" if act == "Opening" else "move"
        if reason := await ask_person(
            self._component, person, act, f"Please {verb} {thing}: it is in {self._robot}'s way."
        ):
            self._reasons[thing][reason] = None
        return not reason

    async def send(self, helper: str, thing: str, beyond: Any) -> None:
        """Have another robot go to just beyond the thing, which makes it deal with it, and then home."""
        self._tell(f"sending {helper} to deal with {thing}")
        me, name = self._me, f"help-{self._robot}"
        rests = [t.value["rests"] for t in await me.find(f"{helper}/abilities") if t.value.get("rests")]
        places = [f"{beyond[0]:.2f} {beyond[1]:.2f}", *rests]
        steps = [{"want": [{"key": "Going", "type": "Going", "properties": {"of": helper, "to": to}}]} for to in places]
        acting = await configurator(me)
        try:
            version = await me.call(f"{acting}/start", {"name": name, "steps": steps})
            async with asyncio.timeout(_HELP), me.subscribe(f"*/@task/{name}") as reports:
                async for t in reports:
                    report: dict[str, Any] = (
                        t.value if t.is_state and t.value["version"] >= version else {"state": "running"}
                    )
                    if report["state"] == "done":
                        return
                    if report["state"] != "running" and not report["settling"]:
                        causes = [each["reason"] for each in report["alternatives"]] or [
                            report["reason"] or report["state"]
                        ]
                        self._reasons[thing][f"{helper} could not: {causes[0]}"] = None
                        return
        except TimeoutError:
            self._reasons[thing][f"{helper} took over {_HELP:g} s"] = None
        finally:
            with suppress(peis.Error):
                await me.call(f"{acting}/remove", {"name": name}, timeout=1)
