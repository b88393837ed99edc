"""The search against brute force."""

import heapq
import itertools
import random

import pytest
from lab import sized
from msgspec.structs import replace

from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need, Offer
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve.decision import Question, repair, search
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Functionality, Port
from peis.ontology.types import Type
from peis.reasons import Kind, because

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


def problem_with_every_port(seed):
    rng = random.Random(seed)
    parts, wants = random_problem(seed)

    def changed(port):
        many, command = rng.random() < 0.3, rng.random() < 0.4
        return replace(port, many=many, at_least=rng.choice([1, 2]) if many else 1, command=command)

    for name, part in parts.items():
        outputs = tuple(replace(port, writable=rng.random() < 0.5) for port in part.outputs)
        parts[name] = replace(part, inputs=tuple(map(changed, part.inputs)), outputs=outputs, uses=())
    return parts, wants


def fits(output, output_room, need, need_room):
    def room(port, bound):
        return port.properties.get("room", "").replace("<room>", bound)

    same_kind = need.type in (output.type, PARENTS.get(output.type))
    return same_kind and room(need, need_room) in ("", room(output, output_room))


def works(chosen, wants):
    def sources(need, room, by, itself=None):
        return [
            (id(part), output.key)
            for part, its_room in by
            for output in part.outputs
            if fits(output, its_room, need, room) and not (need.many and part.uses)
            if not need.command or (output.writable and part is not itself)
        ]

    def can_be_apart(choices):
        return any(len(set(pick)) == len(pick) for pick in itertools.product(*choices))

    def is_fed(part, room, started):
        inputs = [need for need in part.inputs if not need.command]
        found = [(need, sources(need, room, chosen if need.feedback else started)) for need in inputs]
        single = [[(need.type, source) for source in each] for need, each in found if not need.many]
        return can_be_apart(single) and all(len(each) >= need.at_least for need, each in found)

    resources = [resource for part, _ in chosen for resource in part.uses]
    if len(set(resources)) < len(resources) or not all(sources(want, "", chosen) for want in wants):
        return False
    started = []
    for _ in chosen:
        started = [(part, room) for part, room in chosen if is_fed(part, room, started)]
    commands = [(n, room, part) for part, room in chosen for n in part.inputs if n.command for _ in range(n.at_least)]
    return started == chosen and can_be_apart([sources(need, room, chosen, part) for need, room, part in commands])


def decide(parts, tasks, strategy="hybrid", priorities=None, deadline=100):
    demands = [
        Demand(name, tuple(map(Need.of, wants)), (priorities or {}).get(name, 0)) for name, wants in tasks.items()
    ]
    offers = {name: Offer(part) for name, part in parts.items()}
    catalogue = Catalogue(offers, [need for demand in demands for need in demand.wants], ONTOLOGY)
    return search(Question(catalogue, Situation(), demands), {}, Settings(strategy, deadline))


def assert_sound(plan):
    """Each input is linked to an output that fits it, and only feedback comes from later in the order."""
    order = list(plan.links)
    for option, sources in plan.links.items():
        for link, source in sources.items():
            port = next(each for each in option.functionality.inputs if each.key == option.key_of(link))
            provider, key = source.option, source.address.partition("/")[2]
            assert fits(next(each for each in provider.functionality.outputs if each.key == key), "", port, "")
            assert order.index(provider) < (len(order) if port.feedback or port.command else order.index(option))
        for port in option.functionality.inputs:
            assert len(port.linked({link: source.address for link, source in sources.items()})) >= port.at_least
    commanded = [s.address for o, each in plan.links.items() for link, s in each.items() if o.need_of(link).commander]
    assert len(set(commanded)) == len(commanded)


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("problem", [random_problem, problem_with_every_port])
def test_the_plan_is_the_cheapest_that_works(problem):
    unsolvable = missed = 0
    for seed in range(sized(3000)):
        parts, wants = problem(seed)
        choices = [[None, *((part, room) for room in (ROOMS if part.variables else [""]))] for part in parts.values()]
        selections = ([each for each in selection if each] for selection in itertools.product(*choices))
        best = min((sum(p.cost for p, _ in chosen) for chosen in selections if works(chosen, wants)), default=None)

        for strategy in ("plan", "hybrid", "reactive"):
            decision = decide(parts, {"task": wants}, strategy)
            if plan := decision.configuration("task"):
                assert works([(parts[option.name], option.bound.get("room", "")) for option in plan.links], wants)
                assert_sound(plan)
            cost = plan and sum(option.functionality.cost for option in plan.essential)
            if strategy == "reactive":
                missed += cost != best
            else:
                assert cost == best, f"seed {seed}"
                assert plan.found.proved if plan else not decision.allocation.unproved
        unsolvable += best is None
    assert 0.1 < unsolvable / sized(3000) < 0.9
    assert 0 < missed / sized(3000) < 0.5


