"""Which names the holder of a granted key may have."""

from urllib.parse import unquote

from peis.errors import Refused
from peis.net.ledger import Ledger
from peis.runtime import system
from peis.runtime.rights.book import Roles
from peis.runtime.rights.role import Role, is_supervisor_of
from peis.space.grants import Grant

_REMEMBERED = 100_000


class Names:
    """A name stays with its first holder while that is down, or a door's name would be free whenever it restarts."""

    def __init__(self, roles: Roles, ledger: Ledger) -> None:
        self._roles, self._ledger = roles, ledger
        self._holders: dict[str, Grant | None] = {}  # None for the ecology's key

    def note_trusted(self, name: str) -> None:
        self._remember(name.removesuffix(system.PROXY), None)

    def _remember(self, name: str, grant: Grant | None) -> None:
        # A holder that invents names must not make us forget the others.
        if name in self._holders or len(self._holders) < _REMEMBERED * (1 if grant else 2):
            self._holders[name] = grant

    def take(self, grant: Grant, role: Role, name: str, is_held: bool) -> bool:
        """Raise for a name that is another's. Return False for one under which the role has nothing to offer."""
        if is_held:
            raise Refused(f'the name "{name}" is taken')
        if is_supervisor_of(grant.name, name):
            host = unquote(name.removeprefix("supervisor-on-"))
            if host != grant.name and self._roles.has_host(host):  # "pi-2" may be a host, or the second on "pi"
                raise Refused(f'the name "{name}" is for the key "{host}"')
            return bool(role.files)
        if not self._is_welcome(grant, role, component := name.removesuffix(system.PROXY)):
            return False
        self._remember(component, grant)
        return True

    def is_open_to(self, grant: Grant, role: Role, name: str) -> bool:
        try:
            return self._is_welcome(grant, role, name)
        except Refused:
            return False

    def _is_welcome(self, grant: Grant, role: Role, name: str) -> bool:
        if "@" in name or system.RESERVED.fullmatch(name):
            if name.endswith(system.KEEPER):
                return False  # it may keep a resource for its own host, unseen
            raise Refused(f'only the ecology\'s key may have the name "{name}"')
        scopes, family = role.scopes("provide"), name.partition(".")[0]
        if all(name in each.owners() for each in scopes):
            return True
        if hosts := [each.host for each in self._roles.placements(name)]:
            if not all(grant.name in (each, name) for each in hosts):
                place = f'the key "{hosts[0]}", or ' if hosts[0] else ""
                raise Refused(f'the file declares "{name}", so it is for {place}a role that provides "{name}/**"')
        elif name in self._holders and not self._is_free(self._holders[name], grant):
            raise Refused(f'the name "{name}" is another\'s. To hand it over, have the role provide "{name}/**".')
        is_own = grant.name in (name, family)
        return bool(role.files) and (is_own or all(each.ports or each.has_owner(name) for each in scopes))

    def _is_free(self, last: Grant | None, grant: Grant) -> bool:
        return last is not None and (last.name == grant.name or bool(self._ledger.objection(last)))
