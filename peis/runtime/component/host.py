"""The one way to put components into an ecology, whether for a daemon, a command, a bridge or a test."""

import asyncio
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Self

from peis.errors import Invalid, NameTaken, suggest
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import SELF, VARIABLE, Functionality
from peis.ontology.types import Ontology
from peis.runtime import system
from peis.runtime.component.component import Component, functionality_of
from peis.runtime.component.keeper import keep
from peis.runtime.component.leases import keeper_name
from peis.runtime.component.runner import Runner
from peis.runtime.member.join import join
from peis.runtime.member.member import Member
from peis.runtime.member.view import View
from peis.runtime.redaction import redacted
from peis.runtime.system import Advert, Device, Guard


class Host:
    """Enter it with `async with`. Its keepers last until it is left, and so outlast the components that they serve."""

    def __init__(
        self,
        ecology: str | None = None,
        *,
        ontology: Ontology = BUILTIN,
        templates: Iterable[str] = (),
        supervisor: str | None = None,
    ) -> None:
        self.ontology = ontology
        self.keepers: dict[str, asyncio.Task[None]] = {}
        self.ecology = ecology
        self._templates = list(templates)
        self._guard = Guard(supervisor, os.getpid()) if supervisor else None
        self._devices: dict[Member, View[Device]] = {}
        self._runners: dict[str, Runner] = {}
        self._relinked: Mapping[str, Mapping[str, str]] = {}
        self.retyped: set[Callable[[], None]] = set()  # each is called when `ontology` has changed

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.give_up(list(self.keepers))

    def amend(self, ontology: Ontology, templates: Iterable[str], links: Mapping[str, Mapping[str, str]]) -> None:
        """Take what a changed file says and no component need restart for. `links` replace those given to `run`."""
        self.ontology, self._templates, self._relinked = ontology, list(templates), links
        for name, runner in self._runners.items():
            runner.retype(ontology)
            if name in links:
                runner.relink(links[name])
        for listener in list(self.retyped):
            listener()

    def keepers_of(self, functionality: Functionality) -> dict[str, str]:
        """Name the keeper of each resource that a component may use."""
        self._templates += [
            each for each in functionality.uses if VARIABLE.search(each) and each not in self._templates
        ]
        return {resource: keeper_name(resource, self._templates) for resource in functionality.uses}

    def keep(self, keepers: Iterable[str]) -> None:
        """Be these keepers from now on."""
        for name in keepers:
            if name not in self.keepers:
                self.keepers[name] = asyncio.create_task(keep(name, self.ecology))

    async def give_up(self, keepers: Iterable[str]) -> None:
        """Stop being these keepers. Their leases are on disk, for whoever on this machine takes over."""
        leaving = [self.keepers[name] for name in keepers if name in self.keepers]
        for keeper in leaving:
            keeper.cancel()
        if leaving:
            await asyncio.wait(leaving)
        self.keepers = {name: keeper for name, keeper in self.keepers.items() if keeper not in leaving}

    async def run(
        self,
        name: str,
        component: Component,
        functionality: Functionality | None = None,
        *,
        device: str | None = None,
        links: Mapping[str, str | Sequence[str]] = {},
        joined: Callable[[], object] = lambda: None,
        saves_as: str | None = None,
        from_environment: Collection[str] = (),
        parent: Component | None = None,
    ) -> None:
        """Join, advertise, and run a component whenever it should, until cancelled."""
        functionality = (functionality or functionality_of(component)).bind({SELF: name})
        for _, mistake in functionality.mistakes(self.ontology):
            raise Invalid(f'component "{name}": {mistake}')
        self.ontology = self.ontology.with_classes(functionality.types)
        links = _keyed(name, functionality, links)
        stands_in = component._peis_stands_in
        advert = Advert(
            name,
            functionality,
            stands_in == "member",
            list(self._templates),
            component.finds_devices,
            parent.name if parent else "",
        )
        member = name + system.PROXY if stands_in else name
        async with join(member, ecology=self.ecology, device=device, listed=not stands_in, saves_as=saves_as) as me:
            component._peis_host = self
            runner = Runner(component, me, advert, self.ontology, self._relinked.get(name, links), self._guard)
            self._runners[name] = runner
            me.shown_settings = lambda: redacted(component._settings, from_environment)
            siblings = parent._peis_runner.guests if parent else set()
            siblings.add(runner)
            joined()
            try:
                await runner.serve()
            finally:
                siblings.discard(runner)
                self._runners.pop(name, None)
                self._devices.pop(me, None)

    async def run_guest(
        self, parent: Component, name: str, guest: Component, links: Mapping[str, str], joined: Callable[[], object]
    ) -> None:
        await self.check_guest(parent, name)
        functionality = functionality_of(guest)
        self.keep(self.keepers_of(functionality).values())
        await self.run(name, guest, functionality, links=links, device=parent.me.device, joined=joined, parent=parent)

    async def check_guest(self, parent: Component, name: str) -> None:
        if system.RESERVED.fullmatch(name) or await self._is_declared(parent.me, name):
            raise NameTaken(f'the name "{name}" is reserved, or declared in an ecology file')

    async def _is_declared(self, me: Member, name: str) -> bool:
        """A file's component keeps its name while its process is down. The file of a granted key does not count."""
        if me not in self._devices:
            self._devices[me] = me.view(f"*/{system.DEVICE}/*", type=Device).open()
        devices = self._devices[me]
        await devices.synced()
        declaring = (address.partition("/")[0] for address, device in devices.items() if name in device.components)
        return any(map(me.node.space.directory.is_taken, declaring))


def _keyed(name: str, functionality: Functionality, links: Mapping[str, str | Sequence[str]]) -> dict[str, str]:
    """Key some links, which may give a list for an input that takes many sources, as assignments do."""
    ports = {port.key: port for port in functionality.inputs}
    keyed: dict[str, str] = {}
    for key, given in links.items():
        sources = [given] if isinstance(given, str) else given
        port = ports.get(key) or ports.get(key.removesuffix(f"/{given}"))
        if port is None:
            raise Invalid(f'{name} has no input "{key}".{suggest(key, ports)}')
        if len(sources) > 1 and not port.many:
            raise Invalid(f'the input "{key}" of {name} takes one source')
        keyed |= {port.link_key(source): source for source in sources}
    return keyed
