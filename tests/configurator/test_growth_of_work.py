"""Work that must not grow with the size of the ecology is counted, and its shortcuts are held against the long way."""

import asyncio
import json
import random
from collections import Counter

import pytest
from lab import sized
from msgspec.structs import replace
from test_planner import decide, part, random_problem

import peis
from peis.configurator import decider, pacing
from peis.configurator.component import Configurator
from peis.configurator.deploy.deployment import Deployment
from peis.configurator.explain import prospects, reporter
from peis.configurator.model.binding import Binder
from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need, Offer
from peis.configurator.model.settings import Settings
from peis.configurator.observe import obstacles, suspects
from peis.configurator.observe.registry import Registry
from peis.configurator.solve import reactive
from peis.configurator.solve.bystanders import Bystanders
from peis.configurator.solve.planner import Planner
from peis.configurator.solve.program import Program
from peis.configurator.solve.scarcity import Scarcity
from peis.ecology.file.load import load
from peis.ecology.file.preview import Preview
from peis.ecology.file.weak_points import weak_points
from peis.errors import closest
from peis.ontology.functionality import Functionality, Port
from peis.runtime.member.view import View
from peis.runtime.system import Device
from peis.testing import in_memory


@pytest.fixture
def count(monkeypatch):
    """`count(owner, name)` counts the calls of a function, or what `weigh` makes of them, in `count.of[name]`."""

    def watch(owner, name, weigh=lambda *_: 1):
        original = getattr(owner, name)

        def counted(*arguments, **options):
            watch.of[name] += weigh(*arguments)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)

    watch.of = Counter()
    return watch


def in_room(type, room="<room>"):
    return Port(type, type, {"room": room})


def sensors(size):
    return {f"t{n}": Functionality(outputs=(in_room("A", f"r{n}"),)) for n in range(size)}


QUEUES = {
    "robots": lambda n: {f"b{n}": Functionality(outputs=(in_room("C"),), uses=(f"base{n}", f"arm{n}"))},
    "one binding at a time": lambda n: {f"b{n}": Functionality((in_room("A"),), (in_room("C"),))},
    "a door for each room": lambda n: {f"b{n}": Functionality(outputs=(in_room("C"),), uses=(f"base{n}", "<room>"))},
    "two drivers of each robot": lambda n: {
        f"{kind}{n}": Functionality(outputs=(in_room("C"),), uses=(f"base{n}",)) for kind in "bc"
    },
    "a robot behind a planner": lambda n: {
        f"b{n}": Functionality(outputs=(in_room("E"),), uses=(f"base{n}",)),
        **{f"p{r}": Functionality((in_room("E", f"r{r}"),), (in_room("C", f"r{r}"),)) for r in range(40)},
    },
}


@pytest.mark.parametrize("kind", QUEUES)
def test_the_jobs_that_queue_for_three_robots_take_no_search_each(count, kind):
    count(Program, "solve")
    count(reactive, "resolve")
    parts = sensors(40) | QUEUES[kind](0) | QUEUES[kind](1) | QUEUES[kind](2)
    decision = decide(parts, {f"job{n}": [in_room("C", f"r{n}")] for n in range(40)})
    assert list(decision.allocation.configurations) == ["job0", "job1", "job2"]
    assert count.of["solve"] <= 3
    assert count.of["resolve"] < 15


@pytest.mark.long
def test_counting_rules_out_only_what_a_search_would(monkeypatch):
    rules_out, ruled_out = Scarcity.rules_out, Counter()

    def noted(self, demand):
        ruled_out[answer := rules_out(self, demand)] += 1
        return answer

    for seed in range(sized(200)):
        parts = random_problem(seed)[0] | {f"d{name}": each for name, each in random_problem(-seed - 1)[0].items()}
        tasks = {f"t{number}": random_problem(seed * 7 + number)[1][:1] for number in range(5)}
        monkeypatch.setattr(Scarcity, "rules_out", noted)
        quick = decide(parts, tasks).assignments
        monkeypatch.setattr(Scarcity, "rules_out", lambda *_: False)
        assert quick == decide(parts, tasks).assignments, seed
    assert ruled_out[True]


class Robot(peis.Component):
    heating = peis.Output("Heating", room="<room>")

    async def run(self):
        self.heating.put(True)
        await asyncio.Future()