@pytest.mark.long
@pytest.mark.timeout(900)
def test_several_tasks_never_share_a_resource_and_a_second_search_moves_nothing():
    served = set()
    for seed in range(sized(2000)):
        rng = random.Random(seed)
        parts = random_problem(seed)[0] | {f"d{name}": each for name, each in random_problem(-seed - 1)[0].items()}
        tasks = {f"t{number}": random_problem(seed * 7 + number)[1][:1] for number in range(3)}
        priorities = dict(zip(tasks, sorted(rng.choices([0, 0, 1], k=3), reverse=True), strict=True))
        first = decide(parts, tasks, priorities=priorities)
        down = {rng.choice(first.question.catalogue.options): because(Kind.SILENT)}
        broken = first.question._replace(situation=Situation(down))
        repaired = repair(broken, first.assignments, Settings(), or_start=False)
        for decision in (first, repaired):
            plans = decision.allocation.configurations.values()
            users = [resource for plan in plans for option in plan.links for resource in option.functionality.uses]
            assert len(users) == len(set(users)), f"seed {seed}"
            options = {option for plan in plans for option in plan.links}
            assert len({option.name for option in options}) == len(options)
            assert options.isdisjoint(decision.question.situation.barred)
            for plan in plans:
                assert_sound(plan)
        assert bool(first.configuration("t0")) == bool(decide(parts, {"t0": tasks["t0"]}).configuration("t0"))
        second = search(first.question, first.assignments, Settings())
        assert search(first.question, second.assignments, Settings()).assignments == second.assignments, seed
        assert repair(first.question, first.assignments, Settings(), False).assignments == first.assignments
        served.add(len(first.allocation.configurations))
    assert served == {0, 1, 2, 3}


def part(needs, provides, cost=1, uses=""):
    ports = [tuple(Port(type, type) for type in each.split()) for each in (needs, provides)]
    return Functionality(*ports, cost, tuple(uses.split()))


def chosen(parts, strategy="hybrid", priorities=None, **tasks):
    decision = decide(parts, {name: part("", wants).outputs for name, wants in tasks.items()}, strategy, priorities)
    return [plan and " ".join(plan.chosen) for plan in map(decision.configuration, tasks)]


@pytest.mark.parametrize("strategy", ["plan", "hybrid", "reactive"])
def test_a_cycle_never_justifies_itself(strategy):
    parts = {"hen": part("C", "E"), "egg": part("E", "C"), "shop": part("", "C", 10)}
    assert chosen(parts, strategy, task="E") == ["shop hen"]


@pytest.mark.parametrize("strategy", ["hybrid", "reactive"])
def test_a_chain_may_be_deeper_than_pythons_stack(strategy):
    parts = {f"c{n}": part(f"T{n - 1}" if n else "", f"T{n}") for n in range(1500)}
    assert chosen(parts, strategy, task="T1499") == [" ".join(parts)]


