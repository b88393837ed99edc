"""The file's word on a class's ports."""

from msgspec.structs import replace

from peis.errors import Invalid, suggest
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology


def override(own: tuple[Port, ...], given: tuple[Port, ...], side: str, ontology: Ontology) -> tuple[Port, ...]:
    """Pair the file's ports with the class's: by key, else by type. What the code relies on is kept."""
    by_key = {port.key: port for port in own}
    paired: dict[str, Port] = {}
    for port in given:
        alike = [each for each in own if ontology.is_a(port.type, each.type)] or list(own)
        if port.key not in by_key and not (port.key == port.type and len(alike) == 1):
            raise Invalid(f'the class has no {side[:-1]} "{port.key}". Name one with `key`.{suggest(port.key, by_key)}')
        old = by_key.get(port.key) or alike[0]
        if old.key in paired:
            raise Invalid(f'the {side[:-1]} "{old.key}" is described twice')
        paired[old.key] = replace(
            old,
            type=port.type,
            properties=port.properties,
            max_age=old.max_age if port.max_age is None else port.max_age,
            optional=old.optional or port.optional,
            feedback=old.feedback or port.feedback,
        )
    return tuple(paired.values())
