"""Plans, and the arena in which they are carried out."""

import asyncio

import numpy as np
import pytest
from lab import task_is, until
from peis_components.home.rooms import Rooms
from peis_components.missions.errands import run_errand
from peis_components.missions.manipulation import Performer
from peis_components.missions.pddl import Domain, MissionState, Operator, Passage
from peis_components.missions.planner import MissionPlanner
from peis_components.people.relations import Agent

import peis
from peis.testing import in_memory

# Aries kills its server, and leaves it to Python to wait for.
pytestmark = pytest.mark.filterwarnings("ignore:subprocess .* is still running:ResourceWarning")

OPERATORS = {
    "lift": Operator(affordance="Lifting", unless=["holding"], adds=["holding"]),
    "weigh": Operator(want={"type": "Placing"}, room="hall", needs=["holding"], removes=["holding"], adds=["open"]),
}


def test_a_plan_fetches_from_the_room_that_affords_and_takes_any_names():
    shed, store = "Shed (2) ;)", "shed-2-"
    domain = Domain(["hall", shed, store], [Passage(("hall", shed)), Passage(("hall", store), ["open"])], OPERATORS)
    state = MissionState("hall", frozenset(), frozenset({("Lifting", shed)}))
    steps = [f"go to {shed}", f"lift in {shed}", "go to hall", "weigh in hall", f"go to {store}"]
    assert list(map(str, domain.solve(state, store))) == steps
    assert list(map(str, domain.solve(state, "holding"))) == steps[:2]
    assert domain.solve(MissionState("hall", frozenset(), frozenset({("Lifting", store)})), store) is None


class Robot(peis.Component):
    """It knows where it is and what is there, but its lifts come to nothing."""

    pose = peis.Output("Pose", of="r")
    map = peis.Output("AffordanceMap", of="r")

    @peis.action
    async def survey(self) -> dict:
        return {"rooms": {"hall": {}}, "things": [{"room": "hall", "acts": {"Lifting": {"state": "affords"}}}]}

    async def run(self):
        self.map.put(await self.survey())
        while True:
            self.pose.put({"x": 1, "y": 1, "heading": 0})
            await asyncio.sleep(1)


class Lifter(peis.Component):
    done = peis.Output("Lifting", of="r", room="<room>")
    tries = 0

    async def run(self):
        self.tries += 1
        self.done.put(True)


@in_memory
async def test_a_step_that_never_has_its_effect_is_given_up_and_not_retried(ecology):
    await ecology.add("robot", Robot())
    await ecology.add("rooms", Rooms(outlines={"hall": [(0, 0), (2, 2)]}))
    lifter = await ecology.add("lifter", Lifter())
    await ecology.add(
        "planner",
        MissionPlanner(robot="r", facts={"holding": {"test/holding": True}}, operators={"lift": OPERATORS["lift"]}),
    )
    await ecology.start("fetch", {"type": "Mission", "of": "r", "goal": "holding"})
    assert 'given up: lift in hall: "holding" was expected' in str(await ecology.task("fetch", "failed"))
    await asyncio.sleep(5)
    assert lifter.tries == 2
    ecology.me.put("holding", True)
    await ecology.task("fetch", "done")


class Nudge(peis.Component):
    velocity = peis.Input("Velocity", feedback=True)
    command = peis.Output("VelocityCommand")
    going = peis.Output("Going", to="<to>")

    async def run(self):
        self.command.put({"linear": 0, "angular": 0})
        self.going.put({"state": "driving"})
        await anext(self.velocity)


class Wheels(peis.Component):
    command = peis.Input("VelocityCommand", max_age=0.5)
    velocity = peis.Output("Velocity")
    uses = ["wheels"]

    async def run(self):
        async for t in self.command:
            self.velocity.put(t.value)


@in_memory
async def test_what_a_provider_left_in_one_task_is_not_held_against_it_in_the_next(ecology):
    await ecology.add("nudge", Nudge())
    await ecology.add("wheels", Wheels())
    await ecology.start("first", {"type": "Going", "to": "start"})
    await ecology.task("first", "done")
    for place in "abc":
        began = ecology.now
        assert await run_errand(ecology.me, "go", {"type": "Going", "to": place}) is None
        assert ecology.now - began < 0.4
        await asyncio.sleep(2)


async def test_a_step_stops_with_the_process_that_asked_for_it(lab, me):
    lab.write("slow.py", "import peis\nclass Slow(peis.Component):\n    going = peis.Output('Going', to='<to>')")
    lab.spawn("up", lab.write("home.yaml", "components: {slow: {use: 'slow:Slow'}}"))
    await until(me, "configurator/@types")
    body = "await me.tasks.run('go', 'Going(to=far)')"
    asker = lab.member("asker", body)
    await task_is(me, "go", "running")
    asker.kill()
    await task_is(me, "go", "stopped")


