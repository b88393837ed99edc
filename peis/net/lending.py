"""Large frames between two peis processes of one machine: the sender lends its memory, and nothing is copied."""

import mmap
import os
import struct
import sys

from peis import blocks

MOST = 8  # loans on one connection; beyond them, frames are copied through the socket

_LOAN = struct.Struct(">BQ?")  # slot, size, and whether a descriptor comes to fill the slot
_RETURN = struct.Struct(">BB?")  # slot, number of loans, and whether it may be written to again


class Lender:
    def __init__(self) -> None:
        self.descriptors: list[int] = []  # to go with the next bytes
        self._lent: list[blocks.Block] = []  # which keeps them from being reused
        self._slots: dict[int, int] = {}  # where the borrower has each block mapped

    def lend(self, frame: bytes | memoryview) -> bytes | None:
        """Return what to send in place of a frame, if it can be lent."""
        block = blocks.whole(frame)
        if block is None or block.descriptor < 0 or len(self._lent) >= MOST:
            return None
        self._lent.append(block)
        slot = self._slots.get(block.id)
        if is_new := slot is None:
            idle = self._slots.keys() - {each.id for each in self._lent}
            # The borrower keeps a retired block mapped until its slot is taken, so that goes first.
            spare = min(idle - blocks.pooled() or (idle if len(self._slots) == MOST else ()), default=None)
            slot = self._slots[block.id] = len(self._slots) if spare is None else self._slots.pop(spare)
            self.descriptors.append(block.descriptor)
        return _LOAN.pack(slot, len(frame), is_new)

    def take_back(self, returns: bytes | memoryview) -> None:
        for slot, count, is_free in _RETURN.iter_unpack(returns):
            for block in [block for block in self._lent if self._slots[block.id] == slot][:count]:
                self._lent.remove(block)
                if not is_free:
                    blocks.retire(block)

    def close(self) -> None:
        while self._lent:
            blocks.retire(self._lent.pop())


class Borrower:
    def __init__(self) -> None:
        self.descriptors: list[int] = []  # that came with the bytes so far
        self.loans: dict[int, tuple[int, int]] = {}  # by slot: how many, and our count of forks at the first
        self._maps: dict[int, mmap.mmap] = {}  # kept after their return, since mapping costs page faults too

    def borrow(self, loan: bytes | memoryview) -> memoryview:
        slot, size, is_new = _LOAN.unpack(loan)
        if is_new:
            descriptor = self.descriptors.pop(0)
            try:
                self._maps[slot] = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
            finally:
                os.close(descriptor)
        view = memoryview(self._maps[slot])[:size]
        count, forks = self.loans.get(slot) or (0, blocks.forks)
        self.loans[slot] = min(count + 1, MOST), forks
        return view

    def returns(self) -> bytes:
        """Give back what no view and no array refers to any more."""
        returns = b""
        for slot in list(self.loans):
            mapped = self._maps[slot]
            if sys.getrefcount(mapped) <= blocks.UNUSED:
                count, forks = self.loans.pop(slot)
                returns += _RETURN.pack(slot, count, forks == blocks.forks)
        return returns

    def close(self) -> None:
        self._maps.clear()
        while self.descriptors:
            os.close(self.descriptors.pop())
