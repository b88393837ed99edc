"""Messages that carry open files, between a process and one that it starts. Each end is a plain descriptor."""

import socket

_LONGEST = 1 << 16
_MOST_FILES = 8


def pair() -> tuple[int, int]:
    one, other = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    return one.detach(), other.detach()


def send(end: int, message: bytes, files: list[int]) -> None:
    with socket.fromfd(end, socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        socket.send_fds(channel, [message], files)


def receive(end: int) -> tuple[bytes, list[int]]:
    """Wait for a message. It is empty once the other end is closed."""
    with socket.fromfd(end, socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        return socket.recv_fds(channel, _LONGEST, _MOST_FILES)[:2]
