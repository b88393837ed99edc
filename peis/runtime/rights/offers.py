"""What others take of the system tuples in which a granted key's components describe themselves."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from peis.errors import Refused
from peis.ontology import conditions
from peis.ontology.functionality import VARIABLE, Port
from peis.runtime import system
from peis.runtime.rights.role import Role
from peis.runtime.system import Advert, Device, Status


def checked_advert(role: Role, advert: Advert) -> Advert:
    """Raise unless the role covers all that the configurator would do for such a component."""
    name, functionality = advert.name, advert.functionality
    for port in functionality.outputs:
        if not role.may("provide", f"{name}/{port.key}", port):
            raise Refused(role.lacks("provide", f"{name}/{port.key} ({port})"))
    for port in functionality.inputs:
        if port.command and not role.may("command", None, port):  # for it would book whatever has that type
            raise Refused(role.lacks("command", f"the type {port}"))
        if not port.command and not all(each.patterns or each.covers(None, port) for each in role.scopes("read")):
            raise Refused(role.lacks("read", f"the type {port}"))
    for subject in functionality.when:  # whether it is chosen would tell it the value
        quantified = conditions.quantified(subject)
        if quantified:
            is_readable = role.may("read", None, Port("", quantified.type, quantified.properties))
        else:
            is_readable = subject.startswith(f"{name}/") or role.may("read", VARIABLE.sub("<>", subject))
        if not is_readable:
            raise Refused(role.lacks("read", f'the condition "{subject}"'))
    for resource in functionality.uses:
        if not role.may_use(resource):
            raise Refused(role.lacks("uses", f"the resource {resource}"))
    knows_rules = role.may_read(f"configurator-on-any/{system.IN_FORCE}")
    # A bridge that never lists its devices would keep every `any` unknown.
    is_bridge = advert.finds_devices and all("**" in each.patterns for each in role.scopes("provide"))
    obeys = functionality.obeys if knows_rules else ()
    return replace(advert, functionality=replace(functionality, obeys=obeys), finds_devices=is_bridge)


def checked_links(role: Role, pinned: Mapping[str, str], inputs: Mapping[str, Port]) -> dict[str, str]:
    """A command that is linked by hand books its device, whatever that is."""

    def is_harmless(key: str) -> bool:
        port = inputs.get(key.partition("/")[0])
        return port is not None and not port.command

    return {key: source for key, source in pinned.items() if is_harmless(key) or role.may_command(source)}


def checked_status(role: Role, status: Status, advert: Advert | None) -> Status:
    return replace(status, pinned=checked_links(role, status.pinned, _inputs(advert)))


def checked_device(role: Role, device: Device, may_own: Callable[[str], bool]) -> Device:
    adverts: dict[str, Advert] = {}
    for each in device.adverts:
        try:
            adverts |= {each.name: checked_advert(role, each)} if may_own(each.name) else {}
        except Refused:
            continue
    pinned = {name: checked_links(role, links, _inputs(adverts.get(name))) for name, links in device.pinned.items()}
    components = list(filter(may_own, device.components))
    return replace(device, components=components, adverts=list(adverts.values()), pinned=pinned)


def _inputs(advert: Advert | None) -> dict[str, Port]:
    return {port.key: port for port in advert.functionality.inputs} if advert else {}
