"""The latest values at a changing set of addresses, and the conditions on them."""

from collections.abc import Callable, Mapping
from typing import Any

from peis.ontology import conditions
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Subscription, Tuple


class Watch:
    def __init__(self, me: Member, changed: Callable[[], None]) -> None:
        self._me = me
        self._changed = changed
        self._watched: dict[str, tuple[Subscription, Tuple | None]] = {}

    async def follow(self, addresses: set[str]) -> None:
        for address in self._watched.keys() - addresses:
            self._watched.pop(address)[0].close()
        new = {a: self._me.subscribe(a, lossy=True).open(self._changed) for a in addresses - self._watched.keys()}
        self._watched |= {address: (subscription, None) for address, subscription in new.items()}
        for subscription in new.values():
            await subscription.synced()  # or a condition would seem false for a moment

    def close(self) -> None:
        while self._watched:
            self._watched.popitem()[1][0].close()

    def latest(self, address: str) -> Tuple | None:
        if address not in self._watched:
            return None
        subscription, latest = self._watched[address]
        for update in iter(subscription.take, None):
            latest = None if update.deleted else update
        self._watched[address] = subscription, latest
        return latest

    def refutes(self, tests: Mapping[str, Any]) -> bool:
        """Tell whether any of these conditions is known not to hold."""
        found = {address: t.value for address in tests if (t := self.latest(address)) and t.is_state}
        return self.failure({a: tests[a] for a in found if conditions.is_comparable(tests[a], found[a])}) is not None

    def failure(self, tests: Mapping[str, Any]) -> str | None:
        """Say why the first of these conditions that does not hold doesn't."""
        for address, test in tests.items():
            latest = self.latest(address)
            value = latest.value if latest and latest.is_state else conditions.ABSENT
            if failure := conditions.failure(address, test, value):
                return failure
        return None
