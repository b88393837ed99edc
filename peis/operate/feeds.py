"""Views that last only while someone keeps looking at them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar, overload

from peis.runtime.member.member import Member
from peis.runtime.member.view import View

T = TypeVar("T")

_LINGER = 3.0


class Feeds:
    def __init__(self, me: Member) -> None:
        self.me = me
        self._views: dict[tuple[str, Any], tuple[View[Any], float]] = {}  # each with when it was last looked at

    async def __aenter__(self) -> Self:
        self._sweeper = asyncio.create_task(self._sweep())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._sweeper.cancel()
        self.forget()
        await asyncio.wait([self._sweeper])

    def forget(self) -> None:
        """Close every view, so that the next look starts afresh."""
        while self._views:
            view, _looked_at = self._views.popitem()[1]
            view.close()

    @overload
    def feed(self, pattern: str) -> View[Any]: ...

    @overload
    def feed(self, pattern: str, type: type[T]) -> View[T]: ...

    def feed(self, pattern: str, type: Any = Any) -> View[Any]:
        """Return the latest state or event at each address that matches a pattern."""
        known = self._views.get((pattern, type))
        view = known[0] if known else self.me.view(pattern, type=type, events=True).open()
        self._views[pattern, type] = view, self.me.node.now()
        return view

    async def settled(self, look: Callable[[], T], patience: float = 5.0) -> T:
        """Look, and if that opened any view, wait for its state and look again."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while True:
                    began, seen = self.me.node.now(), look()
                    fresh = [view for view, at in self._views.values() if at >= began and not view.is_synced]
                    if not fresh:
                        return seen
                    for view in fresh:
                        await view.synced()
        return look()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_LINGER / 3)
            for key, (view, looked_at) in list(self._views.items()):
                if self.me.node.now() > looked_at + _LINGER:
                    del self._views[key]
                    view.close()
