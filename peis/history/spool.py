"""Lets go of a database before its rows are used.

While anything reads the history or the journal, the write-ahead log beside it only grows. A replay may take a week
over its rows, and a pager may be left open for ever.
"""

import itertools
import pickle
import tempfile
import zlib
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from typing import IO, TypeVar

from peis.errors import Error

T = TypeVar("T")

_BATCH = 2000
_IN_MEMORY = 32 << 20  # compressed bytes, beyond which they go to a file that has no name


def spooled(rows: Iterable[T]) -> Generator[T, None, None]:
    """Take all the rows now, and return them for later."""
    remaining, sizes = iter(rows), []
    with ExitStack() as stack:
        spool = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY))
        try:
            while batch := list(itertools.islice(remaining, _BATCH)):
                sizes.append(spool.write(zlib.compress(pickle.dumps(batch), 1)))
            spool.seek(0)
        except OSError as error:
            raise Error(f"cannot write a temporary file: {error.strerror}. Ask for a shorter span.") from None
        stack.pop_all()
    return _read(spool, sizes)


def _read(spool: IO[bytes], sizes: list[int]) -> Generator[T, None, None]:
    with spool:
        for size in sizes:
            yield from pickle.loads(zlib.decompress(spool.read(size)))
