"""How a reload changes what tasks use: as the configurator foresees it, and as it turns out."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Self

import msgspec

from peis.configurator.explain import narrate
from peis.configurator.model.draft import Draft
from peis.configurator.model.options import Offer
from peis.ecology import family
from peis.ecology.compare import Comparison
from peis.ecology.file.declaration import Ecology
from peis.errors import Error
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import SELF, Port
from peis.reasons import Kind
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.reloads import Setup, TaskChange
from peis.runtime.reports import Report
from peis.runtime.system import Advert

_SETTLING = 5.0  # the longest that a reload waits for tasks
_QUIET = 0.1
_FORESEEING = 120.0
_EDITS = ("added", "removed", "changed")


class Reports:
    def __init__(self, me: Member) -> None:
        self._me = me
        self._view = me.view(f"*/{system.TASK}/*", type=Report)
        self._patience = _SETTLING

    async def __aenter__(self) -> Self:
        await self._view.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._view.close()

    def setups(self) -> dict[str, Setup]:
        return _setups(self._view.values())

    async def settled(self) -> None:
        """Wait until no task is on its way anywhere. With no configurator, there is nothing to wait for."""
        me, began = self._me, self._me.node.now()
        with suppress(TimeoutError, Error):
            async with asyncio.timeout(self._patience):
                for each in sorted((await me.read(f"*/{system.TYPES}", object)).by_owner())[:1]:
                    await me.call(f"{each}/ready")
                is_settled = False
                while not is_settled:
                    before = self.setups()
                    await asyncio.sleep(_QUIET)
                    is_settled = self.setups() == before and not any(each.settling for each in self._view.values())
        self._patience = max(0, self._patience - (me.node.now() - began))


async def present(me: Member) -> dict[str, Setup]:
    return _setups((await me.tasks.reports()).values())


async def foreseen(
    me: Member, old: Ecology, new: Ecology, comparison: Comparison, adverts: list[Advert]
) -> dict[str, Setup]:
    draft = Draft(
        _offers(old, new, comparison, adverts),
        {name: new.tasks.get(name) for name in comparison.names("task", *_EDITS)},
        {name: new.rules.get(name) for name in comparison.names("rule", *_EDITS)},
        new.types,
        new.configurator,
    )
    address = f"{await me.tasks.configurator()}/{system.FORESEE}"
    return msgspec.convert(await me.call(address, {"draft": draft}, timeout=_FORESEEING), dict[str, Setup])


def task_changes(
    comparison: Comparison, before: Mapping[str, Setup], after: Mapping[str, Setup]
) -> dict[str, TaskChange]:
    """Return the tasks that the file changes, and then those whose wiring or whose instances change with it."""
    verbs = {each.name: each.verb for each in comparison.differences if each.subject == "task"}
    for name in sorted((before.keys() | after.keys()) - verbs.keys()):
        if name not in before or name not in after:
            verbs[name] = "added" if name in after else "removed"
        elif not before[name].is_wired_like(after[name]):
            verbs[name] = "rewired"
    return {name: TaskChange(verb, before.get(name), after.get(name)) for name, verb in verbs.items()}


def _setups(reports: Iterable[Report]) -> dict[str, Setup]:
    return {
        each.name: Setup(each.state, each.components, each.links, narrate.brief(each))
        for each in reports
        if not (each.instances or (each.why and each.why.kind is Kind.NO_INSTANCES))
    }


def _offers(old: Ecology, new: Ecology, comparison: Comparison, adverts: list[Advert]) -> dict[str, Offer | None]:
    """A bridge that stays is taken to find the devices that it has now."""
    removed = set(comparison.names("component", "removed"))
    restarted = set(comparison.names("component", "added", "restarted"))
    offers: dict[str, Offer | None] = dict.fromkeys([*removed, *(a.name for a in adverts if a.is_among(removed))])
    for name, each in new.components.items():
        is_offered = (each.use or each.needs_proxy) and not each.each
        if is_offered and (name in restarted or each.links != old.components[name].links):
            offers[name] = Offer(each.functionality, each.links)

    ontology = BUILTIN.extended(new.types)
    ports = [port for each in adverts if each.name not in offers for port in each.functionality.outputs]
    ports += [port for each in new.adverts() for port in each.functionality.outputs]

    def of_type(type: str) -> list[Port]:
        return [port for port in ports if ontology.is_a(port.type, type)]

    for name, each in ((name, each) for name, each in new.components.items() if each.each):
        instances = [each.instance(value) for value in family.values(each.each, each.functionality, of_type)]
        found = {one.name: Offer(one.functionality.bind({SELF: one.name}), one.links) for one in instances}
        running = {advert.name for advert in adverts if advert.is_among({name})}
        offers |= dict.fromkeys(running - found.keys())
        offers |= {own: offer for own, offer in found.items() if name in restarted or own not in running}
    return offers
