"""Joining and leaving an ecology."""

import asyncio
import os
import platform
import signal
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from peis import paths
from peis.errors import Invalid, NameTaken
from peis.net.keys import granted_key
from peis.runtime.member.member import Member
from peis.runtime.member.node import Node
from peis.runtime.member.sockets import SocketNode
from peis.runtime.system import Presence
from peis.space.address import check_name

if TYPE_CHECKING:
    from peis.net.lan import Role

_nodes: dict[tuple[asyncio.AbstractEventLoop, Path], Node] = {}


def default_ecology() -> str:
    if named := os.environ.get("PEIS_ECOLOGY"):
        return named
    granted = granted_key("default") if os.environ.get("PEIS_KEY") else None
    return granted.ecology if granted else "default"


@asynccontextmanager
async def shared_node(ecology: str, role: "Role" = "daemon") -> AsyncIterator[Node]:
    """Hold this loop's node for an ecology, starting it if need be."""
    check_name(ecology, "the ecology's name")
    loop = asyncio.get_running_loop()
    key = loop, paths.folder(ecology)
    if key not in _nodes:
        in_memory = getattr(loop, "create_peis_node", None)  # see peis.runtime.virtual
        _nodes[key] = in_memory(ecology) if in_memory else SocketNode(ecology, role)
    node = _nodes[key]
    node.users += 1
    try:
        await node.connect()
        yield node
    finally:
        node.users -= 1
        if not node.users:
            del _nodes[key]
            await node.close()


@asynccontextmanager
async def join(
    name: str | None = None,
    *,
    ecology: str | None = None,
    device: str | None = None,
    listed: bool = True,
    saves_as: str | None = None,
) -> AsyncIterator[Member]:
    """Join an ecology under a name, which defaults to $PEIS_NAME. `listed=False` keeps a tool out of `peis ls`."""
    name = name if name is not None else os.environ.get("PEIS_NAME")
    if name is None:
        raise Invalid("peis.join needs a name, or PEIS_NAME in the environment")
    check_name(name)
    # A timeout that is set off by hand: it stops the body wherever it waits, and lets its `finally` run.
    interruption = asyncio.timeout(None)
    causes: list[BaseException] = []
    inside = False

    def interrupt(cause: BaseException) -> None:
        if inside and not causes:
            causes.append(cause)
            interruption.reschedule(0)

    ecology = ecology or default_ecology()
    rival = NameTaken(f'another member has won the name "{name}" in the ecology "{ecology}"')
    async with shared_node(ecology) as node:
        await node.take_turn()
        me = Member(node, name, saves_as or name, evicted=lambda: interrupt(rival))
        try:
            await node.settle_together()  # a rival that joined at the same moment has now shown itself
            await me.arrive(Presence(device or name, os.getpid(), listed, platform.node()))
            with _when_released(name, lambda: interrupt(SystemExit(128 + signal.SIGTERM))):
                async with interruption:
                    inside = True
                    yield me
        except TimeoutError:
            if interruption.expired():
                raise causes[0] from None
            raise
        finally:
            inside = False
            await me.leave()


def is_released_by_signal(name: str) -> bool:
    """Tell whether this is a `run:` program that leaves its SIGTERM to us."""
    if os.environ.get("PEIS_NAME") != name or "PEIS_LAUNCH" not in os.environ:
        return False
    return threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@contextmanager
def _when_released(name: str, stop: Callable[[], None]) -> Iterator[None]:
    """The supervisor releases a `run:` program with SIGTERM, which by default would skip its `finally`."""
    if not is_released_by_signal(name):
        yield
        return
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, stop)
    try:
        yield
    finally:
        loop.remove_signal_handler(signal.SIGTERM)
