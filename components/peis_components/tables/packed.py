"""A list that is kept compressed, so that a column of a long log takes less memory than its text did."""

import heapq
import itertools
import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")

_BLOCK = 512  # items that are compressed together
_RUN = 32 * _BLOCK  # items that are sorted together


def batches(items: Iterable[T], size: int = _BLOCK) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(itertools.islice(rest, size)):
        yield batch


class Packed(Sequence[T]):
    """Reading it in order, either way, is quick. Reading it here and there is not."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._blocks: list[bytes] = []
        self._tail: list[T] = []
        self._open: dict[int, list[T]] = {}  # the two blocks that were last indexed, as a pair of rows may span them
        self.extend(items)

    def extend(self, items: Iterable[T]) -> None:
        for batch in batches(items):
            self._tail += batch
            while len(self._tail) >= _BLOCK:
                self._blocks.append(zlib.compress(pickle.dumps(self._tail[:_BLOCK]), 1))
                del self._tail[:_BLOCK]

    def __len__(self) -> int:
        return len(self._blocks) * _BLOCK + len(self._tail)

    def __iter__(self) -> Iterator[T]:
        return itertools.chain.from_iterable(map(self._block, range(len(self._blocks) + 1)))

    def __reversed__(self) -> Iterator[T]:
        return (item for number in range(len(self._blocks), -1, -1) for item in reversed(self._block(number)))

    def __getitem__(self, index: Any) -> Any:
        number, within = divmod(range(len(self))[index], _BLOCK)
        if number == len(self._blocks):
            return self._tail[within]
        if number not in self._open:
            self._open = dict(list(self._open.items())[-1:]) | {number: self._block(number)}
        return self._open[number][within]

    def _block(self, number: int) -> list[T]:
        if number == len(self._blocks):
            return self._tail
        return cast("list[T]", pickle.loads(zlib.decompress(self._blocks[number])))


class Sorted(Generic[T]):
    """Sorts a run of items at a time, and merges the runs whenever it is read."""

    def __init__(self, items: Iterable[T]) -> None:
        self._runs: list[Packed[Any]] = []
        for run in batches(cast("Iterable[Any]", items), _RUN):
            run.sort()
            if self._runs and self._runs[-1][-1] <= run[0]:
                self._runs[-1].extend(run)
            else:
                self._runs.append(Packed(run))

    def __iter__(self) -> Iterator[T]:
        return iter(heapq.merge(*self._runs))

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    @property
    def last(self) -> T:
        return cast("T", max(run[-1] for run in self._runs))
