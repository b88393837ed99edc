"""Which rules are in force, and what they keep from being chosen. It works only when one of those may have changed."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.objections import objections
from peis.configurator.model.options import Option
from peis.configurator.observe.idle_rules import IdleRules
from peis.ontology import conditions
from peis.ontology.builtin import BUILTIN
from peis.ontology.rules import Rule
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.member.watch import Watch


class Rulings:
    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._published = me.view(f"*/{system.RULES}", type=dict[str, Rule]).open(changed)
        self._watch = Watch(me, "rules", BUILTIN, changed)
        self.views: list[View[Any]] = [self._published]
        self._declared: dict[str, dict[str, Rule]] = {}  # by configurator; its rules outlast it
        self._versions: tuple[int, int, object] = -1, -1, None
        self._in_force: dict[str, Rule] = {}
        self._judged: tuple[Catalogue, Mapping[str, Rule]] | None = None
        self._objections: dict[Option, Reason] = {}
        self._idle = IdleRules(logging.getLogger(me.name))

    def close(self) -> None:
        self._watch.close()

    async def review(self, catalogue: Catalogue) -> tuple[Mapping[str, Rule], Mapping[Option, Reason]]:
        published, watch = self._published.version, self._watch
        watch.ontology = catalogue.ontology
        if published != self._versions[0]:
            self._declared = self._declared | self._published.by_owner()
            rules = [rule for each in self._declared.values() for rule in each.values()]
            watch.follow(rule.when for rule in rules)
            await watch.synced()
        if (versions := (published, watch.values.version, watch.verdicts)) != self._versions:
            self._versions = versions
            in_force = self._find_in_force()
            if in_force != self._in_force:
                self._in_force = in_force
        if not (self._judged and self._judged[0] is catalogue and self._judged[1] is self._in_force):
            self._judged = catalogue, self._in_force
            self._objections = await asyncio.to_thread(objections, *self._judged) if self._in_force else {}
        await self._idle.review(catalogue.offers, self._declared)
        return self._in_force, self._objections

    def _find_in_force(self) -> dict[str, Rule]:
        in_force: dict[str, Rule] = {}
        for owner, rules in sorted(self._declared.items()):
            for name, rule in rules.items():
                if not conditions.is_refuted(rule.when, self._watch.values, self._watch.verdicts):
                    in_force[name if in_force.get(name, rule) == rule else f"{name} ({owner})"] = rule
        return in_force