@in_memory
async def test_a_handover_explains_few_jobs_and_whoever_asks_hears_of_the_new_holder(ecology, count):
    await ecology.add("robot", Robot(), uses=["base"])
    wants = {f"job{n}": [{"key": "", "type": "Heating", "properties": {"room": f"r{n}"}}] for n in range(100)}
    tasks = {name: {"steps": [{"want": want}], "start": True} for name, want in wants.items()}
    await ecology.add("configurator", Configurator(tasks=tasks))
    await ecology.task("job0", "running")
    await asyncio.sleep(5)
    count(decider, "explain")
    count(reporter, "_blank")
    count(Binder, "option")
    await ecology.stop("job0")
    await ecology.task("job1", "running")
    assert count.of["explain"] < 50
    assert count.of["_blank"] < 50
    assert count.of["option"] == 0

    began = ecology.now
    assert (await ecology.me.tasks.report("job99")).obstacle.facts["task"] == "job1"
    assert ecology.now - began < 0.1
    await ecology.stop("job1")
    await ecology.until("configurator/@task/job99", lambda report: "job2" in report["alternatives"][0]["reason"], 2)


@pytest.mark.parametrize("what", ["stop", "condition", "loss", "urgent start"])
@in_memory
async def test_a_stream_of_starts_holds_up_nothing_else(ecology, monkeypatch, what):
    monkeypatch.setattr(pacing, "_QUICK", -1)  # on a virtual clock, a look takes no time
    me, job = ecology.me, {"type": "Heating", "room": "hall"}
    me.put("clear", True)
    await ecology.add("robot", Robot(), uses=["base"], when={"test/clear": True})
    await ecology.start("first", job)
    await ecology.task("first", "running")
    await asyncio.sleep(5)
    look, starts = Configurator._look, iter(range(1000))

    async def slow(self):
        await me.tasks.start(f"job{next(starts)}", "Mass")  # each look finds that another has come meanwhile
        return await look(self)

    with monkeypatch.context() as patch:
        patch.setattr(Configurator, "_look", slow)
        await me.tasks.start("job", "Mass")
        await asyncio.sleep(0.005)
    began = ecology.now
    if what == "stop":
        await me.call("configurator/stop", "first")
    elif what == "condition":
        me.put("clear", False)
    elif what == "loss":
        await ecology.remove("robot")
    else:
        await me.tasks.start("urgent", job, priority=9)
    await ecology.until("configurator/@task/first", lambda report: report["state"] != "running")
    assert ecology.now - began < 0.01


@in_memory
async def test_a_stream_of_starts_with_rising_priorities_is_planned_in_few_looks(ecology, monkeypatch, count):
    monkeypatch.setattr(pacing, "_QUICK", -1)
    await ecology.add("robot", Robot(), uses=["base"])
    await ecology.start("first", {"type": "Heating", "room": "hall"})
    await ecology.task("first", "running")
    count(decider, "repair")
    for n in range(40):
        await ecology.me.tasks.start(f"job{n}", f"Heating(room=r{n})", priority=n)
        await asyncio.sleep(0.005)
    began = ecology.now
    await ecology.task("job39", "running")
    assert ecology.now - began < 0.1
    assert count.of["repair"] < 20


class Thermometer(peis.Component):
    reading = peis.Output("Temperature")

    async def run(self):
        self.reading.put(19)
        await asyncio.Future()


@in_memory
async def test_a_repair_does_no_work_for_the_components_that_have_no_part_in_it(ecology, count):
    for n in range(60):
        await ecology.add(f"other{n}", Thermometer())
    await ecology.add("robot", Robot())
    await ecology.add("spare", Robot(), cost=5)
    await ecology.start("job", {"type": "Heating", "room": "hall"})
    await ecology.task("job", "running")
    await asyncio.sleep(5)
    steps = (Registry, "_entry"), (obstacles, "_of_component"), (suspects, "gone_outputs"), (Deployment, "_target")
    for step in (*steps, (Bystanders, "added")):
        count(*step)
    await ecology.remove("robot")
    await ecology.until("configurator/@task/job", lambda r: (r["state"], r["components"]) == ("running", ["spare"]))
    assert len(count.of) == 5
    assert max(count.of.values()) < 30


