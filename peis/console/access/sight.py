"""What a token's role covers, in the ecology as it is now."""

from collections.abc import Mapping

from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.rights.role import Role, Verb, output_at
from peis.runtime.system import Act, Advert

# Stand for whichever one owns a system tuple, as a role names those with a wildcard.
CONFIGURATOR, SUPERVISOR = "configurator", "supervisor"

_VERBS: tuple[Verb, ...] = ("read", "command")
_CATALOGUES = (system.DECLARED, system.LISTED, system.RETIRED, system.ROLES)  # these name others than their owners


class Sight:
    """It never changes, so a thread may use it, and another takes its place when the role or the outputs change."""

    def __init__(self, role: Role, adverts: Mapping[str, Advert]) -> None:
        """The adverts are by their owners. A program's outputs are those that its proxy, which sorts later, gives."""
        self.role = role
        self._outputs = {
            owner.removesuffix(system.PROXY): {port.key: port for port in adverts[owner].functionality.outputs}
            for owner in sorted(adverts)
        }
        self.covered = {
            (verb, owner, key)
            for owner, outputs in self._outputs.items()
            for key, port in outputs.items()
            for verb in _VERBS
            if role.may(verb, f"{owner}/{key}", port)
        }
        self._acquaintances = {owner for _, owner, _ in self.covered}

    def port(self, address: str) -> Port | None:
        owner, _, key = address.partition("/")
        return output_at(key, self._outputs.get(owner.removesuffix(system.PROXY), {}))

    def knows(self, owner: str) -> bool:
        name = owner.removesuffix(system.PROXY)
        is_named = any(all(each.has_owner(name) for each in self.role.scopes(verb)) for verb in _VERBS)
        return is_named or name in self._acquaintances

    def may_read(self, address: str) -> bool:
        """Any key may learn what exists. A token is told only of what it has to do with: a name can say who is home."""
        owner, _, key = address.partition("/")
        if key in (system.MEMBER, system.FUNCTIONALITY) and not self.knows(owner):
            return False
        if key in _CATALOGUES:
            return self.role.may("read", address)
        return self.role.may_read(address, self.port(address))

    def may_set(self, address: str) -> bool:
        return self.role.may_command(address, self.port(address))

    def may_call(self, address: str) -> bool:
        return self.role.may_command(address, self.port(address.rpartition("/")[0]))

    def may_do(self, act: Act) -> bool:
        if act.verb in ("start", "stop"):
            return self.role.may_start(act.address)
        return (act.verb == "set" and self.may_set(act.address)) or (act.verb == "call" and self.may_call(act.address))
