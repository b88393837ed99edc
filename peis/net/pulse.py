"""Heartbeats between the processes of one machine, through shared memory.

As messages, a hundred idle processes would wake each other twenty thousand times a second.
"""

import os
import struct

PERIOD = 0.25

_TIME = struct.Struct("d")


def create() -> int | None:
    """Return a descriptor to hand to neighbours, where the system has shared memory."""
    return os.memfd_create("peis-pulse") if hasattr(os, "memfd_create") else None


def write(descriptor: int, now: float) -> None:
    os.pwrite(descriptor, _TIME.pack(now), 0)


def read(descriptor: int) -> float | None:
    try:
        time: float = _TIME.unpack(os.pread(descriptor, _TIME.size, 0))[0]
    except (OSError, struct.error):
        return None
    return time
