"""Poses the booking of devices in the terms that every strategy knows.

The right to command one address is an option of its own, a seat, which needs the device and uses the address as its
resource. So two commanders in one search can no more share a device than two drivers can share a robot.

Two inputs of one component that must not share a source, and that no count keeps apart, get seats in the same way.
"""

import functools
from collections.abc import Callable, Iterable

from peis.configurator.model.options import Need, Option, Source
from peis.configurator.solve.problem import Providers
from peis.ontology.functionality import Functionality


class Seats:
    def __init__(self) -> None:
        self._seats: dict[tuple[str, tuple[str, ...], Source], Option] = {}
        self._devices: dict[Need, Option] = {}

    def of(self, need: Need, source: Source) -> Option:
        if (key := (need.commander, need.family, source)) not in self._seats:
            device = Need("", (), pinned=(source.option.label, str(source.option.route or "")))
            self._devices[device] = source.option
            # Nobody else may command a device, but only an input's rivals may not read its source.
            among = "" if need.commander else f" for {need.family[0]} as {need.rivalry}"
            resource = f"@{source.address}{among}"
            name = " ".join((need.commander, *need.family, "at", source.address))
            self._seats[key] = Option(name, Functionality(cost=0, uses=(resource,)), {}, {"": device})
        return self._seats[key]

    def offered(self, providers: Providers, sources: Callable[[Need], Iterable[Source]]) -> Providers:
        """Return providers that meet each command, and each such input, with seats."""

        @functools.cache
        def seated(need: Need) -> list[Option]:
            if need in self._devices:
                return [self._devices[need]]
            options = providers(need)
            if not need.has_seats:
                return options
            usable = set(options)
            return [self.of(need, source) for source in sources(need) if source.option in usable]

        return seated