@pytest.mark.parametrize(("age", "joining", "waits"), [(0, 10, 1), (0, 0, 15), (20, 0, 0)])
@in_memory
async def test_the_first_plan_waits_a_while_for_a_crowd_that_is_joining(ecology, age, joining, waits):
    ecology.me.put("@device/bridge", Device("running", [f"c{n}" for n in range(110)], pid=1))
    await asyncio.sleep(age)
    began = ecology.now
    await ecology.add("configurator", Configurator())
    ready = asyncio.create_task(ecology.me.call("configurator/ready", timeout=30))
    for n in range(joining):
        await asyncio.sleep(0.11)
        await ecology.add(f"c{n}", Thermometer())
    await ready
    planned = (await ecology.me.get("configurator/@types")).age
    assert ecology.now - planned - began == pytest.approx(waits, abs=0.2)


@in_memory
async def test_a_long_task_is_not_read_back_at_each_step(ecology, count):
    ecology.me.put("go", True)
    await ecology.add("configurator", Configurator(tasks={"job": {"steps": [{"until": {"test/go": True}}] * 20}}))
    await ecology.task("job", "stopped")
    count(View, "_note", lambda _, update: update.key == "@request/job")
    await ecology.me.tasks.start("job")
    await ecology.task("job", "done")
    assert count.of == {"_note": 0}


def test_what_any_thermostat_affords_in_any_room_takes_work_for_each_room_only(count):
    thermostats = {f"s{n}": Functionality((in_room("A"),), (in_room("C"),), cost=2 + n % 7) for n in range(40)}
    allocation = decide(sensors(40) | thermostats, {"job": [in_room("C", "r0")]}).allocation
    count(Program, "solve")
    count(type(allocation), "obstacle")
    rows = prospects.prospects(allocation, Settings(), None, None)
    assert Counter(row.cost for row in rows) == {1: 40, 3: 40}
    assert count.of["solve"] <= 1
    assert count.of["obstacle"] < 20 * 40


def test_what_takes_more_twins_than_were_kept_is_afforded_all_the_same():
    thermostats = {f"s{n}": Functionality((in_room("A"),), (in_room("C"),)) for n in range(6)}
    house = Functionality(tuple(replace(in_room("C", f"r{n}"), key=f"r{n}") for n in range(5)), (Port("E", "E"),))
    allocation = decide(sensors(6) | thermostats | {"house": house}, {}).allocation
    assert {row.output: row.cost for row in prospects.prospects(allocation, Settings(), None, None)}["E"] == 11


def test_a_crowd_that_is_too_dear_takes_no_part_in_a_search(count):
    count(Program, "__init__", lambda _, costs: len(costs))
    crowd = {f"c{n}": part(f"T{n % 9}" if n % 3 else "", f"T{n % 7}", 6 + n % 5) for n in range(300)}
    parts = crowd | {"user": part("T0", "E"), "spare": part("", "T0", 5), "equal": part("", "T0", 5)}
    decision = decide(parts, {"job": [Port("E", "E")]})
    assert decision.allocation.cost(decision.configuration("job")) == 6
    assert count.of["__init__"] == 3


def found_weak(tmp_path, components, wants):
    types = dict.fromkeys(["Kind0", "Kind1", "Kind2", "Kind3", "Kind4"])
    file = tmp_path / "e.yaml"
    file.write_text(json.dumps({"types": types, "components": components, "tasks": {"job": {"want": wants}}}))
    ecology = load(file)
    preview = Preview(ecology, ecology.configurator)
    steps = preview.plan("job")
    return preview, steps[0].configuration and list(weak_points(preview, steps).components)


def test_each_weak_point_is_tried_on_the_wants_that_it_serves(tmp_path, count):
    count(Preview, "any_way", lambda _, demand, *__: len(demand.wants))
    wants = [{"type": "Temperature", "room": f"r{n}"} for n in range(50)]
    components = {f"t{n}": {"provides": [want], "needs": ["Kind0"]} for n, want in enumerate(wants)}
    components |= {f"spare{n}": {"provides": [wants[n]], "cost": 5} for n in range(0, 50, 2)}
    _, weak = found_weak(tmp_path, components | {"hub": {"provides": ["Kind0"]}}, wants)
    assert set(weak) == {"hub", *(f"t{n}" for n in range(1, 50, 2))}
    assert count.of["any_way"] <= 2 * 50


