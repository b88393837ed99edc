"""The search against brute force."""

import itertools
import random

import pytest
from conftest import sized

from peis.configurator.ground import Catalogue, Offer
from peis.configurator.planner import Planner, Situation
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality, Port
from peis.ontology.types import Type

PARENTS = {"A": None, "B": "A", "C": None, "D": "C", "E": None}
ONTOLOGY = BUILTIN.extended({name: Type(parent) for name, parent in PARENTS.items()})
ROOMS = ["x", "y"]


def random_problem(seed):
    rng = random.Random(seed)

    def port(key, rooms, **flags):
        return Port(key, rng.choice(list(PARENTS)), {"room": rng.choice(rooms)} if rng.random() < 0.5 else {}, **flags)

    parts = {
        f"c{number}": Functionality(
            inputs=tuple(
                port(f"i{n}", [*ROOMS, "<room>"], feedback=rng.random() < 0.15) for n in range(rng.choice([0, 1, 1, 2]))
            ),
            outputs=tuple(port(f"o{n}", [*ROOMS, "<room>"]) for n in range(rng.choice([1, 2, 3]))),
            cost=rng.choice([0, 1, 1, 2, 3.5, 8]),
            uses=tuple(rng.sample(["arm", "base"], rng.choice([0, 0, 1]))),
        )
        for number in range(7)
    }
    parts["rooms"] = Functionality(outputs=tuple(Port(room, "Mass", {"room": room}) for room in ROOMS))
    return parts, [port(f"w{n}", ROOMS) for n in range(rng.choice([1, 2]))]


def fits(output, output_room, need, need_room):
    def room(port, bound):
        return port.properties.get("room", "").replace("<room>", bound)

    same_kind = need.type in (output.type, PARENTS.get(output.type))
    return same_kind and room(need, need_room) in ("", room(output, output_room))


def works(chosen, wants):
    def met(need, room, by):
        return any(fits(output, its_room, need, room) for part, its_room in by for output in part.outputs)

    resources = [resource for part, _ in chosen for resource in part.uses]
    started = []
    for _ in chosen:
        started = [(p, room) for p, room in chosen if all(n.feedback or met(n, room, started) for n in p.inputs)]
    needs = [(want, "") for want in wants] + [(need, room) for part, room in chosen for need in part.inputs]
    return len(set(resources)) == len(resources) and started == chosen and all(met(*n, chosen) for n in needs)


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_plan_is_the_cheapest_that_works():
    outcomes = []
    for seed in range(sized(3000)):
        parts, wants = random_problem(seed)
        choices = [[None, *((part, room) for room in (ROOMS if part.variables else [""]))] for part in parts.values()]
        selections = ([each for each in selection if each] for selection in itertools.product(*choices))
        best = min((sum(p.cost for p, _ in chosen) for chosen in selections if works(chosen, wants)), default=None)

        catalogue = Catalogue({name: Offer(part) for name, part in parts.items()}, wants, ONTOLOGY)
        plan = Planner(catalogue, Situation()).plan("task", wants)
        assert (plan and plan.cost) == best, f"seed {seed}"
        if plan:
            assert plan.optimal
            assert works([(parts[option.name], option.bound.get("room", "")) for option in plan.links], wants)
        outcomes.append(plan is None)
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9


def test_a_cycle_never_justifies_itself():
    def part(needs, provides, cost):
        return Offer(Functionality(tuple(Port(t, t) for t in needs), (Port(provides, provides),), cost))

    offers = {"hen": part("C", "E", 1), "egg": part("E", "C", 1), "shop": part("", "C", 10)}
    wants = [Port("E", "E")]
    plan = Planner(Catalogue(offers, wants, ONTOLOGY), Situation()).plan("task", wants)
    assert [option.name for option in plan.links] == ["shop", "hen"]
