"""A component's conditions and resources, as its own daemon knows them."""

import functools
from collections.abc import Callable, Collection, Mapping

from peis.ontology import conditions
from peis.ontology.functionality import VARIABLE, Port, variable
from peis.ontology.types import Ontology
from peis.reasons import Kind, Reason, because
from peis.runtime.member.member import Member
from peis.runtime.member.outputs import Outputs
from peis.runtime.member.view import View
from peis.runtime.member.watch import Watch
from peis.runtime.redaction import HIDDEN, may_be_secret
from peis.runtime.rights.role import Role
from peis.runtime.system import FUNCTIONALITY, PROXY, STATUS, Advert, Status


class Interlock:
    def __init__(
        self, me: Member, advert: Advert, ontology: Ontology, writable: Collection[str], changed: Callable[[], None]
    ) -> None:
        self.bound: dict[str, str] = {}
        self.resources: tuple[str, ...] = ()
        self._me, self._name, self._functionality = me, advert.name, advert.functionality
        self._writable = writable
        self._tests = dict(advert.functionality.when)
        self._unbound: list[str] = []
        self._grounds: object = None
        self._ontology, self._changed = ontology, changed

    # Most components have no conditions and no resources, and a bridge has thousands of them.

    @functools.cached_property
    def _watch(self) -> Watch:
        return Watch(self._me, "when", self._ontology, self._changed)

    @functools.cached_property
    def _adverts(self) -> View[Advert]:
        return self._me.view(type=Advert).open(self._changed)

    @functools.cached_property
    def _statuses(self) -> View[Status]:
        return self._me.view(type=Status).open(self._changed)

    def bind(self, assigned: Mapping[str, str], pinned: Mapping[str, str]) -> None:
        """Give its variables the values that a task, or else a link by hand, gives them."""
        if not self._me.present:
            return
        if not (self._functionality.when or self._functionality.uses):
            self.bound = dict(assigned)
            return
        grounds = dict(assigned), dict(pinned), self._adverts.version, self._statuses.version
        if grounds == self._grounds:
            return
        self._grounds = grounds
        self.bound = self._linked_variables(pinned) | dict(assigned)
        functionality = self._functionality.bind(self.bound)
        self._unbound = functionality.open_variables
        self.resources = tuple(each for each in dict.fromkeys(functionality.uses) if not VARIABLE.search(each))
        self._tests = {address: test for address, test in functionality.when.items() if self._is_enforced(address)}
        self._watch.follow(() if self._unbound else [self._tests])

    @property
    def failure(self) -> Reason | None:
        if self._unbound:
            return because(Kind.UNBOUND, variable=self._unbound[0])
        return self._watch.failure(self._tests) if self._tests else None

    async def wording(self, role: Role | None) -> Callable[[Reason], Reason]:
        """Return what puts a failure as a caller may hear it.

        A role must be able to read every condition, since to name one that fails tells that those before it hold.
        """
        if role is None or not self._tests:
            return lambda failure: failure
        outputs = self._me.node.shared(Outputs)
        await outputs.synced()

        def may_read(subject: str) -> bool:
            if every := conditions.quantified(subject):
                return role.has_type("read", Port("", every.type, every.properties))
            return role.may_read(subject, outputs.at(subject))

        def word(failure: Reason) -> Reason:
            if not all(map(may_read, self._tests)):
                return because(Kind.AWAITS, because(Kind.WITHHELD))
            facts = {name: HIDDEN if may_be_secret(name, failure) else fact for name, fact in failure.facts.items()}
            return Reason(failure.kind, facts)

        return word

    def reads(self, key: str) -> bool:
        """Tell whether a condition is about one of the component's own keys."""
        return f"{self._name}/{key}" in self._tests

    def retype(self, ontology: Ontology) -> None:
        self._watch.retype(ontology)

    async def synced(self) -> None:
        await self._watch.synced()

    def close(self) -> None:
        self._watch.close()

    def _is_enforced(self, address: str) -> bool:
        """A sensor that is judged by its own reading must run to have one, so that decides only who chooses it."""
        owner, _, key = address.partition("/")
        return owner != self._name or key in self._writable or not self._functionality.only_senses

    def _linked_variables(self, pinned: Mapping[str, str]) -> dict[str, str]:
        """Take each variable of an input from the output that it is linked to, where safety depends on knowing it."""
        if not self._functionality.open_variables:
            return {}
        owners = [source.partition("/")[0] + ending for source in pinned.values() for ending in ("", PROXY)]
        self._adverts.follow(f"{owner}/{FUNCTIONALITY}" for owner in owners)
        self._statuses.follow(f"{owner}/{STATUS}" for owner in owners)
        statuses = self._statuses.by_owner()
        outputs: dict[str, Port] = {}
        for owner, advert in self._adverts.by_owner().items():
            bound = statuses[owner].bound if owner in statuses else {}
            outputs |= {f"{advert.name}/{port.key}": port.bind(bound) for port in advert.functionality.outputs}
        found = {}
        for port in self._functionality.inputs:
            output = outputs.get(next(iter(port.linked(pinned)), ""))
            for name, value in output.properties.items() if output else ():
                own = variable(port.properties.get(name, ""))
                if own and not variable(value):
                    found[own] = value
        return found
