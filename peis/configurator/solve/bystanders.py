"""The links that no search decides: to what runs anyway, and to what would if it were not down."""

from collections.abc import Mapping

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need, Option, Source
from peis.configurator.model.situation import Situation
from peis.ontology.frames import FRAME, by_link
from peis.ontology.functionality import Port
from peis.reasons import Kind
from peis.runtime.system import Assignment

_DOWN = (Kind.LOST, Kind.OUT_OF_REACH, Kind.FAILED, Kind.RESTING, Kind.HELD_BACK, Kind.NOT_JOINED, Kind.STOPPED)


class Bystanders:
    def __init__(self, catalogue: Catalogue, situation: Situation, running: Mapping[Option, Assignment]) -> None:
        self._catalogue, self._situation, self._running = catalogue, situation, running

    def added(self, option: Option, present: Mapping[str, str]) -> Assignment:
        """Return a running option's assignment with these links too. `present` are those that it has now."""
        assignment, pinned = self._running[option], self._catalogue.offers[option.name].pinned
        for port in option.functionality.inputs:
            if port.command:
                continue
            if port.linked(pinned):
                assignment = self._for_pinned(option, port, port.linked(pinned), assignment)
            elif port.many:
                assignment = assignment.with_links(self._for_many(option, port, assignment))
            elif port.optional:
                assignment = assignment.with_links(self._for_optional(option, port, assignment.links | pinned, present))
        return assignment

    def _for_pinned(self, option: Option, port: Port, addresses: list[str], assignment: Assignment) -> Assignment:
        """A link by hand says nothing of transforms."""
        frame = tuple(item for item in port.properties.items() if item[0] == FRAME)
        need = self._need(option, port)._replace(properties=frame, pinned=tuple(addresses))
        for source in self._catalogue.sources(need):
            if source.option.route and (link := port.link_key(source.address)) not in by_link(assignment.links):
                assignment = assignment.with_links(self._transforms(source, link, option) or {})
        return assignment

    def _for_optional(
        self, option: Option, port: Port, links: Mapping[str, str], present: Mapping[str, str]
    ) -> dict[str, str]:
        need, situation = self._need(option, port), self._situation
        rivals = [each for each in option.functionality.inputs if Need.of(each, option.name).rivalry == need.rivalry]
        taken = {address for each in rivals if each is not port for address in each.linked(links)}

        def merit(source: Source) -> tuple[bool, bool, float, str]:
            is_new = source.address != present.get(port.key)
            return is_new, bool(source.option.route), situation.cost(source.option), source.address

        fitting = [
            s for s in self._catalogue.sources(need) if not (s.address in taken or situation.silence(s.address, need))
        ]
        return next(filter(None, (self._links(source, port, option) for source in sorted(fitting, key=merit))), {})

    def _for_many(self, option: Option, port: Port, assignment: Assignment) -> dict[str, str]:
        """A source that is down stays linked, so that it can be told to be missing, and counts again at once."""
        linked = port.linked(assignment.links)
        others = [
            source for source in self._catalogue.sources(self._need(option, port)) if source.address not in linked
        ]
        more: dict[str, dict[str, str]] = {}  # by address
        if port.optional and (port.wanted_with or not assignment.tasks):  # else its task has gathered them
            for source in others:
                if links := self._links(source, port, option):
                    more.setdefault(source.address, links)
        for source in () if port.at_most else others:
            is_whole = not source.option.route or source.option.route.is_whole
            if is_whole and any(map(self._is_down, self._behind(source))):
                more.setdefault(source.address, {port.link_key(source.address): source.address})
        room = port.at_most - len(linked) if port.at_most else None
        return {link: address for links in list(more.values())[:room] for link, address in links.items()}

    def _need(self, option: Option, port: Port) -> Need:
        functionality = option.functionality
        is_direct = functionality.is_program or functionality.is_stand_in
        return Need.of(port)._replace(is_direct=True) if is_direct else Need.of(port)

    def _behind(self, source: Source) -> list[Option]:
        """Return the options that may have a source's output."""
        option = source.option
        return [each.option for each in self._catalogue.sources(option.needs[""])] if option.route else [option]

    def _links(self, source: Source, port: Port, consumer: Option) -> dict[str, str]:
        """Return the links for one source, or none unless all that they lead to runs anyway."""
        link = port.link_key(source.address)
        if not any(self._may_feed(each, consumer) for each in self._behind(source)):
            return {}
        transforms = self._transforms(source, link, consumer)
        return {} if transforms is None else {link: source.address} | transforms

    def _transforms(self, source: Source, link: str, consumer: Option) -> dict[str, str] | None:
        links, situation = {}, self._situation
        for edge in source.option.route.edges if source.option.route else ():
            need = source.option.needs[edge.link_key("")]
            usable = [
                (bool(situation.silence(each.address, need)), situation.cost(each.option), each.address)
                for each in self._catalogue.sources(need)
                if self._may_feed(each.option, consumer)
            ]
            if not usable:
                return None
            links[edge.link_key(link)] = min(usable)[2]
        return links

    def _may_feed(self, provider: Option, consumer: Option) -> bool:
        """A resource's user gets nothing of another task."""
        running, is_unasked = self._running, provider in self._catalogue.unasked
        if provider is consumer or not (is_unasked or provider in running) or provider in self._situation.barred:
            return False
        if not consumer.functionality.uses or self._catalogue.offers[provider.name].runs_unasked:
            return True
        return not set(running[provider].tasks).isdisjoint(running[consumer].tasks)

    def _is_down(self, option: Option) -> bool:
        reason = self._situation.barred.get(option)
        return bool(reason and reason.kind in _DOWN and self._catalogue.offers[option.name].runs_unasked)
