"""`peis up`: runs this host's part of an ecology, and reloads its file when asked."""

import os
from collections.abc import Callable
from contextlib import aclosing, closing

from peis import paths
from peis.ecology.file.afresh import as_if_afresh
from peis.ecology.file.declaration import Ecology
from peis.ecology.supervisor.children import Children
from peis.ecology.supervisor.claim import claim
from peis.ecology.supervisor.daemons import Daemons
from peis.ecology.supervisor.logs import Echo, Logs
from peis.ecology.supervisor.reload import Origin, Reloader
from peis.ecology.supervisor.running import Running
from peis.errors import Invalid
from peis.history.journal.scribe import Scribe
from peis.net import settings
from peis.net.keys import key_path
from peis.ontology.builtin import BUILTIN
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group
from peis.runtime.member.join import join, shared_node


async def supervise(
    ecology: Ecology, echo: Echo, started: Callable[[], None] = lambda: None, origin: Origin | None = None
) -> None:
    """Run until cancelled. With no `origin`, the ecology is not just what a file says, and so is never reloaded."""
    if ecology.hosts and not ecology.host:
        raise Invalid(f"the file places its devices on hosts. Say which this is: --host {' or '.join(ecology.hosts)}")
    # Our children inherit this, and so does our own node.
    os.environ |= {"PEIS_ECOLOGY": ecology.name, "PEIS_HOME": str(paths.home())}
    os.environ[settings.VARIABLE] = settings.as_text(ecology.network)
    if "PEIS_KEY" in os.environ:
        os.environ["PEIS_KEY"] = str(key_path(ecology.name).absolute())

    async with Children(ecology.path.parent, len(ecology.here().daemons())) as children:
        await children.prepare()
        await _run(as_if_afresh(ecology), children, echo, started, origin)


async def _run(
    ecology: Ecology, children: Children, echo: Echo, started: Callable[[], None], origin: Origin | None
) -> None:
    async with shared_node(ecology.name) as node, claim(ecology, node, children.launch) as held:
        settings.remember(ecology.name, settings.current(ecology.name))
        async with (
            join(f"supervisor{held.suffix}", ecology=ecology.name, listed=False) as me,
            Scribe(me, echo, ecology.journal, ecology.secrets) as scribe,
            aclosing(children),  # before the names are given up
        ):
            echo = scribe.echo
            echo("peis", f'starting the ecology "{ecology.name}". Ctrl-C stops it.')
            started()
            ontology = BUILTIN.extended(ecology.types)
            host = Host(ecology.name, ontology=ontology, templates=ecology.templates, supervisor=me.name)
            with closing(Logs(me, echo)) as logs:
                async with host, task_group() as group:
                    running = Running(ecology, me, held, children, logs, host, group, scribe)
                    group.create_task(_announce(running.daemons, echo))
                    await Reloader(running, origin, echo, group).serve()


async def _announce(daemons: Daemons, echo: Echo) -> None:
    while any(device.state not in ("running", "asleep") for device in daemons.devices.values()):
        await daemons.changed.wait()
    echo("peis", f"all {sum(device.state == 'running' for device in daemons.devices.values())} processes are up")
