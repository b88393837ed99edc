"""The ecology as one token meets it. All that a page or a route reads or asks passes through a `Visitor`."""

from typing import Any

from peis.console.access.sight import Sight
from peis.errors import Error
from peis.operate.overview import PRESENT, ComponentRow, Overview, Process
from peis.reasons import Reason
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Subscription, Tuple
from peis.runtime.member.tasks import Tasks
from peis.runtime.rights.caller import Caller, on_behalf_of


class Forbidden(Error):
    """The token does not allow it."""


class Visitor(Member):
    """A member that owns nothing, and reads and asks through the console's.

    A member's `view`, `find`, `get` and `tasks` all come down to `subscribe`, `set` and `call`, which are held to the
    role here. It has none of a member's other parts, so any other way in fails.
    """

    def __init__(self, console: Member, who: str, sight: Sight | None) -> None:
        self.name, self.ecology, self.node = console.name, console.ecology, console.node
        self.who = who
        self.sight = sight  # None for a token that has no role
        self.tasks = Tasks(self)
        self._console = console
        self.subscriptions = set()
        self._gone = None

    def may_read(self, address: str) -> bool:
        return self.present and (self.sight is None or self.sight.may_read(address))

    def subscribe(self, pattern: str, *, lossy: bool = False, every_change: bool = False) -> Subscription:
        self._check_present()
        return _Screened(self, pattern, every_change)

    async def set(self, address: str, value: Any, **options: Any) -> int:
        with on_behalf_of(self._caller()):
            return await self._console.set(address, value, **options)

    async def call(self, address: str, arguments: Any = None, **options: Any) -> Any:
        with on_behalf_of(self._caller()):
            return await self._console.call(address, arguments, **options)

    async def unsaved(self, owner: str) -> Reason | None:
        """Whoever may make a change is told if it will not last."""
        return await self._console.unsaved(owner)

    def note_refusal(self, verb: str, address: str, why: Error) -> None:
        """Audit what never got as far as an owner."""
        self._console.trail.note_refusal(self.who, verb[:20], address[:200], str(why))

    def dismiss(self) -> None:
        self._gone = Forbidden("this token is no longer valid")

    def _caller(self) -> Caller:
        self._check_present()
        return Caller(self.who, self.sight.role if self.sight else None)


class _Screened(Subscription):
    def __init__(self, visitor: Visitor, pattern: str, every_change: bool) -> None:
        super().__init__(visitor.node, visitor.name, pattern, True, visitor.subscriptions, every_change)
        self._visitor = visitor

    def take(self) -> Tuple | None:
        while (update := super().take()) and not self._visitor.may_read(update.address):
            pass
        return update

    async def __anext__(self) -> Tuple:
        while not self._visitor.may_read((update := await super().__anext__()).address):
            pass
        return update


class VisitorsOverview(Overview):
    """What is withheld must not pass for healthy, or for zero."""

    me: Visitor

    def components(self) -> list[ComponentRow]:
        rows = super().components()
        for row in rows:
            if row.state == "running" and not self.me.may_read(f"{row.name}/{system.STATUS}"):
                row.state = PRESENT
        return rows

    def processes(self) -> list[Process]:
        return [each for each in super().processes() if self.me.may_read(f"{each.members[0]}/{system.COUNTERS}")]
