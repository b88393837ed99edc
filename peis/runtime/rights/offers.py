"""What others take of the system tuples in which a granted key's components describe themselves."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from peis.errors import Refused
from peis.ontology import conditions
from peis.ontology.functionality import VARIABLE, Port, variable
from peis.runtime import system
from peis.runtime.rights.role import Placement, Role
from peis.runtime.system import Advert, Device, Status
from peis.space import limits


def checked_advert(holder: str, role: Role, advert: Advert, placements: Sequence[Placement]) -> Advert:
    """Raise unless the role covers all that the configurator would do for such a component.

    The configurator goes by types, of which a pattern says nothing. So a port needs a right for its type, unless the
    files declare it.
    """
    name, functionality = advert.name, advert.functionality
    if not functionality.outputs:  # it is never chosen, so its inputs could only make the search longer
        functionality = replace(functionality, inputs=())
    ports = functionality.inputs + functionality.outputs
    if len(ports) + sum(len(each.properties) for each in ports) > limits.GRANTED_PORTS:
        raise Refused(f"it has over {limits.GRANTED_PORTS:,} ports and properties")
    for port in functionality.outputs:
        if not role.may("provide", f"{name}/{port.key}", port):
            raise Refused(role.lacks("provide", f"{name}/{port.key} ({port})"))
        if not (role.has_type("provide", port) or _is_declared(port, placements)):
            raise Refused(role.lacks("provide", f"the type {port}, which the file does not declare for {name}"))
    for port in functionality.inputs:
        if port.command and not role.has_type("command", port):  # for it would book whatever has that type
            raise Refused(role.lacks("command", f"the type {port}"))
        if not (port.command or role.has_type("read", port) or _is_declared(port, placements)):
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
    types = {key: replace(each, parent=None) for key, each in functionality.types.items()}  # or any could pass for any
    # To have a provider started is to command it: it may unlock a door for as long as it runs.
    passive = tuple(
        port.key
        for port in functionality.inputs
        if not (role.has_type("command", port) or _is_declared(port, placements))
    )
    functionality = replace(functionality, obeys=obeys, types=types, holder=holder, passive=passive)
    return replace(advert, functionality=functionality, finds_devices=is_bridge)


def _is_declared(port: Port, placements: Sequence[Placement]) -> bool:
    def is_alike(declared: Port) -> bool:
        properties = port.properties
        return (
            (declared.key, declared.type, declared.command) == (port.key, port.type, port.command)
            and declared.properties.keys() == properties.keys()
            and all(variable(value) or value == properties[key] for key, value in declared.properties.items())
        )

    return any(is_alike(declared) for each in placements for declared in each.ports)


def may_wish(role: Role, key: str, placements: Sequence[Placement]) -> bool:
    """Tell whether a program may use one of its commands, which its proxy would pass on with rights of its own."""
    commands = [port for each in placements for port in each.ports if port.command and port.key == key]
    return bool(commands) and all(role.has_type("command", port) for port in commands)


def checked_links(role: Role, pinned: Mapping[str, str], advert: Advert | None) -> dict[str, str]:
    """A command that is linked by hand books its device, whatever that is."""
    inputs = advert.functionality.inputs if advert else ()

    def is_harmless(key: str, source: str) -> bool:
        linked = [port for port in inputs if port.linked({key: source})]
        return bool(linked) and not any(port.command for port in linked)

    return {key: source for key, source in pinned.items() if is_harmless(key, source) or role.may_command(source)}


def checked_status(role: Role, status: Status, advert: Advert | None) -> Status:
    return replace(status, pinned=checked_links(role, status.pinned, advert))


def checked_device(
    holder: str,
    role: Role,
    device: Device,
    may_own: Callable[[str], bool],
    placements: Callable[[str], Sequence[Placement]],
) -> Device:
    adverts: dict[str, Advert] = {}
    for each in device.adverts:
        try:
            if may_own(each.name):
                adverts[each.name] = checked_advert(holder, role, each, placements(each.name))
        except Refused:
            continue
    pinned = {name: checked_links(role, links, adverts.get(name)) for name, links in device.pinned.items()}
    components = list(filter(may_own, device.components))
    return replace(device, components=components, adverts=list(adverts.values()), pinned=pinned)
