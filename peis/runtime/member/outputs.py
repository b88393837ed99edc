"""Every output that the ecology is known to have, kept once for a whole process."""

import asyncio
from collections.abc import Callable
from typing import Any

from peis.ontology.functionality import Port
from peis.ontology.types import Ontology
from peis.runtime import system
from peis.runtime.member.node import Node
from peis.runtime.member.view import View, process_view
from peis.runtime.system import Advert


class Outputs:
    """A component stays known when it goes, unless it is retired or the bridge that found it no longer lists it."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._known: dict[str, Advert] = {}
        self._as_declared: dict[str, Advert] = {}
        self._has_listed: set[str] = set()
        self._by_type: dict[str, list[tuple[str, Port]]] = {}
        self._reading: asyncio.Handle | None = None
        self.listeners: dict[Callable[[], None], None] = {}
        self.version = self._told = 0
        self._adverts: View[Advert] = self._view(system.FUNCTIONALITY, Advert)
        self._declared: View[list[Advert]] = self._view(system.DECLARED, list[Advert])
        self._listed: View[bool] = self._view(system.LISTED, bool)
        self._retired: View[list[str]] = self._view(system.RETIRED, list[str])
        self._views: list[View[Any]] = [self._adverts, self._declared, self._listed, self._retired]
        self._versions: list[int] = []
        self._unlisted: str | None = None

    def _view(self, key: str, type: Any) -> View[Any]:
        return process_view(self._node, "outputs", f"*/{key}", type).open(self._arrived)

    @property
    def is_synced(self) -> bool:
        return all(view.is_synced for view in self._views)

    async def synced(self) -> None:
        for view in self._views:
            await view.synced()

    @property
    def unlisted(self) -> str | None:
        """Name a bridge that has yet to say which devices it has."""
        self.read()
        return self._unlisted

    def of_type(self, type: str, ontology: Ontology) -> list[tuple[str, Port]]:
        """Return the outputs of a type or its subtypes, each with its address."""
        self.read()
        return [each for own, outputs in self._by_type.items() if ontology.is_a(own, type) for each in outputs]

    def at(self, address: str) -> Port | None:
        self.read()
        owner, _, key = address.partition("/")
        outputs = self._known[owner].functionality.outputs if owner in self._known else ()
        return next((port for port in outputs if port.key == key), None)

    def _arrived(self) -> None:
        if self._reading is None:
            self._reading = self._node.loop.call_soon(self._tell)

    def _tell(self) -> None:
        self._reading = None
        self.read()
        if self._told != self.version:
            self._told = self.version
            for changed in list(self.listeners):
                changed()

    def read(self) -> None:
        if (versions := [view.version for view in self._views]) == self._versions:
            return
        self._versions = versions
        listed = self._listed.by_owner().keys()
        retired = {name for names in self._retired.values() for name in names}
        self._has_listed = (self._has_listed - retired) | listed
        declared = {each.name: each for adverts in self._declared.values() for each in adverts}
        edited = {name: each for name, each in declared.items() if self._as_declared.get(name, each) != each}
        self._as_declared = declared
        known = {name: each for name, each in self._known.items() if each.parent not in listed}
        known = declared | {name: each for name, each in known.items() if not (retired and each.is_among(retired))}
        known |= edited
        known |= {each.name: each for each in self._adverts.values()}
        unlisted = min(
            (n for n, each in known.items() if each.finds_devices and n not in self._has_listed), default=None
        )
        if (known, unlisted) == (self._known, self._unlisted):
            return
        self._known, self._unlisted, self._by_type = known, unlisted, {}
        self.version += 1
        for name, advert in sorted(known.items()):
            for port in advert.functionality.outputs:
                self._by_type.setdefault(port.type, []).append((f"{name}/{port.key}", port))
