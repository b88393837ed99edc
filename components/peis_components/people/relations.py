"""Affordances as relations between an agent and a thing: physical by predictors, and social by the file's rules."""

from contextlib import suppress
from typing import Any

import msgspec

import peis
from peis_components.affordances.predictor import Forecast, Predictors, Question, best, by_limits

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
    predictors = peis.Inputs("Predictor", at_least=0)
    agents = peis.Output("Relations")

    def setup(self) -> None:
        self._is_running = False
        self._predictors = Predictors(self.predictors)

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

        forecasts = {who: await self._forecasts(who, each, facts) for who, each in agents.items()}

        def forbidden(who: str, act: str) -> str | None:
            rule = rules.forbidding(act, of=who, thing=thing, room=room)
            if room and agents[who].willing is None:  # a robot must also be let into the room
                rule = rule or rules.forbidding("Going", of=who, to=room)
            return f'the rule "{rule}" forbids it' if rule else None

        def unable(who: str, act: str) -> str | None:
            return _unlikely(best(forecasts[who], act), who)

        answers = {}
        for act in sorted({each.act for own in forecasts.values() for each in own}):
            ban = forbidden(agent, act)
            why = ban or unable(agent, act)
            others = [] if ban else [who for who in agents if who != agent]  # nor may it have another do it
            able = [who for who in others if not (forbidden(who, act) or unable(who, act))]
            able.sort(key=lambda who: (-agents[who].readiness(act), who))
            answers[act] = {"can": why is None, "why": why, "others": able, "is_forbidden": bool(ban)}
        return answers

    async def _forecasts(self, who: str, agent: Actor, facts: dict[str, Any]) -> list[Forecast]:
        """Where an agent states no limits for an act, the other predictors decide."""
        [others] = await self._predictors.ask([facts], Question(agent.body or who))
        return by_limits(agent.can, facts) + [each for each in others if each.act not in agent.can]


def _unlikely(forecast: Forecast | None, who: str) -> str | None:
    if not forecast:
        return f"{who} has no such ability"
    if forecast.is_likely:
        return None
    if forecast.probability is None and not forecast.is_limit:
        return f"{who} has not learned whether it can"
    return forecast.why or "that mostly fails"
