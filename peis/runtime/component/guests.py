"""Components that another one finds at run time, as a bridge finds devices."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from peis.errors import NameTaken
from peis.runtime import system
from peis.runtime.component.component import Component, functionality_of
from peis.runtime.groups import task_group
from peis.runtime.member.table import Table
from peis.runtime.system import Advert, Device


class _Declared:
    """The names of the ecology files' components, which are theirs even while their process is down."""

    def __init__(self, parent: Component) -> None:
        self._devices = Table(parent.me, f"*/{system.DEVICE}/*", Device, lambda: None)
        self._names: set[str] = set()

    async def has(self, name: str) -> bool:
        await self._devices.synced()
        if self._devices.refresh():
            self._names = {each for device in self._devices.rows.values() for each in device.components}
        return name in self._names


_declared: WeakKeyDictionary[Component, _Declared] = WeakKeyDictionary()


async def host(parent: Component, name: str, guest: Component, *, links: Mapping[str, str] = {}) -> None:
    """Run a component in its parent's daemon, which also keeps its resources, until cancelled."""
    from peis.runtime.component import host as hosting  # late, to keep `import peis` quick
    from peis.runtime.component.leases import keep, keeper_name

    if parent not in _declared:
        _declared[parent] = _Declared(parent)
    if system.RESERVED.fullmatch(name) or await _declared[parent].has(name):
        raise NameTaken(f'the name "{name}" is reserved, or declared in an ecology file')
    me, advert = parent.me, Advert(name, functionality_of(guest), templates=parent._templates)
    async with task_group() as group:
        for resource in advert.functionality.uses:
            group.create_task(keep(keeper_name(resource, advert.templates), me.ecology))
        await hosting.host(guest, advert, parent.ontology, ecology=me.ecology, device=me.device, links=links)