def test_the_reactive_strategy_backs_up_but_misses_what_the_search_finds():
    parts = {"dead-end": part("X", "E", 0), "near": part("C", "E"), "dear": part("", "C", 9), "far": part("", "E", 3)}
    assert (chosen(parts, "reactive", task="E"), chosen(parts, task="E")) == (["dear near"], ["far"])
    parts = {"greedy": part("", "E", 1, "arm"), "modest": part("", "E", 2), "only": part("", "C", 1, "arm")}
    assert (chosen(parts, "reactive", task="E C"), chosen(parts, task="E C")) == ([None], ["modest only"])


@pytest.mark.parametrize("priorities", [{}, {"one": 1}])
def test_tasks_share_what_neither_would_pay_for_alone(priorities):
    parts = {"c": part("", "C", 3), "e": part("", "E", 3), "both": part("", "C E", 4)}
    assert chosen(parts, priorities=priorities, one="C", two="E") == ["both", "both"]


def test_equals_make_room_for_each_other_and_the_more_urgent_does_not():
    parts = {"cheap": part("", "E", 1, "arm"), "dear": part("", "E", 5), "only": part("", "C", 1, "arm")}
    assert chosen(parts, one="E", two="C") == ["dear", "only"]
    assert chosen(parts, priorities={"one": 1}, one="E", two="C") == ["cheap", None]


def test_a_search_that_runs_out_of_time_gives_a_working_answer_and_does_not_call_it_proved():
    parts = {"near": part("C", "E"), "dear": part("", "C", 9), "far": part("", "E", 3)}
    plan = decide(parts, {"task": [Port("E", "E")]}, deadline=1e-9).configuration("task")
    assert (plan.chosen, plan.found.proved) == (["far"], False)


@pytest.mark.long
@pytest.mark.timeout(900)
def test_dense_cycles_give_the_optimum_of_a_search_over_sets_of_types():
    def least(parts, wanted):
        heap, seen = [(0, ())], set()
        while heap:
            cost, made = heapq.heappop(heap)
            if wanted <= set(made):
                return cost
            for each in parts.values() if made not in seen else ():
                if all(port.type in made for port in each.inputs):
                    heapq.heappush(heap, (cost + each.cost, tuple(sorted({*made, *(p.type for p in each.outputs)}))))
            seen.add(made)
        return None

    for seed in range(sized(300)):
        rng, types = random.Random(seed), [f"T{number}" for number in range(10)]
        parts = {"given": part("", "T0 T1")}
        for number in range(40):
            ports = (" ".join(rng.sample(types, rng.randint(1, 2))) for _ in "io")
            parts[f"c{number}"] = part(*ports, rng.choice([0, 0.5, 1, 2, 5, 9]))
        decision = decide(parts, {"task": part("", "T7 T8 T9").outputs})
        plan = decision.configuration("task")
        assert (plan and decision.allocation.cost(plan)) == least(parts, {"T7", "T8", "T9"}), f"seed {seed}"


def test_an_equal_leaves_a_resources_user_to_the_task_that_has_no_other_way():
    parts = {"robot": part("", "C E", 1, "wheels"), "scale": part("", "C", 2)}
    assert chosen(parts, one="C", two="E") == ["scale", "robot"]


@pytest.mark.parametrize("strategy", ["plan", "hybrid"])
@pytest.mark.parametrize("room", [{}, {"room": "x"}])
def test_feedback_of_an_inputs_own_type_may_come_from_downstream(strategy, room):
    inputs = Port("start", "B"), Port("again", "B", room, feedback=True)
    parts = {
        "source": Functionality(outputs=(Port("out", "B"),)),
        "filter": Functionality(inputs=inputs, outputs=(Port("out", "C"),)),
        "model": Functionality(inputs=(Port("in", "C"),), outputs=(Port("out", "B", {"room": "x"}),)),
    }
    decision = decide(parts, {"task": [Port("want", "C")]}, strategy)
    assert decision.assignments["filter"].links == {"start": "source/out", "again": "model/out"}


