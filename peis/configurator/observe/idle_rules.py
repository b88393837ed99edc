"""Logs a rule that nearly fits something. Where a bridge finds the devices, `peis check` cannot."""

import asyncio
import logging
from collections.abc import Mapping

from peis.configurator.model.options import Offer
from peis.ontology.near_misses import Names, values_in
from peis.ontology.rules import Rule

Ban = tuple[str, str, str]  # a rule, a property and its value


class IdleRules:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._judged: tuple[object, object] = None, None
        self._told: set[Ban] = set()

    async def review(self, offers: Mapping[str, Offer], rules: Mapping[str, Mapping[str, Rule]]) -> None:
        """Take the rules by configurator, in force or not: a slip in the night's rule should show by day."""
        if self._judged[0] is offers and self._judged[1] is rules:
            return
        self._judged = offers, rules
        bans = {
            (name, key, value)
            for declared in rules.values()
            for name, rule in declared.items()
            for port in rule.forbid
            for key, value in port.properties.items()
            if key != "to"  # places are no ports, and a robot that does not know a forbidden one stands still
        }
        missed = await asyncio.to_thread(_near_misses, offers, bans) if bans else {}
        for ban in sorted(missed.keys() - self._told):
            self._log.warning('rule "%s": no component has "%s: %s". Did you mean "%s"?', *ban, missed[ban])
        for ban in sorted((self._told & bans) - missed.keys()):
            self._log.info('rule "%s": "%s: %s" no longer looks misspelt', *ban)
        self._told = set(missed)


def _near_misses(offers: Mapping[str, Offer], bans: set[Ban]) -> dict[Ban, str]:
    values = values_in(port for each in offers.values() for port in each.functionality.outputs)
    values["thing"] = values.get("thing", set()) | offers.keys()
    names = {key: Names(key, values.get(key, ())) for key in {key for _, key, _ in bans}}
    return {(rule, key, value): meant for rule, key, value in bans if (meant := names[key].meant(value))}
