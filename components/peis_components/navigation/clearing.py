"""Gets a thing out of a robot's way: by its action, by pushing, by another robot, or by asking a person."""

from collections.abc import Callable
from typing import Any

import peis
from peis_components.missions.errands import run_errand
from peis_components.people.person import ask_person
from peis_components.people.relations import Actor, actors


class Clearing:
    """It tries each way once, the cheapest first, and keeps why each did not serve."""

    def __init__(
        self,
        component: peis.Component,
        robot: str,
        relations: peis.Input,
        helpers: peis.Inputs,
        tell: Callable[[str], None],
    ) -> None:
        self._component = component
        self._me = component.me
        self._robot = robot
        self._relations = relations
        self._helpers = helpers
        self._tell = tell
        self._tried: set[tuple[str, str, str]] = set()
        self._reasons: dict[str, dict[str, None]] = {}

    async def choose(self, thing: str) -> tuple[str, str]:
        """Return an act and who is to do it, or raise why there is none."""
        answers = await self._relations.call("ask", {"agent": self._robot, "thing": thing})
        reasons = self._reasons.setdefault(thing, {})
        acts = [each for each in ("Opening", "Pushing") if each in answers]
        ways = [(act, self._robot) for act in acts if answers[act]["can"]]
        ways += [(act, other) for act in acts for other in answers[act]["others"]]
        for act, who in ways:
            if (thing, act, who) not in self._tried:
                self._tried.add((thing, act, who))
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

    def _helper(self, who: str) -> Actor:
        return actors(self._helpers).get(who, Actor())

    def is_person(self, who: str) -> bool:
        return self._helper(who).willing is not None

    async def ask(self, person: str, act: str, thing: str) -> bool:
        self._tell(f"asking {person} about {thing}")
        verb = "open" if act == "Opening" else "move"
        text = f"Please {verb} {thing}: it is in {self._robot}'s way."
        reply = await ask_person(self._component, person, act, text)
        if not reply.is_accepted:
            self._reasons[thing][reply.text] = None
        return reply.is_accepted

    async def send(self, helper: str, thing: str, beyond: Any) -> None:
        """Have another robot go to just beyond the thing, which makes it deal with it, and then home."""
        self._tell(f"sending {helper} to deal with {thing}")
        places = [f"{beyond[0]:.2f} {beyond[1]:.2f}", self._helper(helper).rests]
        wants = [{"type": "Going", "of": helper, "to": to} for to in places if to]
        if setback := await run_errand(self._me, f"help-{self._robot}", *wants):
            self._reasons[thing][f"{helper} could not: {setback}"] = None
