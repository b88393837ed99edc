"""Links as an ecology file writes them."""

from collections.abc import Mapping, Set

from peis.ecology.file.declaration import Declaration
from peis.errors import Invalid, suggest
from peis.ontology.frames import frame_of, spatial_kind
from peis.ontology.functionality import Port, variable
from peis.ontology.types import Ontology
from peis.space.address import check_address


def read_link(
    consumer: str, provider: str, components: Mapping[str, Declaration], broken: Set[str], ontology: Ontology
) -> None:
    """Add a link to its consumer, or raise. Of `broken` components, a mistake has been told already."""
    check_address(consumer)
    check_address(provider)
    (name, _, key), (owner, _, output) = consumer.partition("/"), provider.partition("/")
    if name in broken:
        return
    if name not in components:
        raise Invalid(f'there is no component "{name}".{suggest(name, components)}')
    inputs = {port.key: port for port in components[name].functionality.inputs}
    if key not in inputs:
        raise Invalid(f'{name} has no input "{key}".{suggest(key, inputs)}')
    if key in components[name].links:
        raise Invalid(f'the input "{key}" takes one source')
    components[name].links[inputs[key].link_key(provider)] = provider
    if owner not in components and owner not in broken:
        raise Invalid(
            f'there is no component "{owner}".{suggest(owner, components)}'
            f" If it is started elsewhere, list it as `{owner}:` under components."
        )
    if owner in components and (ports := components[owner].functionality.outputs):
        outputs = {port.key: port for port in ports}
        if output not in outputs:
            raise Invalid(f'{owner} has no output "{output}".{suggest(output, outputs)}')
        if not ontology.is_a(outputs[output].type, inputs[key].type):
            raise Invalid(f"{provider} is a {outputs[output].type}, and the input needs a {inputs[key].type}")
        if inputs[key].command or components[name].functionality.is_program:
            _check_frames(provider, outputs[output], inputs[key], ontology)
    if inputs[key].command:
        _check_commander(name, provider, components)


def _check_frames(address: str, output: Port, input: Port, ontology: Ontology) -> None:
    if kind := spatial_kind(input.type, ontology):
        given, needed = frame_of(kind, output.properties), frame_of(kind, input.properties)
        if given != needed and not (variable(given) or variable(needed)):
            raise Invalid(
                f"{address} is in the frame {given}, and the input needs {needed}."
                " Values are not converted for a program or a command."
            )


def _check_commander(name: str, address: str, components: Mapping[str, Declaration]) -> None:
    for other in components.values():
        commands = (port for port in other.functionality.inputs if port.command)
        if other.name != name and any(address in port.linked(other.links) for port in commands):
            raise Invalid(f"{other.name} commands {address} already")
