"""The options of a TCP connection that carries commands."""

import socket

COMMANDING = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
# Or the kernel would go on retrying a command for minutes, and deliver it when the network heals.
if hasattr(socket, "TCP_USER_TIMEOUT"):
    COMMANDING.append((socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2000))
