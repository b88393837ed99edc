"""A device daemon: one process that holds one or more components."""

import asyncio
import logging
import sys
from pathlib import Path

import msgspec

from peis.ecology.file.classes import find_class, located
from peis.ecology.file.declaration import Declaration, DeviceOrder
from peis.ecology.signals import run_until_signal
from peis.errors import Error
from peis.ontology.builtin import BUILTIN
from peis.runtime.backoff import Backoff
from peis.runtime.component.component import build
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group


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


async def serve(order: DeviceOrder) -> None:
    """Keep each component going. The process ends only when none of them is left."""
    ontology, folder = BUILTIN.extended(order.types), Path(order.folder)
    healthy = {each.name for each in order.components}

    async def run(declared: Declaration) -> None:
        assert declared.use
        backoff, now = Backoff(), asyncio.get_running_loop().time
        while True:
            backoff.started(now())
            try:
                await host.run(
                    declared.name,
                    build(find_class(declared.use, folder), declared.settings, folder, ontology),
                    declared.functionality,
                    device=order.device,
                    links=declared.links,
                    saves_as=declared.saves_as,
                    from_environment=declared.from_environment,
                    joined=lambda: healthy.add(declared.name),
                )
            except Exception as error:
                healthy.discard(declared.name)
                if not healthy:
                    raise Error(located(error)) from error
                logging.getLogger(declared.name).error("cannot start: %s", located(error))
            await asyncio.sleep(backoff.failed(now()))

    host = Host(order.ecology, ontology=ontology, templates=order.templates, supervisor=order.supervisor)
    async with host, task_group() as group:
        host.keep(order.keepers)
        for declared in order.components:
            group.create_task(run(declared))


def main() -> None:
    # The order comes by standard input, as settings may hold secrets that arguments would show to everyone.
    order = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=DeviceOrder)
    log_to_terminal(order.device)
    try:
        run_until_signal(serve(order))
    except Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
