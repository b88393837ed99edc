"""Large buffers that are reused, and that another process of this machine can map.

A fresh mebibyte is 256 page faults, which cost more than sending it.
"""

import itertools
import mmap
import os
import sys
import threading
import weakref

SMALL = 64 << 10  # the allocator reuses these by itself
_MOST = 24
_MOST_BYTES = 96 << 20

_ids = itertools.count()
_pool: "list[Block]" = []
_lock = threading.RLock()  # loops in two threads share the pool
forks = 0


class Block(mmap.mmap):
    id: int
    descriptor: int  # -1 where the system cannot share it
    used: int  # bytes, since it was last allocated
    writer: object


def allocate(size: int, writer: object = None) -> memoryview:
    """Return writable memory that is reused only once no view of it and no array on it is left.

    It is not cleared. A `writer`, who may not fill all of it, finds only zeros and what it wrote itself.
    """
    if size < SMALL:
        return memoryview(bytearray(size))
    with _lock:
        if (block := _reuse(size, writer) or _add(size)) is None:
            return memoryview(bytearray(size))
        block.used, block.writer = size, writer
        return memoryview(block)[:size]


def whole(view: object) -> Block | None:
    """Return the block of which this is all that was allocated, and not a slice."""
    if isinstance(view, memoryview) and isinstance(view.obj, Block) and len(view) == view.obj.used:
        return view.obj
    return None


def retire(block: Block) -> None:
    """Never write to it again: someone whom we can no longer ask may still be reading it."""
    with _lock:
        _pool[:] = [other for other in _pool if other is not block]


def pooled() -> set[int]:
    with _lock:
        return {block.id for block in _pool}


def _reuse(size: int, writer: object) -> Block | None:
    spare = None
    for block in _pool:
        if size <= len(block) <= size + size // 4 and sys.getrefcount(block) <= UNUSED:
            if block.writer == writer:
                return block
            spare = block
    if spare and writer is not None:
        import numpy  # whoever writes an array has it already

        numpy.frombuffer(spare, "u1").fill(0)
    return spare


def _add(size: int) -> Block | None:
    if _is_full(size):
        _pool[:] = [block for block in _pool if sys.getrefcount(block) > UNUSED]
    if block := None if _is_full(size) else _create(size):
        _pool.append(block)
    return block


def _is_full(size: int) -> bool:
    return len(_pool) >= _MOST or sum(map(len, _pool)) + size > _MOST_BYTES


def _create(size: int) -> Block | None:
    descriptor = -1
    try:
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("peis")
            os.ftruncate(descriptor, size)
        block = Block(descriptor, size)
    except OSError:
        if descriptor >= 0:
            os.close(descriptor)
        return None
    block.id, block.descriptor = next(_ids), descriptor
    if descriptor >= 0:
        weakref.finalize(block, os.close, descriptor)
    return block


def _before_fork() -> None:
    """The child will see the same memory as we do, so neither may write to it or give it back."""
    global forks
    _lock.acquire()
    forks += 1
    _pool.clear()


def _count_unused() -> int:
    """Count the references to something that only a container and a loop over it hold, as Python versions differ."""
    blocks = [bytearray()]
    for block in blocks:
        count = sys.getrefcount(block)
    return count


UNUSED = _count_unused()
os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release)
