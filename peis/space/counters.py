"""What one process has handled since it joined."""

from msgspec import Struct


class Counters(Struct):
    sent: int = 0  # updates, to other processes
    received: int = 0  # updates, from other processes
    skipped: int = 0  # values that a newer one replaced before they were sent or read
    missed: int = 0  # events that our readers lost
    queued: int = 0  # updates that wait now, for a peer or a reader
    relayed: int = 0  # messages forwarded between two others
    dropped: int = 0  # messages that were malformed, or not their sender's to send
