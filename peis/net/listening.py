"""The console's listening socket, and the names by which this machine may be reached."""

import ipaddress
import socket
from contextlib import suppress

import ifaddr

from peis.errors import Error


def listen(address: str, port: int | None, usual: int) -> socket.socket:
    """Without a port, take the usual one, or any if that is taken."""
    try:
        found = socket.getaddrinfo(address.strip("[]") or "0.0.0.0", None, type=socket.SOCK_STREAM)
        family, _, _, _, (host, _, *scope) = min(found, key=lambda each: each[0])  # IPv4, if a name has both

        def bind(port: int) -> socket.socket:
            return socket.create_server((host, port, *scope), family=family, dualstack_ipv6=host == "::")

        if port is None:
            with suppress(OSError):
                return bind(usual)
        return bind(port or 0)
    except ValueError:
        raise Error(f"cannot listen on {address}: it is no address of this machine") from None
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
