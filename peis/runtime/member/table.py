"""The state that matches a pattern, kept up to date as typed values."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from peis.runtime.member.member import Member

T = TypeVar("T")

_log = logging.getLogger("peis")


class Table(Generic[T]):
    def __init__(self, me: Member, pattern: str, type: type[T], changed: Callable[[], None]) -> None:
        self.rows: dict[tuple[str, str], T] = {}  # by owner and last level
        self._type = type
        self._updates = me.subscribe(pattern, lossy=True).open(changed)

    async def synced(self) -> None:
        await self._updates.synced()

    def refresh(self) -> bool:
        """Apply what has arrived, and tell whether anything had."""
        changed = False
        for update in iter(self._updates.take, None):
            changed = True
            row = update.owner, update.address.rpartition("/")[2]
            self.rows.pop(row, None)
            if update.is_state:
                try:
                    self.rows[row] = msgspec.convert(update.value, self._type)
                except msgspec.ValidationError as error:
                    _log.warning("ignoring %s: %s", update.address, error)
        return changed

    def by_owner(self) -> dict[str, T]:
        return {owner: value for (owner, _), value in self.rows.items()}

    def close(self) -> None:
        self._updates.close()


async def read_table(me: Member, pattern: str, type: type[T]) -> Table[T]:
    """Read once."""
    table = Table(me, pattern, type, lambda: None)
    try:
        await table.synced()
        table.refresh()
    finally:
        table.close()
    return table
