"""The latest values at some addresses, kept up to date."""

import asyncio
import functools
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar

import msgspec

from peis.runtime.member.node import Node
from peis.runtime.member.subscription import Bell, Subscription, Tuple
from peis.space.address import Trie, check_pattern

T = TypeVar("T")
R = TypeVar("R")

_log = logging.getLogger("peis")


class View(Mapping[str, T]):
    """A read-only dict from each address that matches some patterns to its latest value.

    Get one from `me.view`, and enter it with `async with`. `async for _ in view` then runs its body once at the start
    and again whenever anything has changed, also while the body ran. A view never holds a writer up.
    """

    def __init__(
        self, subscribe: Callable[[str], Subscription], patterns: Iterable[str], type: Any, events: bool
    ) -> None:
        self._subscribe, self._type, self._events = subscribe, type, events
        self._patterns = set(patterns)
        self._subscriptions: dict[str, Subscription] = {}
        self._unread: dict[str, None] = {}  # by pattern
        self._values: dict[str, T] = {}
        self._tuples: dict[str, Tuple] = {}
        self._version = 0
        self._untaken: dict[str, None] | None = None  # the addresses that have changed, once anyone asks
        self._bell = Bell()
        self._changed: Callable[[], None] = lambda: None
        self._reading: asyncio.Handle | None = None

    async def __aenter__(self) -> Self:
        try:
            await self.open().synced()
        except BaseException:
            self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __getitem__(self, address: str) -> T:
        self._read()
        return self._values[address]

    def __iter__(self) -> Iterator[str]:
        self._read()
        return iter(list(self._values))

    def __len__(self) -> int:
        self._read()
        return len(self._values)

    def __repr__(self) -> str:
        return f"<view {dict(self)}>"

    @property
    def latest(self) -> Mapping[str, Tuple]:
        """The whole tuples by address, for their owners and ages."""
        self._read()
        return self._tuples

    @property
    def version(self) -> int:
        """A number that grows with each change."""
        self._read()
        return self._version

    def by_owner(self) -> dict[str, T]:
        """Return the values by their owners' names, for a pattern such as `*/temperature`."""
        self._read()
        return {address.partition("/")[0]: value for address, value in self._values.items()}

    async def __aiter__(self) -> AsyncIterator[Self]:
        while True:
            seen = self.version
            yield self
            while self.version == seen:
                await self._bell.wait()

    async def until(self, condition: Callable[[], R | None]) -> R:
        """Test a condition now and after each change, and return its result once that is true."""
        while not (result := condition()):
            await self._bell.wait()
        return result

    # For the runtime, which cannot always wait

    def fill(self, updates: Iterable[Tuple]) -> Self:
        """Hold these, as a view of a past moment does."""
        for update in updates:
            self._note(update)
        return self

    def open(self, changed: Callable[[], None] = lambda: None) -> Self:
        """Start without waiting for current state. `changed` is called as updates arrive, and must not write."""
        self._changed = changed
        self.follow(self._patterns)
        return self

    def follow(self, patterns: Iterable[str]) -> None:
        """Follow these patterns in place of the earlier ones."""
        self._patterns = set(patterns)
        for pattern in sorted(self._patterns - self._subscriptions.keys()):
            check_pattern(pattern)
            arrived = functools.partial(self._arrived, pattern)
            self._subscriptions[pattern] = self._subscribe(pattern).open(arrived)
            self._unread[pattern] = None
        if dropped := self._subscriptions.keys() - self._patterns:
            self._drop(dropped)

    def ignore(self, owner: str) -> None:
        """From now on, leave an owner's updates to the present patterns undecoded. Its values stay as they are."""
        self._read()
        for subscription in self._subscriptions.values():
            subscription.ignored = f"{owner}/"

    def take_changed(self) -> Iterable[str]:
        """Return the addresses that have changed or gone since the last call, the latest last. At first, return all."""
        self._read()
        changed, self._untaken = self._untaken, {}
        return list(self._values) if changed is None else changed

    @property
    def is_synced(self) -> bool:
        return all(each.is_synced for each in self._subscriptions.values())

    async def synced(self) -> None:
        for subscription in list(self._subscriptions.values()):
            await subscription.synced()

    def close(self) -> None:
        """Stop following. The last values stay."""
        self._read()
        while self._subscriptions:
            self._subscriptions.popitem()[1].close()

    def _drop(self, patterns: Iterable[str]) -> None:
        for pattern in patterns:
            self._subscriptions.pop(pattern).close()
            self._unread.pop(pattern, None)
        kept: Trie[str] = Trie()
        for pattern in self._patterns:
            kept.add(pattern, pattern)
        for address in [each for each in self._values if not kept.covering(each)]:
            self._forget(address)
        self._version += 1

    def _arrived(self, pattern: str) -> None:
        self._unread[pattern] = None
        if self._reading is None:  # or events would pile up in a view that nobody looks at
            self._reading = asyncio.get_running_loop().call_soon(self._read_arrivals)
        self._bell.ring()
        self._changed()

    def _read_arrivals(self) -> None:
        self._reading = None
        self._read()

    def _read(self) -> None:
        while self._unread:
            subscription = self._subscriptions[self._unread.popitem()[0]]
            for update in iter(subscription.take, None):
                if update.is_state or update.deleted or (update.is_event and self._events):
                    self._note(update)

    def _forget(self, address: str) -> None:
        self._values.pop(address, None)
        self._tuples.pop(address, None)
        if self._untaken is not None:
            self._untaken.pop(address, None)
            self._untaken[address] = None

    def _note(self, update: Tuple) -> None:
        address = update.address
        self._version += 1
        self._forget(address)
        if update.deleted:
            return
        try:
            self._values[address] = update.value if self._type is Any else msgspec.convert(update.value, self._type)
        except (msgspec.ValidationError, RecursionError) as error:
            _log.warning("ignoring %s: %s", address, error)
        else:
            self._tuples[address] = update


def process_view(node: Node, reader: str, pattern: str, type: Any) -> View[Any]:
    """Make a view that belongs to a whole process, and so needs no member."""
    return View(lambda each: Subscription(node, reader, each, True, set()), [pattern], type, events=False)
