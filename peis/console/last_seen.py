"""What was last seen of components that have since stopped or been lost, so that it can stay on a page."""

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from peis.console.access.desk import Desk
from peis.ontology.functionality import Port
from peis.runtime.member.subscription import Tuple

_GONE_FOR = 3600.0  # seconds for which we keep the values of a component that nothing lists any longer


class Seen(NamedTuple):
    update: Tuple
    port: Port | None  # with the values that its variables had then
    at: float  # when it was last there


@dataclass
class _Memory:
    outputs: dict[str, Port] = field(default_factory=dict)
    values: dict[str, Seen] = field(default_factory=dict)


# One for each token, so that it outlasts a change of page and shows nobody what another has read.
_MEMORIES: WeakKeyDictionary[Desk, _Memory] = WeakKeyDictionary()


class LastSeen:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._memory = _MEMORIES.setdefault(desk, _Memory())

    def survey(self) -> tuple[dict[str, str], dict[str, Port]]:
        """Return each component's state, and the outputs, with those of lost components."""
        overview, memory, now = self._desk.overview, self._memory, self._desk.me.node.now()
        states, advertised, outputs = (
            {row.name: row.state for row in overview.components()},
            overview.adverts(),
            overview.outputs(),
        )

        def is_kept(address: str, seen: Seen) -> bool:
            owner = address.partition("/")[0]
            is_withdrawn = address in memory.outputs and owner in advertised and address not in outputs
            is_known = owner in states or now - seen.at < _GONE_FOR
            return is_known and not is_withdrawn and self._desk.me.may_read(address)

        memory.values = {address: seen for address, seen in memory.values.items() if is_kept(address, seen)}
        owners = (states.keys() | {address.partition("/")[0] for address in memory.values}) - advertised.keys()
        lost = {address: port for address, port in memory.outputs.items() if address.partition("/")[0] in owners}
        memory.outputs = lost | outputs
        return states, memory.outputs

    def look(self, address: str, port: Port | None = None) -> Seen | None:
        """Return the value that an address has now, or else the last that it was seen to have."""
        if update := self._desk.overview.feed(address).latest.get(address):
            self._memory.values[address] = Seen(update, port, self._desk.me.node.now())
        return self._memory.values.get(address)
