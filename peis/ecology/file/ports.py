"""The file's word on a class's ports."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from peis.ecology.file.declaration import Declaration
from peis.errors import Invalid, suggest
from peis.ontology.classes import mismatch
from peis.ontology.functionality import Port, variable
from peis.ontology.types import Ontology, Shape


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
        for option in (each for each in ("many", "command", "writable") if getattr(port, each) > getattr(old, each)):
            raise Invalid(f'the {side[:-1]} "{old.key}" cannot be made `{option}`: that is for its class to say')
        paired[old.key] = replace(
            old,
            type=port.type,
            properties=port.properties,
            max_age=old.max_age if port.max_age is None else port.max_age,
            optional=old.optional or port.optional or (old.many and not port.at_least),
            feedback=old.feedback or port.feedback,
            at_least=old.at_least if port.at_least == 1 else port.at_least,
            at_most=port.at_most or old.at_most,
            wait=old.wait and port.wait,
            safe=old.safe if port.safe is None else port.safe,
        )
    return tuple(paired.values())


def misfits(components: Mapping[str, Declaration], ontology: Ontology) -> Iterator[tuple[str, str]]:
    """Yield a component and a sentence for each input that could be linked to an output whose class disagrees."""
    described = {name: each.functionality for name, each in components.items()}
    classes = {type for each in described.values() for type in each.types}

    def shape(name: str, port: Port) -> Shape:
        own = described[name].types.get(port.type)
        return own.shape or "any" if own else ontology.shape(port.type)

    outputs = [(name, port) for name, each in described.items() for port in each.outputs]
    typed = [(name, port) for name, port in outputs if port.type in classes]
    for name, functionality in described.items():
        for need in functionality.inputs:
            for owner, output in outputs if need.type in classes else typed:
                if _could_feed(output, need, ontology) and (why := mismatch(shape(owner, output), shape(name, need))):
                    advice = f"Make them agree on what a {need.type} is, or rename the class."
                    yield name, f'the input "{need.key}" cannot read {owner}/{output.key}: {why}. {advice}'
                    break


def _could_feed(output: Port, need: Port, ontology: Ontology) -> bool:
    pairs = ((output.properties.get(name), wanted) for name, wanted in need.properties.items())
    return ontology.is_a(output.type, need.type) and all(
        given is not None and (given == wanted or variable(given) or variable(wanted)) for given, wanted in pairs
    )
