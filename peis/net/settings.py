"""The `network:` section, and how a process that has no file comes to know it."""

import os
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from peis import paths
from peis.errors import Invalid
from peis.net.addresses import parse_ip, split_address
from peis.net.keys import granted_key, key_path

PORT = 7440
VARIABLE = "PEIS_NETWORK"


class Network(Struct, frozen=True, forbid_unknown_fields=True):
    port: Annotated[int, Meta(ge=1, le=65535, description="Where seeds find a host.")] = PORT
    seeds: Annotated[list[str], Meta(description="HOST or HOST:PORT of any members.")] = []
    mdns: Annotated[bool, Meta(description="Find and be found by multicast.")] = True
    listen: Annotated[bool | str, Meta(description="One IP address, or false to only dial out.")] = True
    advertise: Annotated[list[str], Meta(description="HOST:PORT at which others reach `port`.")] = []

    def check(self, field: str) -> None:
        if field == "listen" and isinstance(self.listen, str) and not parse_ip(self.listen):
            raise Invalid(f'"listen" is true, false or an IP address, not "{self.listen}"')
        for address in getattr(self, field) if field in ("seeds", "advertise") else ():
            split_address(address, self.port)


def as_text(network: Network | None) -> str:
    return msgspec.json.encode(network).decode()


def remember(ecology: str, network: Network | None) -> None:
    """Leave a file's choice for the commands and scripts that run beside it."""
    path = paths.private_folder(ecology) / "network.json"
    if network is None and not key_path(ecology).exists():
        path.unlink(missing_ok=True)  # a key that is copied here later then opens the way
    else:
        fresh = path.with_suffix(f".{os.getpid()}")
        fresh.write_text(as_text(network))
        fresh.replace(path)


def current(ecology: str) -> Network | None:
    """Follow our supervisor, else the last file that was started here, else only dial out if there is a key."""
    path = paths.folder(ecology) / "network.json"
    inherited = os.environ.get(VARIABLE) if os.environ.get("PEIS_ECOLOGY", ecology) == ecology else None
    is_granted = granted_key(ecology) is not None
    has_key = "PEIS_KEY" in os.environ or key_path(ecology).exists()
    seeds = os.environ.get("PEIS_SEEDS", "").replace(",", " ").split()
    if not (inherited or has_key or seeds):
        return None
    try:
        text = inherited or (path.read_text() if path.exists() else as_text(Network(listen=False)))
        network: Network | None = msgspec.json.decode(text, type=Network | None)
    except ValueError as error:
        raise Invalid(f"{VARIABLE if inherited else path} is not a network section in JSON: {error}") from None
    if is_granted:
        network = replace(network or Network(), listen=False, advertise=[])
        if (paths.folder(ecology) / "run" / "door").exists():  # a host with the ecology's key has listened here
            network = replace(network, seeds=[*network.seeds, "127.0.0.1"])
    return with_seeds_from_environment(network)


def with_seeds_from_environment(network: Network | None) -> Network | None:
    if network:
        seeds = [*network.seeds, *os.environ.get("PEIS_SEEDS", "").replace(",", " ").split()]
        network = replace(network, seeds=list(dict.fromkeys(seeds)))
        for field in network.__struct_fields__:
            network.check(field)
    return network
