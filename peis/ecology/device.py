"""A device daemon: one process that holds one or more components."""

import asyncio
import functools
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from peis.ecology.family import keep_instances
from peis.ecology.file.classes import find_class, located
from peis.ecology.file.declaration import Declaration, DeviceOrder, Terms
from peis.ecology.garbage import keep_pauses_short
from peis.ecology.ledger import note_writes
from peis.ecology.signals import run_until_signal
from peis.errors import Error
from peis.ontology.builtin import BUILTIN
from peis.runtime import system
from peis.runtime.backoff import Backoff
from peis.runtime.component.component import build
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group
from peis.runtime.member.join import join, shared_node
from peis.runtime.member.node import Node
from peis.runtime.member.view import process_view

_Failed = Callable[[Exception], Awaitable[None]]
_AT_ONCE = 100  # components that are made in one turn of the loop, which must go on showing signs of life


class _Format(logging.Formatter):
    def __init__(self, device: str) -> None:
        super().__init__()
        self._device = device

    def format(self, record: logging.LogRecord) -> str:
        source = "" if record.name == self._device else f"{record.name}: "
        level = "warning: " if record.levelno == logging.WARNING else ""
        return source + level + super().format(record)


def log_to_terminal(device: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Format(device))
    logging.basicConfig(level=logging.INFO, handlers=[handler])


async def _ignore(_: Exception) -> None:
    pass


async def run_declared(
    host: Host, declared: Declaration, folder: Path, joined: Callable[[], object], instance_failed: _Failed = _ignore
) -> None:
    """Run one entry of a file, which with `each` is all its instances, until cancelled."""
    assert declared.use
    cls = find_class(declared.use, folder)
    if not declared.each:
        await host.run(
            declared.name,
            build(cls, declared.settings, folder, host.ontology, declared.bound),
            declared.functionality,
            device=declared.device,
            links=declared.links,
            saves_as=declared.saves_as,
            from_environment=declared.from_environment,
            joined=joined,
        )
        return

    async def run_instance(value: str) -> None:
        instance = declared.instance(value)
        await _keep_going(instance.name, lambda: run_declared(host, instance, folder, lambda: None), instance_failed)

    async with join(declared.name, ecology=host.ecology, device=declared.device, listed=False) as me:
        joined()
        await keep_instances(me, declared.each, declared.functionality, host, run_instance)


async def _keep_going(name: str, run: Callable[[], Awaitable[None]], failed: _Failed) -> None:
    backoff, now = Backoff(), asyncio.get_running_loop().time
    while True:
        backoff.started(now())
        try:
            await run()
        except Exception as error:
            await failed(error)
            logging.getLogger(name).error("cannot start: %s", located(error))
        await asyncio.sleep(backoff.failed(now()))


async def _follow_terms(node: Node, host: Host, order: DeviceOrder) -> None:
    kept = set(order.keepers)
    async with process_view(node, order.device, f"{order.supervisor}/{system.TERMS}", Terms) as published:
        async for _ in published:
            for terms in list(published.values()):
                host.amend(BUILTIN.extended(terms.types), terms.templates, terms.links)
                before, kept = kept, set(terms.keepers.get(order.device, ()))
                host.keep(kept)
                await host.give_up(before - kept)


async def serve(order: DeviceOrder) -> None:
    """Keep each component going. The process ends only when none of them is left."""
    ontology, folder = BUILTIN.extended(order.types), Path(order.folder)
    healthy, reported = {each.name for each in order.components}, set[str]()

    async def run(declared: Declaration) -> None:
        async def failed(error: Exception) -> None:
            healthy.discard(declared.name)
            if not healthy:
                raise Error(located(error)) from error
            await report(error)

        async def report(error: Exception) -> None:
            """The process lives on, so its supervisor would not know."""
            if declared.name not in reported:
                facts = {"device": order.device, "component": declared.name, "detail": located(error)}
                with suppress(Error):
                    async with join(declared.name + system.UNSTARTED, ecology=order.ecology, listed=False) as me:
                        await me.call(f"{order.supervisor}/{system.UNSTARTED}", facts, timeout=1)
                        reported.add(declared.name)

        joined = functools.partial(healthy.add, declared.name)
        await _keep_going(declared.name, lambda: run_declared(host, declared, folder, joined, report), failed)

    host = Host(order.ecology, ontology=ontology, templates=order.templates, supervisor=order.supervisor)
    async with shared_node(order.ecology) as node, host, task_group() as group:
        host.keep(order.keepers)
        group.create_task(_follow_terms(node, host, order))
        for count, declared in enumerate(order.components, 1):
            group.create_task(run(declared))
            if not count % _AT_ONCE:
                await asyncio.sleep(0)


def main() -> None:
    # The order comes by standard input, as settings may hold secrets that arguments would show to everyone.
    order = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=DeviceOrder)
    log_to_terminal(order.device)
    note_writes({path for each in order.components for path in each.files}, Path(order.ledger))
    keep_pauses_short(len(order.components))
    try:
        run_until_signal(serve(order))
    except Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
