"""What in a valid file is probably a slip. None is an error, as the file need not hold the whole ecology."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from peis.ecology.file.declaration import Declaration, Ecology
from peis.ecology.file.slips import slips
from peis.errors import closest, suggest
from peis.ontology import conditions
from peis.ontology.builtin import BUILTIN
from peis.ontology.frames import FRAME, TRANSFORM, TRUNK, Edge
from peis.ontology.functionality import VARIABLE, Port
from peis.ontology.near_misses import Names, values_in
from peis.ontology.types import misfit


def doubts(ecology: Ecology) -> list[str]:
    kinds = _of_conditions, _of_owners, _of_sets, _of_roles, _of_frames, _of_robots, _of_rivals
    return [*(slip.text for slip in slips(ecology)), *(doubt for kind in kinds for doubt in kind(ecology))]


def _outputs(ecology: Ecology, owner: str) -> dict[str, Port]:
    ports = ecology.components[owner].functionality.outputs if owner in ecology.components else ()
    return {port.key: port for port in ports}


def _of_conditions(ecology: Ecology) -> Iterator[str]:
    tests = [(name, each.functionality.when) for name, each in ecology.components.items()]
    tests += [(name, each.when) for name, each in ecology.rules.items()]
    tests += [(name, step.until) for name, each in ecology.tasks.items() for step in each.steps]
    tests += [(name, each.during) for name, each in ecology.tasks.items()]
    tests += [(name, step.set) for name, each in ecology.tasks.items() for step in each.steps]
    for name, address, test in ((name, *condition) for name, each in tests for condition in each.items()):
        owner, _, key = address.partition("/")
        keys = list(_outputs(ecology, owner))
        # A component may put keys that are no ports, so only a near miss is worth a word.
        if key not in keys and closest(key, keys):
            yield f'{name} depends on {address}, and {owner} has no output "{key}".{suggest(key, keys)}'
        if not conditions.can_hold(test):
            yield f"{name} asks for an unknown value at {address}, and no condition holds for one"


def _of_owners(ecology: Ecology) -> Iterator[str]:
    known = {*ecology.components, *ecology.placements}  # also those of other hosts
    for name, task in ecology.tasks.items():
        owners = {address.partition("/")[0] for step in task.steps for address in (*step.set, *step.call)}
        for owner in sorted(owners):
            if owner not in known and "<" not in owner and closest(owner, known):
                yield f'{name} needs "{owner}", which the file lacks.{suggest(owner, known)}'


def _of_sets(ecology: Ecology) -> Iterator[str]:
    """The value is not repeated, as it may be a door's code."""
    ontology = BUILTIN.extended(ecology.types)
    sets = [(name, *each) for name, task in ecology.tasks.items() for step in task.steps for each in step.set.items()]
    for name, address, value in sets:
        owner, _, key = address.partition("/")
        if not (port := _outputs(ecology, owner).get(key)) or VARIABLE.search(str(value)):
            continue
        if misfit(value, shape := ontology.shape(port.type)):
            advice = " Write true or false." if shape == "boolean" else " See `peis types`."
            yield f"{name} sets {address} to a value that is no {port.type}, so it will never be done.{advice}"


def _of_roles(ecology: Ecology) -> Iterator[str]:
    known = {*ecology.components, *ecology.placements}
    for name, rights in (ecology.roles or {}).items():
        for pattern in dict.fromkeys((*rights.read.patterns, *rights.command.patterns)):
            owner = pattern.partition("/")[0]
            if owner not in known and "*" not in owner and closest(owner, known):
                yield f'the role "{name}" names "{owner}", which the file lacks.{suggest(owner, known)}'


def _of_frames(ecology: Ecology) -> Iterator[str]:
    """A transform that is the wrong way round is still taken, and would misplace everything that goes through it."""
    described = [(name, each.functionality) for name, each in ecology.components.items()]
    ports = [(name, port) for name, each in described for port in each.inputs + each.outputs]
    known = sorted({*TRUNK, *(port.properties[FRAME] for _, port in ports if FRAME in port.properties)})
    edges = [(name, edge) for name, port in ports if port.type == TRANSFORM and (edge := Edge.given_by(port))]
    mentions = Counter(frame for _, edge in edges for frame in edge[:2])
    for name, edge in edges:
        if edge.parent in TRUNK and edge.child in TRUNK[: TRUNK.index(edge.parent)]:
            yield f"{name} gives the pose of {edge.child} in {edge.parent}. Are its parent and child swapped?"
        for frame in (each for each in edge[:2] if mentions[each] == 1 and each not in known):
            # Frames' names are much alike, as base_link and camera_link are, so only a very near miss counts.
            if meant := get_close_matches(frame, [each for each in known if each not in edge[:2]], cutoff=0.8):
                yield f'{name} names the frame "{frame}", which no value is in.{suggest(frame, meant)}'


def _transforms(ecology: Ecology) -> Iterator[tuple[Declaration, Edge]]:
    for each in ecology.components.values():
        for port in each.functionality.outputs:
            if port.type == TRANSFORM and (edge := Edge.given_by(port)):
                yield each, edge


def _of_robots(ecology: Ecology) -> Iterator[str]:
    described = [each.functionality for each in ecology.components.values()]
    ports = (port for each in described for port in each.inputs + each.outputs if port.type != TRANSFORM)
    robots = Names("of", values_in(ports).get("of", ()))
    for each, edge in _transforms(ecology):
        if not VARIABLE.search(edge.of) and (meant := robots.meant(edge.of)):
            yield f'{each.name} is a transform of "{edge.of}", which has no values to place. Did you mean "{meant}"?'


def _of_rivals(ecology: Ecology) -> Iterator[str]:
    """A transform that needs no input is made of its settings, so two that differ in those cannot both be true."""
    first: dict[tuple[str, Edge], Declaration] = {}
    for each, edge in _transforms(ecology):
        if each.use and not (each.functionality.inputs or each.functionality.when):
            other = first.setdefault((each.use, edge), each)
            ours, theirs = each.settings, other.settings
            if keys := [key for key in ours | theirs if (ours.get(key) or 0) != (theirs.get(key) or 0)]:
                yield (
                    f"{other.name} and {each.name} both give {edge.port}, but differ in {', '.join(keys)}."
                    " Either may be used, so keep one."
                )
