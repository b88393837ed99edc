"""Hosts that start together, part and meet again restart nothing that works."""

import asyncio
import functools
import itertools

import pytest
from lab import SOAK
from parts import Thermometer, Thermostat
from simulation import violation, violations
from two_hosts import Lan, simulate, start

from peis.configurator import decider
from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need, Offer
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve.decision import Question, search
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port
from peis.runtime.component import acceptance
from peis.runtime.component.component import functionality_of
from peis.space.mesh import Mesh
from peis.space.wire import Card


@pytest.mark.parametrize("seen_first", [[], ["wall"], ["stat"]])
def test_what_another_configurator_starts_during_a_search_is_taken_over(seen_first):
    want = Need.of(Port("", "Heating", {"room": "kitchen"}))
    offers = {"wall": Offer(functionality_of(Thermometer()), {}), "stat": Offer(functionality_of(Thermostat()), {})}
    question = Question(
        Catalogue(offers, {want}, BUILTIN),
        Situation({}, {}, {"wall": 1, "stat": 2}),
        [Demand("warm", (want,), 0, "0.0")],
    )
    theirs = search(question, {}, Settings()).assignments
    ours = decider.Decider(Settings(), lambda: 0, lambda: None)
    asyncio.run(ours.decide(question, {name: theirs[name] for name in seen_first}))
    assert theirs["stat"].tasks and asyncio.run(ours.decide(question, theirs)).assignments == theirs


@pytest.mark.parametrize("is_outrun", [False, True])
def test_what_a_search_releases_is_not_taken_back_as_if_another_had_started_it(is_outrun):
    want = Need.of(Port("", "Heating", {"room": "kitchen"}))

    def question(**parts):
        offers = {name: Offer(functionality_of(each), {}) for name, each in parts.items()}
        situation = Situation({}, {}, dict.fromkeys(parts, 1))
        return Question(Catalogue(offers, {want}, BUILTIN), situation, [Demand("warm", (want,), 0, "0.0")])

    async def decisions():
        searched = asyncio.Event()
        ours = decider.Decider(Settings(), lambda: 0, searched.set)
        deployed = {"stat": search(question(wall=Thermometer(), stat=Thermostat()), {}, Settings()).assignments["stat"]}
        first, second = question(stat=Thermostat()), question(stat=Thermostat())  # the wall has died
        assert (await ours.decide(first, deployed)).assignments == deployed
        ours.search_on(False)
        await searched.wait()
        return [await ours.decide(each, deployed) for each in (second if is_outrun else first, second, second)]

    assert [each.assignments for each in asyncio.run(decisions())] == [{}, {}, {}]


def test_a_consumer_that_started_in_a_cut_does_not_go_to_a_source_that_it_has_only_heard_of(monkeypatch):
    monkeypatch.setattr(Mesh, "_tunnel", lambda *_: None)  # as when the relays that it tries are cut off too
    world, stat = Lan(0), Thermostat()
    with world.playing("pytest"):
        start(world, stat)
        for one, other in itertools.permutations(world.processes, 2):
            if one.machine != other.machine:
                world.stall(one, other, 0, 8 if "stat" in (one.name, other.name) else 5)
        world.run(4)
        assert stat.temperature.source == "spare/reading"
        for process in world.processes:
            mesh = process.node.space.mesh
            mesh.announce(Card(mesh.node, process.machine, (), False), world.now)
        world.run(8)
        assert (stat.temperature.source, stat.starts, stat.stops) == ("wall/reading", 1, 0)


@pytest.mark.parametrize("heals_at", [3.5, 6])
def test_a_consumer_that_has_yet_to_notice_a_cut_does_not_go_back_to_a_source_behind_it(heals_at):
    world, stat = Lan(0), Thermostat()
    with world.playing("pytest"):
        start(world, stat)
        world.run(3)
        for pair in itertools.permutations(map(world.named, ["wall", "configurator-on-hub"])):
            world.stall(*pair, 0, 2.3)
        for pair in itertools.permutations(map(world.named, ["wall", "stat"])):
            world.stall(*pair, 1, heals_at)
        world.run(heals_at)
        assert stat.temperature.source == "spare/reading"
        world.run(2)
        assert (stat.temperature.source, stat.starts, stat.stops) == ("wall/reading", 1, 0)


@pytest.mark.long
@pytest.mark.timeout(1200)
def test_hosts_that_start_together_part_and_meet_never_stop_a_consumer():
    assert violations(range(200 if SOAK else 20), simulate) == []


def is_known(acceptance, owner, _):
    return owner not in acceptance._node.space.directory.dropped


# Each with the number of cuts that it needs.
BUGS = {
    "what another starts during a search is released": (0, (decider, "_is_overtaken", lambda *_: False)),
    "a source that is known counts as reached": (1, (acceptance.Acceptance, "_has_answered", is_known)),
    "a consumer waits only once": (1, (acceptance, "_ASKINGS", 1)),
}


@pytest.mark.soak
@pytest.mark.timeout(600)
@pytest.mark.parametrize("bug", BUGS)
def test_a_run_that_a_planted_bug_breaks_holds_without_it(monkeypatch, bug):
    cuts, patch = BUGS[bug]
    run = functools.partial(simulate, cuts=cuts)
    with monkeypatch.context() as planted:
        planted.setattr(*patch)
        seed = next(seed for seed in range(1000) if "no restart" in (violation(seed, run) or ""))
    assert violation(seed, run) is None
