"""Affordances as relations between an agent and a thing: physical by limits and triples, social by the file's rules."""

from contextlib import suppress
from typing import Any

import msgspec

import peis
from peis_components.affordances.triples import LIKELY, Repository, Triple, best

Abilities = dict[str, dict[str, Any]]  # for each type of act, conditions on the thing's tuples


class Actor(msgspec.Struct):
    """A value of the type `Abilities`."""

    can: Abilities = {}
    body: str | None = None
    rests: str | None = None
    willing: dict[str, float] | None = None  # only a person has this

    def readiness(self, act: str) -> float:
        """A robot comes before even the most willing person."""
        return 2 if self.willing is None else self.willing.get(act, 0.5)


def actors(port: peis.Inputs) -> dict[str, Actor]:
    """Return who provides `Abilities`, by name. A misshapen one is left out."""
    found = {}
    for t in port.latest.values():
        with suppress(msgspec.ValidationError):
            found[t.owner] = msgspec.convert(t.value, Actor)
    return found


def check_abilities(component: peis.Component, can: Abilities) -> None:
    for act, limits in can.items():
        component.ontology.check(act)
        peis.unmet(limits, {})


class Agent(peis.Component):
    """Says what a robot can do. Name it as the robot's ports do in their `of`."""

    can: Abilities = {}
    body: str | None = None
    rests: str | None = None

    abilities = peis.Output("Abilities", of="<self>")

    def setup(self) -> None:
        check_abilities(self, self.can)

    async def run(self) -> None:
        self.abilities.put({"can": self.can, "rests": self.rests, "body": self.body or self.name})
        await super().run()


class Relations(peis.Component):
    abilities = peis.Inputs("Abilities", at_least=0)
    repositories = peis.Inputs("Triples", at_least=0)
    agents = peis.Output("Relations")

    def setup(self) -> None:
        self._is_running = False

    async def run(self) -> None:
        await self.me.rules.current()  # from now on they are followed, and outlast their configurator
        self._is_running = True
        try:
            async for _ in self.abilities.changes():
                self.agents.put(sorted(actors(self.abilities)))
        finally:
            self._is_running = False

    @peis.action
    async def ask(self, agent: str, thing: str) -> dict[str, dict[str, Any]]:
        """Say for each act whether an agent can do it to a thing, why not, and who else could."""
        rules = await self.me.rules.current()
        if not self._is_running or not rules.are_known:
            raise peis.Refused("the rules are not known yet")
        agents = actors(self.abilities)
        if agent not in agents:
            raise peis.Refused(f'"{agent}" has no `abilities`. These do: {", ".join(sorted(agents)) or "none"}.')
        facts = {t.key: t.value for t in await self.me.find(f"{thing}/**")} if "*" not in thing else {}
        if not facts:
            raise peis.Refused(f'nothing is known of "{thing}"')
        room = facts["room"] if isinstance(facts.get("room"), str) else None

        triples: list[Triple] = []
        for t in self.repositories.latest.values():
            with suppress(msgspec.ValidationError):
                triples += msgspec.convert(t.value, Repository).triples

        def forbidden(who: str, act: str) -> str | None:
            rule = rules.forbidding(act, of=who, thing=thing, room=room)
            if room and agents[who].willing is None:  # a robot must also be let into the room
                rule = rule or rules.forbidding("Going", of=who, to=room)
            return f'the rule "{rule}" forbids it' if rule else None

        def unable(who: str, act: str) -> str | None:
            if (limits := agents[who].can.get(act)) is None:
                return _unlikely(triples, agents[who].body or who, act, facts, who)
            try:
                failure = peis.unmet(limits, facts)
            except peis.Invalid:
                return f"{who}'s limits make no sense"
            if not failure:
                return None
            missing = [key for key in limits if key not in facts]
            return f"it has no `{missing[0]}`" if missing else f"its {failure}"

        answers = {}
        stated = {act for each in agents.values() for act in each.can}
        for act in sorted(stated | {each.act for each in triples if each.act}):
            ban = forbidden(agent, act)
            why = ban or unable(agent, act)
            others = [] if ban else [who for who in agents if who != agent]  # nor may it have another do it
            able = [who for who in others if not (forbidden(who, act) or unable(who, act))]
            able.sort(key=lambda who: (-agents[who].readiness(act), who))
            answers[act] = {"can": why is None, "why": why, "others": able, "is_forbidden": bool(ban)}
        return answers


def _unlikely(triples: list[Triple], body: str, act: str, facts: dict[str, Any], who: str) -> str | None:
    """Where an agent states no limits for an act, its body's triples decide."""
    if not any((each.body, each.act) == (body, act) for each in triples):
        return f"{who} has no such ability"
    triple = best(triples, body, act, facts)
    if not triple or triple.probability is None:
        return f"{who} has not learned whether it can"
    return None if triple.probability > LIKELY else f"that mostly fails for {peis.spelled(triple.cue)}"
