"""Keeps an affordance table on disk, in a space that does not grow with the number of strokes."""

from typing import Any

import msgspec
from msgspec import Struct

import peis
from peis_components.affordances.episodes import Episode
from peis_components.affordances.store import EpisodeStore
from peis_components.affordances.tools.table import AffordanceTable

FORMAT = 1
RECENT = 1000  # episodes that are kept, before the table is saved in their place
_SAVED = "@table"


class _Saved(Struct):
    format: int = FORMAT
    table: AffordanceTable = msgspec.field(default_factory=AffordanceTable)
    includes: list[tuple[str, int]] = []  # the stream and number of the last episodes that it has learned from


class TableMemory:
    """It holds the table as it once was, and the episodes since then. Make one change at a time."""

    def __init__(self, me: peis.Member) -> None:
        self._me = me
        self._store = EpisodeStore(me)
        self._included: dict[tuple[str, int], None] = {}

    async def recall(self) -> tuple[AffordanceTable, list[Episode]]:
        """Return the saved table, and the episodes that it has yet to learn from."""
        value: dict[str, Any] = next((t.value for t in await self._me.find(f"{self._me.name}/{_SAVED}")), {})
        if value.get("format", FORMAT) > FORMAT:
            raise peis.Error(f"its table has format {value['format']}. Upgrade peis.")
        saved = msgspec.convert(value, _Saved)
        self._included = dict.fromkeys(saved.includes)
        # A crash may have come between saving the table and discarding its episodes.
        return saved.table, [each for each in await self._store.episodes() if _key(each) not in self._included]

    async def add(self, episode: Episode, table: AffordanceTable) -> bool:
        """Save an episode, or return False if it is a repeat. The table must have learned from all before it."""
        if _key(episode) in self._included or not await self._store.unknown([episode]):
            return False
        if len(await self._store.episodes()) >= RECENT:
            await self.replace(table)
        await self._store.add([episode])
        return True

    async def replace(self, table: AffordanceTable) -> None:
        """Save this table in place of all that is kept."""
        includes = list(self._included | dict.fromkeys(map(_key, await self._store.episodes())))[-2 * RECENT :]
        await self._me.save(_SAVED, msgspec.to_builtins(_Saved(FORMAT, table, includes)))
        self._included = dict.fromkeys(includes)
        await self._store.forget()


def _key(episode: Episode) -> tuple[str, int]:
    return episode.stream, episode.number