@in_memory
async def test_a_plan_leaves_out_what_a_rule_forbids(ecology, lab):
    await ecology.load(
        lab.write(
            "home.yaml",
            "rules: {tidy: {forbid: [{type: Lifting, room: hall}]}}\ncomponents: {relations: {use: relations}}",
        )
    )
    await ecology.add("robot", Robot())
    await ecology.add("rooms", Rooms(outlines={"hall": [(0, 0), (2, 2)]}))
    settings = {"facts": {"holding": {"test/holding": True}}, "operators": {"lift": OPERATORS["lift"]}}
    await ecology.add("planner", MissionPlanner(robot="r", **settings))
    await ecology.start("fetch", {"type": "Mission", "of": "r", "goal": "holding"})
    assert 'no plan leads to holding; the rule "tidy" forbids' in str(await ecology.task("fetch", "failed"))


class Yard(Robot):
    """Of its two promising things, the nearer is walled in, and the other turns out to be gone."""

    depth: float = 0.6  # of the bare floor
    holding = peis.Output("Holding", of="r")

    @peis.action
    async def survey(self) -> dict:
        acts = {"Lifting": {"state": "affords", "hope": 1}}
        return {"rooms": {"hall": {}}, "things": [{"place": [x, 1], "room": "hall", "acts": acts} for x in (3, 7)]}

    @peis.action
    async def look(self, place: list[float]) -> dict:
        return {"depth": np.full((40, 40), self.depth), "pixels": np.zeros((40, 40)), "projection": np.eye(3, 4)}

    @peis.action
    async def look_around(self) -> None:
        pass

    @peis.action
    async def look_at(self, place: list[float]) -> None:
        pass

    @peis.action
    async def note(self, place: list[float], is_gone: bool) -> None:
        self.me.put("gone", place)

    async def run(self):
        self.holding.put(False)
        await super().run()


class Walls(peis.Component):
    going = peis.Output("Going", of="r", to="<to>")

    async def run(self):
        if self.bound["to"].startswith("3"):
            raise peis.Error("there is no way")


@in_memory
async def test_a_thing_that_is_out_of_reach_does_not_keep_it_from_the_next(ecology):
    await ecology.add("robot", Yard())
    await ecology.add("r", Agent())
    await ecology.add("walls", Walls())
    await ecology.add("rooms", Rooms(outlines={"hall": [(0, 0), (9, 2)]}))
    await ecology.add("lifter", Performer(robot="r", act="Lifting"))
    await ecology.start("lift", {"type": "Lifting", "of": "r", "room": "hall"})
    await ecology.until("robot/gone", [7, 1])
    assert "cannot get to the thing at 3.0 1.0" in str(await ecology.task("lift", "failed"))


@in_memory
async def test_a_blind_camera_does_not_show_that_a_thing_has_gone(ecology):
    await ecology.add("robot", Yard(depth=0))
    await ecology.add("r", Agent())
    await ecology.add("walls", Walls())
    await ecology.add("rooms", Rooms(outlines={"hall": [(0, 0), (9, 2)]}))
    await ecology.add("lifter", Performer(robot="r", act="Lifting"))
    await ecology.start("lift", {"type": "Lifting", "of": "r", "room": "hall"})
    assert "it is blind to the thing at 7.0 1.0" in str(await ecology.task("lift", "failed"))
    assert not await ecology.me.find("robot/gone")


@in_memory
async def test_with_nothing_to_drive_it_that_is_the_reason_and_no_thing_is_blamed(ecology):
    await ecology.add("robot", Yard())
    await ecology.add("r", Agent())
    await ecology.add("rooms", Rooms(outlines={"hall": [(0, 0), (9, 2)]}))
    await ecology.add("lifter", Performer(robot="r", act="Lifting"))
    await ecology.start("lift", {"type": "Lifting", "of": "r", "room": "hall"})
    assert "it cannot drive" in str(await ecology.task("lift", "failed"))


class Unplugged(peis.Component):
    going = peis.Output("Going", of="r")

    async def run(self):
        raise peis.Error("the motor is unplugged")


@in_memory
async def test_a_step_whose_provider_keeps_failing_gives_its_reason_at_once(ecology):
    await ecology.add("motor", Unplugged())
    await ecology.start("first", {"type": "Going", "of": "r"})
    await ecology.task("first", "failed")
    began = ecology.now
    assert "the motor is unplugged" in str(await run_errand(ecology.me, "go", {"type": "Going", "of": "r"}))
    assert ecology.now - began < 1


@in_memory
async def test_it_plans_whatever_the_virtual_time_of_day(ecology):
    ecology.set_time("2001-01-01 12:00")
    domain = Domain(["hall", "shed"], [Passage(("hall", "shed"))], {})
    steps = await asyncio.to_thread(domain.solve, MissionState("hall", frozenset(), frozenset()), "shed")
    assert list(map(str, steps)) == ["go to shed"]