def test_an_input_and_narrower_feedback_are_not_both_planned_on_the_one_source_that_fits_both():
    inputs = Port("start", "B"), Port("again", "B", {"room": "x"}, feedback=True)
    parts = {
        "both": Functionality(outputs=(Port("out", "B", {"room": "x"}),), cost=1),
        "other": Functionality(outputs=(Port("out", "B"),), cost=5),
        "filter": Functionality(inputs=inputs, outputs=(Port("out", "C"),)),
    }
    decision = decide(parts, {"task": [Port("want", "C")]})
    assert decision.assignments["filter"].links == {"start": "other/out", "again": "both/out"}


def test_two_commands_that_one_cheap_device_fits_get_a_device_each():
    inputs = Port("kind", "B", command=True), Port("place", "A", {"room": "y"}, command=True)
    parts = {
        "both": Functionality(outputs=(Port("out", "B", {"room": "y"}, writable=True),), cost=1),
        "other": Functionality(outputs=(Port("out", "B", writable=True),), cost=5),
        "controller": Functionality(inputs=inputs, outputs=(Port("out", "C"),)),
    }
    decision = decide(parts, {"task": [Port("want", "C")]})
    assert decision.assignments["controller"].links == {"kind": "other/out", "place": "both/out"}


def test_inputs_of_different_types_share_sources_though_each_has_a_rival():
    asked = {"room": "x"}, {"maker": "x"}
    inputs = tuple(Port(f"{type}{n}", type, properties) for type in "AB" for n, properties in enumerate(asked))
    parts = {f"s{n}": Functionality(outputs=(Port("out", "B", properties),)) for n, properties in enumerate(asked)}
    parts["user"] = Functionality(inputs=inputs, outputs=(Port("out", "C"),))
    decision = decide(parts, {"task": [Port("want", "C")]})
    assert decision.assignments["user"].links == {"A0": "s0/out", "A1": "s1/out", "B0": "s0/out", "B1": "s1/out"}


def test_an_input_does_not_count_on_a_source_that_starts_after_it():
    inputs = Port("start", "A"), Port("again", "A", {"room": "y"}, feedback=True)
    parts = {
        "loop": Functionality(inputs=inputs, outputs=(Port("out", "B"), Port("echo", "A", {"room": "<room>"}))),
        "source": Functionality(outputs=(Port("out", "A", {"room": "y"}),)),
    }
    decision = decide(parts, {"task": [Port("want", "B")]})
    assert decision.assignments["loop"].links == {"start": "source/out", "again": "loop/echo"}
    assert repair(decision.question, decision.assignments, Settings(), False).assignments == decision.assignments


@pytest.mark.long
@pytest.mark.parametrize("are_commands", [False, True])
def test_inputs_that_ask_for_different_properties_get_the_cheapest_sources_of_their_own(are_commands):
    def drawn(rng, share):
        return {name: rng.choice("xxy") for name in ("room", "maker", "floor") if rng.random() < share}

    solved = 0
    for seed in range(sized(500)):
        rng = random.Random(seed)
        inputs = tuple(Port(f"i{n}", "B", drawn(rng, 0.35), command=are_commands) for n in range(3))
        outputs = [Port("out", "B", drawn(rng, 0.8), writable=True) for _ in range(5)]
        sources = {f"s{n}": Functionality(outputs=(each,), cost=2**n) for n, each in enumerate(outputs)}
        costs = [
            sum(each.cost for each in picked)
            for picked in itertools.permutations(sources.values(), 3)
            if all(a.properties.items() <= b.outputs[0].properties.items() for a, b in zip(inputs, picked, strict=True))
        ]
        parts = sources | {"user": Functionality(inputs=inputs, outputs=(Port("out", "C"),), cost=0)}
        decision = decide(parts, {"task": [Port("want", "C")]})
        plan = decision.configuration("task")
        assert (plan and decision.allocation.cost(plan)) == min(costs, default=None), f"seed {seed}"
        assert repair(decision.question, decision.assignments, Settings(), False).assignments == decision.assignments
        solved += bool(plan)
    assert solved > sized(500) / 4
