"""The latest values under some patterns, for a component that reads by convention and not through links."""

import asyncio
from collections.abc import Iterable
from contextlib import AsyncExitStack
from typing import Any, Self

import peis


class Following:
    def __init__(self, me: peis.Member, patterns: Iterable[str]) -> None:
        self.values: dict[str, Any] = {}
        self.changed = asyncio.Event()
        self._me, self._patterns = me, set(patterns)
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        try:
            for pattern in self._patterns:
                updates = await self._stack.enter_async_context(self._me.subscribe(pattern, lossy=True))
                for t in iter(updates.take, None):
                    self._note(t)
                self._stack.callback(asyncio.create_task(self._follow(updates)).cancel)
        except BaseException:
            await self._stack.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def _follow(self, updates: peis.Subscription) -> None:
        async for t in updates:
            self._note(t)

    def _note(self, t: peis.Tuple) -> None:
        if t.is_state:
            self.values[t.address] = t.value
        elif t.deleted:
            self.values.pop(t.address, None)
        self.changed.set()

    async def until(self, tests: dict[str, Any], holds: bool = True) -> None:
        while (peis.unmet(tests, self.values) is None) != holds:
            self.changed.clear()
            await self.changed.wait()
