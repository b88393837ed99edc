"""`peis replay --try`: runs a file's logic on old values, in this process alone and on a virtual clock."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import Any

from peis.configurator.component import Configurator
from peis.ecology.device import run_declared
from peis.ecology.file.declaration import Declaration, Ecology
from peis.ecology.file.load import load
from peis.errors import Invalid
from peis.ontology.builtin import BUILTIN
from peis.ontology.types import Ontology
from peis.recording.entry import Source
from peis.recording.player import Command, Player
from peis.recording.real_things import real_things
from peis.runtime import system
from peis.runtime.component.host import Host
from peis.runtime.groups import task_group
from peis.runtime.member.join import join
from peis.runtime.member.member import Member
from peis.runtime.virtual import run_virtually

_ECOLOGY = "trial"
_LEAD = 1.0  # seconds before the first value, for tasks to be wired, and after the last
_WAYS_OUT = (
    *("socket.connect", "socket.sendto", "socket.sendmsg", "socket.bind", "socket.getaddrinfo"),
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"),
)


def try_file(
    path: Path,
    source: Source,
    patterns: list[str],
    record: Path | None,
    commanded: Callable[[Command], None],
    say: Callable[[str], None],
) -> int:
    """Return the number of values played. This process can reach nothing outside itself afterwards."""
    file = load(path)
    ontology = BUILTIN.extended(file.types)
    real = real_things(file.adverts(), ontology)
    logic = [each for each in file.components.values() if each.use and each.name not in real and _is_logic(each)]
    if not (logic or file.tasks):
        raise Invalid(f"{path} has no task, and no component with inputs, so there is nothing to try")
    player = Player(source, patterns, ontology, say)
    _cast(player, file, logic, ontology, say)
    player.time = lambda: round(time.time(), 1)
    logging.basicConfig(format="%(asctime)s  %(name)s: %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    sys.addaudithook(_keep_inside)

    async def run() -> None:
        async with AsyncExitStack() as stack:
            me = await stack.enter_async_context(join("trial", ecology=_ECOLOGY, listed=False))
            await stack.enter_async_context(player.joined(me, commanded))
            host = await stack.enter_async_context(Host(_ECOLOGY, ontology=ontology, templates=file.templates))
            group = await stack.enter_async_context(task_group())
            work = [run_declared(host, each, file.path.parent, lambda: None) for each in logic]
            work += [host.run("configurator", Configurator(types=file.types, **file.duties()))]
            work += [_record(me, record)] if record else []
            me.put(system.DECLARED, [each for each in file.adverts() if each.name in {one.name for one in logic}])
            host.keep(keeper for each in logic for keeper in host.keepers_of(each.functionality).values())
            running = [group.create_task(each) for each in work]
            await asyncio.sleep(_LEAD)
            began = me.node.now()
            await player.play(1, first=source.start)
            await asyncio.sleep(began + source.length + _LEAD - me.node.now())
            player.stop_telling()
            for each in running:
                each.cancel()

    run_virtually(run(), source.start / 1e9 - _LEAD)
    return player.count


def _is_logic(declared: Declaration) -> bool:
    """What has no inputs takes its values from outside, and what has nothing else can only act outside."""
    # Who takes `Phrases` passes on what a person says, and that comes from outside too.
    inputs = [port for port in declared.functionality.inputs if port.type != "Phrases"]
    outputs = declared.functionality.outputs
    return bool(inputs and (outputs or any(port.command for port in inputs)))


def _cast(
    player: Player, file: Ecology, logic: list[Declaration], ontology: Ontology, say: Callable[[str], None]
) -> None:
    """Play nothing that the logic makes anew, and have a stand-in for each of the file's other components."""
    names = {each.name for each in logic}
    families = tuple(f"{each.name}." for each in logic if each.each)
    needed = [port.type for each in logic for port in each.functionality.inputs]
    made = {port.type for each in logic for port in each.functionality.outputs}
    for owner, ports in list(player.ports.items()):
        if owner in names or owner.startswith(families):
            del player.ports[owner]
        elif owner not in file.components:
            # It was the old file's way to make this, and the configurator might choose it over the new one.
            for key, port in list(ports.items()):
                if port and port.type in made and not any(ontology.is_a(port.type, each) for each in needed):
                    say(f"leaving out {owner}/{key}, as {file.path.name} makes its own {port.type}")
                    del ports[key]
    for name, declared in file.components.items():
        if name not in names and not declared.each:
            if name not in player.ports and declared.functionality.outputs:
                say(f"{name} is not run, and there are no values of it to play")
            player.ports[name] = {port.key: port for port in declared.functionality.outputs} | player.ports.get(
                name, {}
            )


def _record(me: Member, path: Path) -> Coroutine[Any, Any, None]:
    from peis.recording.file import Recording
    from peis.recording.recorder import Recorder

    async def run(recording: Recording) -> None:
        with closing(recording):
            await Recorder(me, ["**"]).run(recording, asyncio.Event())

    return run(Recording(path))


def _keep_inside(event: str, arguments: tuple[Any, ...]) -> None:
    """A component may be a driver though its ports do not show it. This catches such a slip, and is no sandbox."""
    if event in _WAYS_OUT or (event == "open" and _is_device(*arguments)):
        raise PermissionError("a component that is tried may not use the network, a device or another program")


def _is_device(path: Any, _mode: Any, flags: int) -> bool:
    if isinstance(path, int) or not flags & (os.O_WRONLY | os.O_RDWR):
        return False
    real = os.path.realpath(os.fsdecode(path))
    return real.startswith(("/dev/", "/sys/")) and not real.startswith(("/dev/null", "/dev/shm/"))
