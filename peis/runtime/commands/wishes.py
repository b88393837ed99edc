"""Every commander's wishes, heard once for all the devices of a process."""

from collections.abc import Callable

import msgspec

from peis.runtime.member.node import Node
from peis.runtime.member.subscription import Subscription
from peis.runtime.system import PROXY, WISH, Wish


class Wishes:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._by_address: dict[str, dict[str, Wish]] = {}
        self._listeners: dict[str, Callable[[], None]] = {}
        self._is_reading = False
        self.subscription = Subscription(node, "devices", f"*/{WISH}/**", True, set()).open(self._arrived)
        self._arrived()

    def listen(self, device: str, changed: Callable[[], None]) -> None:
        self._listeners[device] = changed

    def forget(self, device: str, changed: Callable[[], None]) -> None:
        if self._listeners.get(device) == changed:
            del self._listeners[device]

    def about(self, address: str) -> dict[str, Wish]:
        """Return the wishes for an output, by their commanders' names."""
        return self._by_address.get(address, {})

    def _arrived(self) -> None:
        if not self._is_reading:
            self._is_reading = True
            self._node.loop.call_soon(self.read)

    def read(self) -> None:
        self._is_reading = False
        devices: dict[str, None] = {}
        for update in iter(self.subscription.take, None):
            address, commander = update.key.partition("/")[2], update.owner.removesuffix(PROXY)
            wishes = self._by_address.setdefault(address, {})
            try:
                wishes[commander] = msgspec.convert(update.value, Wish)
            except msgspec.ValidationError:  # as a deletion is
                wishes.pop(commander, None)
            if not wishes:
                del self._by_address[address]
            devices[address.partition("/")[0]] = None
        for changed in filter(None, map(self._listeners.get, devices)):
            changed()
