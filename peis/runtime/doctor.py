"""Joins as a newcomer would, and compares who was discovered with who is connected."""

import asyncio
import os

from msgspec import Struct

from peis import paths
from peis.errors import Error
from peis.net import keys, settings
from peis.net.addresses import parse_ip, split_address
from peis.net.lan import Lan
from peis.net.probe import Answer, knock
from peis.runtime import system
from peis.runtime.member.disk import Database
from peis.runtime.member.join import shared_node
from peis.runtime.member.sockets import SocketNode
from peis.runtime.member.view import process_view
from peis.runtime.reloads import RunningFile
from peis.space import wire
from peis.space.peer import Peer

_LISTEN = 2.0  # for announcements, and for relays to form

_CAUSES: dict[Answer, str] = {
    "zeromq": "it answers but will not let us in: wrong key, or another ecology. Compare `peis key show` on both hosts",
    "other": "another program has that port",
    "mute": "it accepts connections and says nothing: a frozen process, or another program",
    "refused": "nothing listens there: peis is not running on that host, or a firewall rejects the port",
    "unreachable": "there is no route to that host",
    "blocked": "there is no answer: a blocked port, or the host is down",
}


class Connected(Struct):
    host: str
    route: str
    round_trip: float
    members: list[str]


class Discovered(Struct):
    address: str
    found_by: str
    state: str


class Diagnosis(Struct):
    summary: str
    connected: list[Connected] = []
    discovered: list[Discovered] = []
    notes: list[str] = []
    problems: list[str] = []
    files: list[RunningFile] = []


async def examine(ecology: str, network: settings.Network | None) -> Diagnosis:
    if network:
        os.environ |= {"PEIS_ECOLOGY": ecology, settings.VARIABLE: settings.as_text(network)}
    async with shared_node(ecology, "doctor") as node:
        assert isinstance(node, SocketNode)
        if lan := node.lan:
            await asyncio.sleep(_LISTEN)
            key = keys.Key(ecology).fingerprint
            diagnosis = Diagnosis(f"key {key}, protocol version {wire.VERSION}, port {lan.network.port}")
            await _examine_network(node, lan, diagnosis)
        else:
            has_key = keys.key_path(ecology).exists()
            cause = "the last file started here has no `network:` section" if has_key else "it has no key here"
            diagnosis = Diagnosis(f"this machine only, since {cause}")
        for _ in range(5):
            await node.settle()  # each round trip narrows the estimate
        diagnosis.connected = sorted(
            (_describe(peer) for peer in node.space.peers.values() if peer.live and peer.owners),
            key=lambda each: (each.host, each.members),
        )
        for connection in node.space.mesh.connections.values():
            if connection.stranger and not connection.remote:
                diagnosis.problems.append(f"a process on this machine: {_other_version(connection.stranger.version)}")
        for _ in node.silent_neighbours():
            diagnosis.problems.append("a process on this machine does not answer: it is frozen, or blocks its loop")
        async with process_view(node, "doctor", f"*/{system.FILE}", RunningFile) as files:
            diagnosis.files = sorted(files.values(), key=lambda each: (each.host, each.machine, each.path))
        _compare_files(diagnosis)
        try:
            await asyncio.to_thread(Database(paths.saved(ecology)).examine)
        except Error as error:
            diagnosis.problems.append(str(error))
        return diagnosis


def _compare_files(diagnosis: Diagnosis) -> None:
    """Hosts that one file places must agree on it. Files with no `host` may be meant to differ."""
    versions: dict[str, list[str]] = {}
    for each in diagnosis.files:
        versions.setdefault(each.digest, []).append(f"{each.host or each.machine} ({each.path})")
    if len(versions) < 2:
        return
    listed = "; another runs on ".join(" and ".join(hosts) for hosts in versions.values())
    if any(each.host for each in diagnosis.files):
        advice = "Copy the right one to each, and run `peis reload` there"
        diagnosis.problems.append(f"the hosts' files differ: one runs on {listed}. {advice}")
    else:
        diagnosis.notes.append(f"the hosts' files differ: one runs on {listed}")


