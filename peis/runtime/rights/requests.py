"""Whether a role may make a request of an owner."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import msgpack

from peis.errors import Invalid, Refused
from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.rights.role import Role, is_supervisor_of
from peis.space import values
from peis.space.directory import Holder
from peis.space.wire import Request


class Asker(NamedTuple):
    """What has been proved of whoever asks."""

    role: Role
    name: str
    node: str = ""
    owners: Mapping[str, int] = {}  # its members, with their incarnations
    holders: Mapping[str, Holder] = {}  # of every name


def spelt(role: Role | None) -> bytes:
    return b"" if role is None else msgpack.encode(role)


@functools.lru_cache(64)
def read_role(spelling: bytes) -> Role:
    try:
        return msgpack.decode(spelling, type=Role)
    except (ValueError, RecursionError):
        raise Refused("its role cannot be read") from None


def check_request(asker: Asker, request: Request, outputs: Mapping[str, Port], full_names: list[str]) -> bool:
    """Raise `Refused`, or tell whether the role may make this request with any arguments.

    `full_names` are the other keys under which its owner serves the same action.
    """
    role, (owner, _, key) = asker.role, request.address.partition("/")
    if key == system.PING and not request.is_set:
        return True
    if key == system.DESCRIBE and not request.is_set:
        _check_acquaintance(role, owner, outputs)
    elif owner.endswith(system.KEEPER) and key in ("book", "release"):
        _check_lease(asker, _arguments(request))
    elif owner.startswith("configurator") and system.RESERVED.fullmatch(owner) and key in ("ready", "start", "stop"):
        if key != "ready":
            _check_task(role, _arguments(request))
    elif key.startswith("@") or system.RESERVED.fullmatch(owner):
        raise Refused(f'the role "{role.name}" may not use {request.address}: only the ecology\'s key may')
    else:
        keys = [key] if request.is_set else [key, *full_names]
        ports = {each: outputs.get(each if request.is_set else each.rpartition("/")[0]) for each in keys}
        if not any(role.may_command(f"{owner}/{each}", port) for each, port in ports.items()):
            port = next(filter(None, ports.values()), None)
            raise Refused(role.lacks("command", f"{request.address} ({port.type})" if port else request.address))
        return True
    return False


def allowed_claims(asker: Asker, claims: list[str] | None) -> list[str]:
    """Return the tasks and commanders that a request may claim to work for."""
    if claims is None:
        raise Refused(f'the role "{asker.role.name}" may not use force: only the ecology\'s key may')
    return [each for each in claims if _may_claim(asker, each)]


def may_see_settings(role: Role, owner: str, outputs: Mapping[str, Port], other_keys: Iterable[str]) -> bool:
    """A pattern such as `*/temperature` could fit any owner, so it must fit a key that this one has.

    The configurator's settings are the file's tasks and rules.
    """
    keys = [] if system.RESERVED.fullmatch(owner) else [*outputs, *other_keys]
    asked = ((f"{owner}/{key}", outputs.get(key)) for key in keys if not key.startswith("@"))
    return any(role.may("read", *each) or role.may("command", *each) for each in asked)


def _arguments(request: Request) -> Any:
    try:
        return values.decode(request.data, request.buffers)
    except Invalid as error:
        raise Refused(str(error)) from None


def _may_claim(asker: Asker, claim: str) -> bool:
    if not asker.node:
        return True  # whoever speaks for it has struck out its own claims. A granted speaker is an asker too.
    return claim[1:] in asker.owners if claim.startswith("@") else asker.role.may_start(claim)


def _check_acquaintance(role: Role, owner: str, outputs: Mapping[str, Port]) -> None:
    """A description is for those who may have some business with its owner."""
    for verb in ("read", "command"):
        if all(each.has_owner(owner) for each in role.scopes(verb)):
            return
        if any(role.may(verb, f"{owner}/{key}", port) for key, port in outputs.items()):
            return
    raise Refused(role.lacks("read", f"anything of {owner}"))


def _check_task(role: Role, value: Any) -> None:
    given = value if isinstance(value, dict) else {"name": value}
    name = given.get("name")
    if not (isinstance(name, str) and role.may_start(name)):
        raise Refused(role.lacks("tasks", f"the task {name!s:.200}"))
    if any(each not in (None, "") for key, each in given.items() if key != "name"):
        raise Refused(f'the role "{role.name}" may start {name} only as the file has it, with no wants or priority')


def _check_lease(asker: Asker, value: Any) -> None:
    given = value if isinstance(value, dict) else {}
    resource, guard = given.get("resource"), given.get("guard")
    if not (isinstance(resource, str) and asker.role.may_use(resource)):
        raise Refused(asker.role.lacks("uses", f"the resource {resource!s:.200}"))
    holder = given.get("holder")
    is_own = isinstance(holder, str) and holder in asker.owners and asker.owners[holder] == given.get("incarnation")
    if not (is_own and given.get("process") in (None, asker.node) and (guard is None or _is_own_guard(asker, guard))):
        raise Refused(f'the role "{asker.role.name}" may book and release {resource} only for its own components')


def _is_own_guard(asker: Asker, guard: Any) -> bool:
    """The keeper may have that supervisor end a process."""
    name = str(guard.get("supervisor")) if isinstance(guard, dict) else ""
    if holder := asker.holders.get(name):
        return bool(holder.peer and holder.peer.grant and holder.peer.grant.name == asker.name)
    return is_supervisor_of(asker.name, name)
