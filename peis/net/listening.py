"""The console's listening socket, and the names by which this machine may be reached."""

import ipaddress
import socket
from contextlib import suppress

import ifaddr

from peis.errors import Error


def listen(address: str, port: int | None, usual: int) -> socket.socket:
    """Without a port, take the usual one, or any if that is taken."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((address, usual), family=family)
    try:
        return socket.create_server((address, port or 0), family=family)
    except OSError as error:
        raise Error(
            f"cannot listen on {address}, port {port or usual}: {str(error.strerror).partition(' (')[0]}"
        ) from None


def is_loopback(listening: socket.socket) -> bool:
    return ipaddress.ip_address(listening.getsockname()[0]).is_loopback


def own_names() -> list[str]:
    addresses = [ip.ip if isinstance(ip.ip, str) else ip.ip[0] for each in ifaddr.get_adapters() for ip in each.ips]
    name = socket.gethostname()
    return [name, f"{name}.local", *addresses]
