"""The links that no search decides: to what runs anyway, and to what would if it were not down."""

from collections.abc import Mapping

from peis.configurator.model.catalogue import Catalogue, Need, Option
from peis.configurator.model.situation import Situation
from peis.ontology.functionality import Port
from peis.reasons import Kind
from peis.runtime.system import Assignment

_DOWN = (Kind.LOST, Kind.OUT_OF_REACH, Kind.FAILED, Kind.HELD_BACK, Kind.NOT_JOINED, Kind.STOPPED)


class Bystanders:
    def __init__(self, catalogue: Catalogue, situation: Situation, running: Mapping[Option, Assignment]) -> None:
        self._catalogue, self._situation, self._running = catalogue, situation, running

    def added(self, option: Option, present: Mapping[str, str]) -> Assignment:
        """Return a running option's assignment with these links too. `present` are those that it has now."""
        assignment, pinned = self._running[option], self._catalogue.offers[option.name].pinned
        for port in option.functionality.inputs:
            if port.command or port.linked(pinned):
                continue
            if port.many:
                assignment = assignment.with_links(self._for_many(option, port, assignment))
            elif port.optional:
                assignment = assignment.with_links(self._for_optional(option, port, assignment.links | pinned, present))
        return assignment

    def _for_optional(
        self, option: Option, port: Port, links: Mapping[str, str], present: Mapping[str, str]
    ) -> dict[str, str]:
        need, situation = Need.of(port), self._situation
        rivals = [each for each in option.functionality.inputs if Need.of(each, option.name).rivalry == need.rivalry]
        taken = {address for each in rivals if each is not port for address in each.linked(links)}
        fitting = [
            (source.address != present.get(port.key), situation.cost(source.option), source.address)
            for source in self._catalogue.sources(need)
            if self._may_feed(source.option, option) and not situation.silence(source.address, need)
            if source.address not in taken
        ]
        return {port.key: min(fitting)[2]} if fitting else {}

    def _for_many(self, option: Option, port: Port, assignment: Assignment) -> dict[str, str]:
        """A source that is down stays linked, so that it can be told to be missing, and counts again at once."""
        linked = port.linked(assignment.links)
        others = [source for source in self._catalogue.sources(Need.of(port)) if source.address not in linked]
        more = []
        if port.optional and not assignment.tasks:  # in a task, it has gathered them
            more += [source.address for source in others if self._may_feed(source.option, option)]
        if not port.at_most:
            more += [source.address for source in others if self._is_down(source.option)]
        room = port.at_most - len(linked) if port.at_most else None
        return {port.link_key(address): address for address in more[:room]}

    def _may_feed(self, provider: Option, consumer: Option) -> bool:
        """A resource's user gets nothing of another task."""
        running = self._running
        if provider is consumer or provider not in running or provider in self._situation.barred:
            return False
        is_foreign = set(running[provider].tasks).isdisjoint(running[consumer].tasks)
        return not (consumer.functionality.uses and is_foreign) or self._catalogue.offers[provider.name].runs_unasked

    def _is_down(self, option: Option) -> bool:
        reason = self._situation.barred.get(option)
        return bool(reason and reason.kind in _DOWN and self._catalogue.offers[option.name].runs_unasked)
