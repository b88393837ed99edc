"""What an input asks of frames, and which frame its source's values are in."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from peis.ontology.frames import FRAME, Edge, frame_of, gap, read_via
from peis.ontology.functionality import Port, variable
from peis.reasons import Kind, Reason, because
from peis.runtime.member.member import Member
from peis.runtime.system import FUNCTIONALITY, PROXY, Advert


class Placing(NamedTuple):
    kind: str  # the spatial type that the input's descends from
    goal: str  # its frame
    links: Mapping[str, str] = {}  # to transforms
    fallback: str = ""  # the frame that it makes do with

    def split(self, links: Iterable[str]) -> "dict[str, Placing]":
        """Give each link to a source a placing that has only its own transforms."""
        transforms: dict[str, dict[str, str]] = {link: {} for link in links}
        for key, address in self.links.items():
            if (via := read_via(key)) and via[0] in transforms:
                transforms[via[0]][key] = address
        return {link: self._replace(links=each) for link, each in transforms.items()}


class Setback(NamedTuple):
    """Why a source's values do not reach their input."""

    why: Reason
    blamed: Mapping[str, str] = {}  # the link to the transform that has let them down, if one has


class Origin:
    """A link can be made by hand, and a provider can change, so the reader itself checks what it is given."""

    def __init__(self, me: Member, address: str, placing: Placing, changed: Callable[[], None]) -> None:
        self.address, self.placing = address, placing
        self._owner, _, self._key = address.partition("/")
        patterns = (f"{self._owner}{ending}/{FUNCTIONALITY}" for ending in ("", PROXY))
        self._adverts = me.view(*patterns, type=Advert).open(changed)
        self._version, self._port = -1, Port("", "")
        self.is_known = self._adverts.is_synced
        self._syncing = None if self.is_known else asyncio.create_task(self._sync(changed))

    async def _sync(self, changed: Callable[[], None]) -> None:
        await self._adverts.synced()
        self.is_known = True
        changed()

    def close(self) -> None:
        if self._syncing:
            self._syncing.cancel()
        self._adverts.close()

    @property
    def port(self) -> Port:
        """The output as it was last described, since a component withdraws its advert before its values."""
        if self._adverts.version != self._version:
            self._version = self._adverts.version
            for _, advert in sorted(self._adverts.by_owner().items()):  # a proxy's description wins
                self._port = next((each for each in advert.functionality.outputs if each.key == self._key), self._port)
        return self._port

    def frame(self, value: Any) -> str:
        """A tuple that nothing describes was linked by hand, by someone who takes it to be what the input needs."""
        named = value.get(FRAME) if isinstance(value, dict) else None
        if named and isinstance(named, str):
            return named
        return frame_of(self.placing.kind, self.port.properties) if self.port.type else self.placing.goal

    def named(self, edge: Edge) -> Port:
        return edge._replace(of=self.port.properties.get("of", "")).port

    def astray(self, frame: str, edges: Collection[Edge] = ()) -> Setback:
        goal = self.placing.goal
        # Transforms are linked by what the port says, so no transform would help a value that contradicts it.
        declared = frame_of(self.placing.kind, self.port.properties)
        if self.port.type and declared != frame and not variable(declared):
            return Setback(
                because(Kind.UNDECLARED_FRAME, address=self.address, frame=frame, declared=declared, goal=goal)
            )
        missing = self.named(gap(edges, frame, goal))
        return Setback(because(Kind.OTHER_FRAME, address=self.address, frame=frame, goal=goal, transform=missing))