@pytest.mark.long
def test_weak_points_are_those_without_which_the_whole_task_has_no_way(tmp_path):
    sizes = set()
    for seed in range(sized(400)):
        rng, kinds = random.Random(seed), [f"Kind{n}" for n in range(5)]
        components = {}
        for n in range(10):
            provides, needs = rng.sample(kinds, 2)
            uses = rng.sample(["arm", "base", "eye"], rng.choice([0, 1]))
            components[f"c{n}"] = {"provides": [provides], "needs": [needs][: rng.choice([0, 0, 1])], "uses": uses}
        preview, weak = found_weak(tmp_path, components, kinds[:3])
        if weak is not None:
            (demand,) = preview.demands("job")
            by_name = preview.catalogue.by_name
            assert set(weak) == {name for name, lost in by_name.items() if not preview.any_way(demand, lost)}, seed
            sizes.add(len(weak))
    assert len(sizes) > 2


def test_a_slip_is_compared_with_few_of_many_names(count):
    count(peis.errors.difflib.SequenceMatcher, "set_seq1")
    names = [f"{kind}{n}" for kind in ("sensor", "heater", "Hall-Lamp-") for n in range(1000)]
    meant = [closest(word, names) for word in ("sensr417", "haeter9", "hall-lamp-88", "boiler")]
    assert meant == ["sensor417", "heater9", "Hall-Lamp-88", None]
    assert count.of["set_seq1"] < 100


def queue(size):
    wants = {f"job{n}": [{"key": "", "type": "Heating", "properties": {"room": f"r{n}"}}] for n in range(size)}
    return {name: {"steps": [{"want": want}], "start": True} for name, want in wants.items()}


@pytest.mark.parametrize("ranks", [0, -1])
@in_memory
async def test_a_handover_poses_no_problem_and_seeks_no_source_for_the_jobs_that_go_on_waiting(ecology, count, ranks):
    await ecology.add("robot", Robot(), uses=["base"])
    tasks = {name: task | {"priority": ranks * n} for n, (name, task) in enumerate(queue(40).items())}
    await ecology.add("configurator", Configurator(tasks=tasks))
    await ecology.task("job0", "running")
    await asyncio.sleep(5)
    steps = (Catalogue, "_in_any_frame"), (Planner, "_pose"), (Planner, "is_under_way"), (Scarcity, "_does_without")
    for step in steps:
        count(*step)
    await ecology.stop("job0")
    await ecology.task("job1", "running")
    assert 0 < max(count.of.values()) < 20


def test_a_catalogue_for_other_wants_has_the_sources_that_a_new_one_finds():
    parts = sensors(2) | {
        "any": Functionality(outputs=(in_room("A"),)),
        "pose": Functionality(outputs=(in_room("Pose"),)),
    }
    offers = {name: Offer(each) for name, each in parts.items()}
    wants = [Need(type, (("room", f"r{n}"),)) for type in ("A", "Pose") for n in range(5)] + [Need("A", ())]
    catalogue, rng = decide(parts, {}).question.catalogue, random.Random(0)
    for _ in range(30):
        chosen = rng.sample(wants, 5)
        catalogue, new = catalogue.for_wants(chosen), Catalogue(offers, chosen, catalogue.ontology)
        for want in wants:
            found, expected = catalogue.sources(want), new.sources(want)
            assert [each.option.label for each in found] == [each.option.label for each in expected]
            assert all(each.option.route or each.option in catalogue.options for each in found)


@in_memory
async def test_a_look_passes_by_the_tasks_that_run_as_they_did(ecology, count):
    for n in range(10):
        await ecology.add(f"robot{n}", Robot())
    await ecology.add("configurator", Configurator(tasks=queue(10)))
    await ecology.task("job9", "running")
    await asyncio.sleep(5)
    count(Configurator, "_look")
    count(reporter, "_bare")
    async with peis.join("newcomer"):
        await asyncio.sleep(1)
    assert count.of["_look"]
    assert not count.of["_bare"]
