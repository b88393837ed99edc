"""Counts the values of state that a reader of every change has had to skip."""

from peis.space.wire import DELETED, STATE, Record

_REMEMBERED = 200_000  # addresses


class Skips:
    def __init__(self) -> None:
        self._puts: dict[str, tuple[int, int]] = {}  # the incarnation, and the count of its last state

    def before(self, record: Record) -> int:
        """Take the reader's next update, and return how many values at its address it has not seen."""
        if record.kind == DELETED:
            self._puts.pop(record.address, None)
        if record.kind != STATE:
            return 0
        if len(self._puts) >= _REMEMBERED:
            self._puts.clear()
        incarnation, count = self._puts.get(record.address, (None, 0))
        self._puts[record.address] = record.incarnation, record.count
        return max(0, record.count - count - 1) if incarnation == record.incarnation else 0
