"""Joining and leaving an ecology."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from peis import paths
from peis.errors import Invalid, NameTaken
from peis.runtime.member import Member
from peis.runtime.node import Node, SocketNode
from peis.runtime.system import Presence
from peis.space.address import check_name

_nodes: dict[tuple[asyncio.AbstractEventLoop, Path], Node] = {}


def default_ecology() -> str:
    return os.environ.get("PEIS_ECOLOGY") or "default"


@asynccontextmanager
async def shared_node(ecology: str) -> AsyncIterator[Node]:
    """Hold this loop's node for an ecology, starting it if need be."""
    check_name(ecology, "the ecology's name")
    loop = asyncio.get_running_loop()
    key = loop, paths.folder(ecology)
    if key not in _nodes:
        create: Callable[[str], Node] = getattr(loop, "create_peis_node", SocketNode)  # see peis.testing
        _nodes[key] = create(ecology)
    node = _nodes[key]
    node.users += 1
    try:
        await node.connect()
        await node.settle()
        yield node
    finally:
        node.users -= 1
        if not node.users:
            del _nodes[key]
            node.close()


@asynccontextmanager
async def join(
    name: str | None = None, *, ecology: str | None = None, device: str | None = None, listed: bool = True
) -> AsyncIterator[Member]:
    """Join an ecology under a name, which defaults to $PEIS_NAME. `listed=False` keeps a tool out of `peis ls`."""
    name = name if name is not None else os.environ.get("PEIS_NAME")
    if name is None:
        raise Invalid("peis.join needs a name, or PEIS_NAME in the environment")
    check_name(name)
    # A timeout that is set off by hand: it stops the body, wherever it waits, if a rival wins the name.
    eviction = asyncio.timeout(None)
    inside = False

    def evicted() -> None:
        if inside:
            eviction.reschedule(0)

    async with shared_node(ecology or default_ecology()) as node:
        me = Member(node, name, evicted)
        try:
            await node.settle()  # a rival that joined at the same moment has now shown itself
            await me.arrive(Presence(device or name, os.getpid(), listed))
            async with eviction:
                inside = True
                yield me
        except TimeoutError:
            if eviction.expired():
                raise NameTaken(f'another member has won the name "{name}" in the ecology "{me.ecology}"') from None
            raise
        finally:
            inside = False
            await me.leave()
