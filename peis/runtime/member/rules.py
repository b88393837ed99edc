"""`me.rules`: the rules that are in force, for a component that keeps to them by itself."""

from typing import TYPE_CHECKING

from peis.ontology.builtin import with_types
from peis.ontology.rules import Rule, Rules
from peis.ontology.types import Type
from peis.runtime.system import IN_FORCE, TYPES

if TYPE_CHECKING:
    from peis.runtime.member.member import Member


class RuleBook:
    """It follows the configurators from its first use. If all of them are lost, the last known rules stay."""

    def __init__(self, me: "Member") -> None:
        self._me = me
        self._rules = Rules({}, False, with_types([]))
        self._told = me.view(type=dict[str, Rule]).open(self._arrived)
        self._types = me.view(type=dict[str, Type]).open(self._arrived)
        self._is_synced = False
        self._versions = 0, 0

    def follow(self) -> None:
        self._told.follow([f"*/{IN_FORCE}"])
        self._types.follow([f"*/{TYPES}"])
        self._arrived()

    async def current(self) -> Rules:
        """Return the rules that bind this member now. It is cheap, so ask before each move."""
        if not self._is_synced:
            self.follow()
            await self._told.synced()
            await self._types.synced()
            self._is_synced = True
        self._note()
        return self._rules

    def _arrived(self) -> None:
        self._me.node.loop.call_soon(self._note)  # while its configurator is still there

    def _note(self) -> None:
        versions = self._told.version, self._types.version
        if self._told and versions != self._versions:
            self._versions = versions
            binding = {
                name: rule
                for rules in self._told.values()
                for name, rule in rules.items()
                if self._me.name not in rule.exempt
            }
            ontology = with_types(self._types.values()) if self._types else self._rules.ontology
            self._rules = Rules(binding, True, ontology)
