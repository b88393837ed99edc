"""IP addresses of both families: how they are written, which are ours, and which of another host's to dial.

A link-local address, `fe80::1%eth0`, names an interface in its *zone*. That name means nothing on another machine,
so such an address travels without it, and whoever dials it tries their own interfaces.
"""

import functools
import ipaddress
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from peis.errors import Invalid

Ip = ipaddress.IPv4Address | ipaddress.IPv6Address

MOST = 16  # addresses of one process that others try
_ZONES = 4  # a machine that runs containers has an interface for each, and the real ones come first


class Own(NamedTuple):
    """An address of this machine."""

    ip: Ip
    network: ipaddress.IPv4Network | ipaddress.IPv6Network
    zone: str

    @property
    def host(self) -> str:
        return f"{self.ip}%{self.zone}" if self.zone else str(self.ip)


def parse_ip(host: str) -> Ip | None:
    """Return the address without its brackets and zone, or None for a name."""
    try:
        ip = ipaddress.ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
    return getattr(ip, "ipv4_mapped", None) or ipaddress.ip_address(ip.packed)


def split_address(address: str, default_port: int) -> tuple[str, int]:
    text = address.strip().removeprefix("tcp://")
    if text.count(":") > 1 and "[" not in text:
        text = f"[{text}]"
    found = re.fullmatch(r"(?:(\w[\w.-]{0,252})|\[([\w:.]+(?:%[\w.-]+)?)\])(?::([0-9]{1,5}))?", text)
    if not found or (found[2] and not parse_ip(found[2])) or not 0 < int(found[3] or default_port) < 65536:
        raise Invalid(f'"{address}" is not HOST or HOST:PORT, such as hub.local, 10.0.0.7:7440 or [fd00::7]:7440')
    return found[1] or found[2], int(found[3] or default_port)


def join_address(host: object, port: object) -> str:
    return f"[{host}]:{port}" if ":" in str(host) else f"{host}:{port}"


def without_zone(address: str) -> str:
    return re.sub(r"%[^\]]*", "", address)


def look_up(host: str) -> list[str]:
    """Return a name's addresses, spelt as ZeroMQ reports them. It may block, unless `host` is an address."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    hosts = [socket.getnameinfo(each[4], socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0] for each in found]
    return list(dict.fromkeys(host if "%" in host else str(parse_ip(host)) for host in hosts))[:MOST]


def own_addresses() -> tuple[Own, ...]:
    """Leave out loopback. IPv4 comes first and link-local last, since others try only so many."""
    import ifaddr  # which only a process on a network needs

    found = []
    for adapter in sorted(ifaddr.get_adapters(), key=lambda each: each.index or 0):
        for each in adapter.ips:
            written = each.ip if isinstance(each.ip, str) else each.ip[0]
            interface = ipaddress.ip_interface((written, each.network_prefix))
            own = Own(interface.ip, interface.network, adapter.name if _needs_zone(interface.ip) else "")
            if not own.ip.is_loopback and (each.is_IPv4 or _is_usable(own.host)):
                found.append(own)
    routable = sorted((each for each in found if not each.zone), key=lambda each: (each.ip.version, each.ip))
    return tuple(routable + [each for each in found if each.zone][:_ZONES])


@functools.lru_cache(maxsize=1024)  # it is asked of every process at every heartbeat
def to_dial(addresses: tuple[str, ...], ours: tuple[Own, ...]) -> tuple[str, ...]:
    """Take what one process says of itself. Its link-local addresses add nothing if we share a subnet with it."""
    theirs: list[tuple[Ip, int]] = []
    for address in addresses:
        with suppress(Invalid):
            host, port = split_address(address, 0)
            if ip := parse_ip(host):
                theirs.append((ip, port))
    # Two machines may have the same address on a private bridge, as Docker gives them.
    foreign = {ip for ip, _ in theirs} - {own.ip for own in ours}
    is_near = any(ip in own.network for ip in foreign for own in ours if not own.zone)
    zones = () if is_near else ours
    return tuple(join_address(host, port) for ip, port in theirs for host in with_zones(str(ip), zones))


def with_zones(host: str, ours: Iterable[Own]) -> list[str]:
    """Give a link-local address that has no zone each of ours."""
    if "%" in host or not _needs_zone(ipaddress.ip_address(host)):
        return [host]
    return list(dict.fromkeys(f"{host}%{own.zone}" for own in ours if own.zone))


def _needs_zone(ip: Ip) -> bool:
    return ip.version == 6 and ip.is_link_local


def _is_usable(host: str) -> bool:
    """A new IPv6 address is listed a second or two before it works, while the system checks that it is unique."""
    try:
        with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            probe.bind(socket.getaddrinfo(host, 0, socket.AF_INET6, flags=socket.AI_NUMERICHOST)[0][4])
    except OSError:
        return False
    return True
