"""Poses the booking of devices in the terms that every strategy knows.

The right to command one address is an option of its own, a seat, which needs the device and uses the address as its
resource. So two commanders in one search can no more share a device than two drivers can share a robot.
"""

from collections.abc import Callable, Iterable

from peis.configurator.model.options import Need, Option, Source
from peis.configurator.solve.problem import Providers
from peis.ontology.functionality import Functionality


class Seats:
    def __init__(self) -> None:
        self._seats: dict[tuple[str, Source], Option] = {}
        self._devices: dict[Need, Option] = {}

    def of(self, commander: str, source: Source) -> Option:
        if (commander, source) not in self._seats:
            device = Need("", (), pinned=(source.option.label,))
            self._devices[device] = source.option
            booking = Functionality(cost=0, uses=(f"@{source.address}",))
            self._seats[commander, source] = Option(f"{commander} at {source.address}", booking, {}, {"": device})
        return self._seats[commander, source]

    def offered(self, providers: Providers, sources: Callable[[Need], Iterable[Source]]) -> Providers:
        """Return providers that meet each command with seats."""

        def seated(need: Need) -> list[Option]:
            if need in self._devices:
                return [self._devices[need]]
            options = providers(need)
            if not need.commander:
                return options
            usable = set(options)
            return [self.of(need.commander, source) for source in sources(need) if source.option in usable]

        return seated