def _host(peer: Peer) -> str:
    if not peer.route.remote:
        return "here"
    return peer.cards[peer.node].host if peer.node in peer.cards else "unknown"


def _describe(peer: Peer) -> Connected:
    route = "direct" if peer.route.remote else "local"
    if relay := peer.route.relay:
        route = f"through {min(relay.owners, default='a process')} on {_host(relay)}"
    return Connected(_host(peer), route, peer.clock.round_trip, sorted(peer.owners))


def _other_version(version: object) -> str:
    return f"it speaks protocol version {version}, and we {wire.VERSION}. Install the same peis on both"


async def _cause(address: str, lan: Lan) -> str:
    answer, version = await knock(address), 6 if address.startswith("[") else 4
    if answer == "unreachable" and not any(own.ip.version == version and not own.zone for own in lan.own):
        return f"{_CAUSES[answer]}: this machine has no IPv{version} address that reaches it"
    return _CAUSES[answer]


async def _examine_network(node: SocketNode, lan: Lan, diagnosis: Diagnosis) -> None:
    mesh = node.space.mesh
    found: dict[str, tuple[str, str]] = {}  # by address: how, and whose
    for whose, card in mesh.contacts().items():
        found |= dict.fromkeys(() if node.is_local(whose) else lan.to_dial(card.addresses), ("gossip", whose))
    for whose, announcement in lan.announcements.items():
        found |= dict.fromkeys(() if node.is_local(whose) else lan.to_dial(announcement.addresses), ("mDNS", whose))
    for written in lan.network.seeds:
        if addresses := lan.seeds.get(written):
            for address in addresses:
                found[address] = "seed", lan.answered_at(addresses) or lan.dialler.answered.get(address, "")
        elif parse_ip(split_address(written, lan.network.port)[0]):
            diagnosis.problems.append(f"seed {written}: this machine has no such interface with IPv6")
        else:
            diagnosis.problems.append(f"seed {written}: the name cannot be looked up")

    async def judge(address: str, found_by: str, whose: str) -> None:
        connection = lan.dialler.connection(address)
        if mesh.is_direct(whose, node.now()):
            state = "connected" if lan.dialler.answered.get(address) == whose else "spare"
        else:
            stranger = connection and connection.stranger
            cause = _other_version(stranger.version) if stranger else await _cause(address, lan)
            relayed = whose in mesh.peers and mesh.peers[whose].live
            state = "relayed" if relayed else "not connected"
            (diagnosis.notes if relayed else diagnosis.problems).append(f"{address} ({found_by}): {cause}")
        diagnosis.discovered.append(Discovered(address, found_by, state))

    await asyncio.gather(*(judge(address, *rest) for address, rest in found.items()))
    diagnosis.discovered.sort(key=lambda each: each.address)

    remote = any(peer.route.remote for peer in mesh.peers.values())
    if lan.network.mdns and all(map(node.is_local, lan.announcements)):
        cause = lan.multicast_problem or "no other host was heard"
        if remote:
            diagnosis.notes.append(f"no multicast: {cause}, though some are connected. Keep the seeds")
        elif not found:
            diagnosis.problems.append(f"{cause}: no multicast on this network, or none is running. Add a seed")
    elif not remote and not found and not lan.network.seeds:
        diagnosis.notes.append("mDNS is off and there are no seeds, so others must dial this host")
    if lan.network.listen is False and not remote:
        diagnosis.notes.append("this host only dials out, so another must listen: one whose file has `network:`")
    doorkeepers = [card for whose, card in mesh.contacts().items() if node.is_local(whose) and card.addresses]
    if doorkeepers and not any(card.lasting for card in doorkeepers):
        diagnosis.problems.append(f"port {lan.network.port} here is taken, so no seed can name this host. Set `port`")
