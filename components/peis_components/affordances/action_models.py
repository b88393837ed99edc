"""A grounded action model: it is declared by its episodes and properties, and its rules are mined when needed."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct

import peis
from peis_components.affordances.mining import FEWEST, MinedRule, mine, rule_for
from peis_components.affordances.triples import Conditions

Names = Annotated[list[str], Meta(min_length=1)]
Share = Annotated[float, Meta(ge=0, le=1)]

_MOST_OUTCOMES = 20


class Concept(Struct, forbid_unknown_fields=True):
    outcome: Conditions
    probability: Share = 0.8


class ActionModel(peis.Component):
    episodes: Conditions = {}
    observed: Names
    predicted: Names
    concepts: dict[str, Concept] = {}
    situation: str | None = None
    fewest: Annotated[int, Meta(ge=1)] = FEWEST
    experience: str = "experience"

    def setup(self) -> None:
        peis.unmet(self.episodes, {})
        if both := set(self.observed) & set(self.predicted):
            raise peis.Invalid(f"{min(both)} cannot be both observed and predicted")
        for name, concept in self.concepts.items():
            peis.unmet(concept.outcome, {})
            if not concept.outcome or concept.outcome.keys() - set(self.predicted):
                predicted = ", ".join(self.predicted)
                raise peis.Invalid(f'the outcome of "{name}" must be about what is predicted: {predicted}')
        if self.concepts and not self.situation:
            raise peis.Invalid("a concept needs a `situation`: the address of the features that it is to hold for")
        self._flags = {name: self.add(name, peis.Output("Flag")) for name in self.concepts}
        self._mined: tuple[object, list[MinedRule]] | None = None

    async def run(self) -> None:
        if not self.situation:
            await super().run()
            return
        told = ""
        async with self.me.view(self.situation, f"{self.experience}/repository") as facts:
            async for _ in facts:
                situation = facts.get(self.situation)
                chances = None
                if isinstance(situation, dict) and f"{self.experience}/repository" in facts:
                    try:
                        chances = self._chances(rule_for(await self._rules(), situation))
                    except peis.Refused as error:
                        if str(error) != told:
                            told = str(error)
                            self.log.warning("%s", told)
                for name, concept in self.concepts.items():
                    if chances:
                        chance = sum(p for outcome, p in chances if not peis.unmet(concept.outcome, outcome))
                        self._flags[name].put(chance > concept.probability)
                    else:  # unknown, for which no condition holds
                        self._flags[name].delete()

    async def _rows(self, tests: Conditions) -> list[dict[str, Any]]:
        question = {"where": tests, "channels": [*self.observed, *self.predicted]}
        rows = await self.me.call(f"{self.experience}/episodes", question, timeout=60)
        return [row for row in rows if all(name in row for name in self.predicted)]

    async def _mine(self, tests: Conditions) -> list[MinedRule]:
        rows = await self._rows(tests)
        outcomes = [self._outcome(row) for row in rows]
        if len(set(outcomes)) > _MOST_OUTCOMES:
            raise peis.Refused(f"what is predicted has over {_MOST_OUTCOMES} values. For a number, predict an act.")
        return await self.blocking(mine, rows, outcomes, self.observed)

    async def _rules(self) -> list[MinedRule]:
        t = await self.me.get(f"{self.experience}/repository", timeout=10)
        if not self._mined or self._mined[0] != (t.incarnation, t.seq):
            self._mined = (t.incarnation, t.seq), await self._mine(self.episodes)
        return self._mined[1]

    def _outcome(self, row: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(row[name] for name in self.predicted)

    def _chances(self, rule: MinedRule | None) -> list[tuple[dict[str, Any], float]]:
        """The likeliest first, and none after too few episodes."""
        if not rule or rule.counts.total() < self.fewest:
            return []
        whole = rule.counts.total() + max(2, len(rule.counts)) / 2
        return [
            (dict(zip(self.predicted, outcome, strict=True)), (count + 0.5) / whole)
            for outcome, count in rule.counts.most_common()
        ]

    def _told(self, rule: MinedRule | None) -> dict[str, Any]:
        if not rule:
            return {"text": "unknown", "cue": None, "outcome": None, "probability": None, "episodes": 0}
        chances = self._chances(rule)
        outcome, chance = chances[0] if chances else (None, None)
        episodes = rule.counts.total()
        then = f"{peis.spelled(outcome)}, with probability {chance:.2f}" if outcome else "unknown"
        text = f"if {peis.spelled(rule.cue)}, then {then} ({episodes} episodes)"
        return {"text": text, "cue": rule.cue, "outcome": outcome, "probability": chance, "episodes": episodes}

    @peis.action
    async def rules(self) -> list[dict[str, Any]]:
        """Return the rules, in words and as conditions."""
        return list(map(self._told, await self._rules()))

    @peis.action
    async def predict(self, situation: dict[str, Any]) -> dict[str, Any]:
        """Return the rule for a situation. Its outcome is None if that is unknown."""
        return self._told(rule_for(await self._rules(), situation))

    @peis.action
    async def test(self, agent: str, probability: Share = 0.8) -> dict[str, Any]:
        """Say whether an agent does as the others' episodes foretell, where they are surer than `probability`."""
        rules = await self._mine({"agent": {"not": agent}} | self.episodes)
        as_expected = []
        for row in await self._rows(self.episodes | {"agent": agent}):
            told = self._told(rule_for(rules, row))
            if told["outcome"] and told["probability"] > probability:
                as_expected.append(not peis.unmet(told["outcome"], row))
        hits, count = sum(as_expected), len(as_expected)
        conforms = hits >= probability * count if count >= self.fewest else None
        return {"conforms": conforms, "as_expected": hits, "episodes": count}
