"""Bookings, all-or-nothing deployment and sequences, in memory."""

import asyncio

import pytest
from parts import Thermometer
from test_repair import record

import peis
from peis.testing import in_memory

log = []


@pytest.fixture(autouse=True)
def fresh_log():
    log.clear()


class Logged(peis.Component):
    on_demand = True

    async def run(self):
        log.append(f"{self.name} on")
        try:
            await self.work()
        finally:
            log.append(f"{self.name} off")

    async def work(self):
        await asyncio.Future()


class Heater(Logged):
    room: str
    heating = peis.Output("Heating", room="<room>")


class Controller(Logged):
    job: str
    velocity = peis.Input("Mass", feedback=True)
    command = peis.Output("Distance")
    result = peis.Output("Heating", job="<job>")

    async def work(self):
        self.command.put(1)
        await asyncio.Future()


class Drive(Logged):
    command = peis.Input("Distance")
    velocity = peis.Output("Mass")
    uses = ["wheels"]

    async def work(self):
        async for t in self.command:
            log.append(f"lease {self.leases['wheels']} obeys {t.owner}")
            self.velocity.put(0)


@in_memory
async def test_a_drive_obeys_one_task_and_stops_between_two(ecology):
    for job in ("clean", "fetch"):
        await ecology.add(job, Controller(job=job), when={f"test/{job}": True})
        ecology.me.put(job, True)
    await ecology.add("drive", Drive())
    await ecology.start("chore", {"type": "Heating", "job": "clean"})
    await ecology.task("chore", "running")
    await ecology.start("equal", {"type": "Heating", "job": "fetch"})
    assert (await ecology.task("equal", "waiting")).alternatives[0].reason == "not usable: drive is booked for chore"
    await ecology.start("equal", priority=5)
    await ecology.task("equal", "running")
    report = await ecology.task("chore", "waiting")
    assert report.changes[-1].cause == "drive is booked for equal"
    await ecology.stop("equal")
    await ecology.task("chore", "running")
    assert [line for line in log if line.startswith(("drive", "lease"))] == [
        *("drive on", "lease 1 obeys clean", "drive off"),
        *("drive on", "lease 2 obeys fetch", "drive off"),
        *("drive on", "lease 3 obeys clean"),
    ]


class Squatter(peis.Component):
    """Wired by hand, it books the boiler with no task."""

    temperature = peis.Input("Temperature")
    uses = ["boiler"]


@in_memory
async def test_nothing_starts_until_every_resource_is_booked(ecology):
    await ecology.add("wall", Thermometer())
    await ecology.add("squatter", Squatter(), links={"temperature": "wall/reading"})
    await ecology.add("hall", Heater(room="hall"))
    await ecology.add("bath", Heater(room="bath"), uses=("boiler",))
    await ecology.add("attic", Heater(room="attic"), uses=("stove",))
    await asyncio.sleep(1)
    await ecology.start("warm", *({"type": "Heating", "room": room} for room in ("hall", "bath", "attic")))
    assert "bath: it cannot book boiler: squatter holds it" in (await ecology.task("warm", "waiting")).reason
    await asyncio.sleep(60)
    assert log == []
    assert not (await ecology.me.get("stove@keeper/lease/stove")).value["held"]
    await ecology.remove("squatter")
    await ecology.task("warm", "running", timeout=1)
    assert sorted(log) == ["attic on", "bath on", "hall on"]


@in_memory
async def test_a_better_way_that_cannot_be_booked_leaves_the_working_one_alone(ecology):
    await ecology.add("wall", Thermometer())
    await ecology.add("squatter", Squatter(), links={"temperature": "wall/reading"})
    await ecology.add("electric", Heater(room="hall"), cost=5)
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running")
    await ecology.add("gas", Heater(room="hall"), uses=("boiler",))
    await asyncio.sleep(100)
    assert log == ["electric on"]
    await ecology.remove("squatter")
    await ecology.task("warm", "running", using="gas")


@in_memory
async def test_when_one_part_fails_the_rest_are_released(ecology):
    class Broken(Heater):
        async def work(self):
            raise OSError("no gas")

    await ecology.add("hall", Heater(room="hall"))
    await ecology.add("bath", Broken(room="bath"))
    await ecology.start("warm", *({"type": "Heating", "room": room} for room in ("hall", "bath")))
    await ecology.task("warm", "failed")
    assert log[-1] == "hall off"


class Mover(Logged):
    temperature = peis.Input("Temperature")
    going = peis.Output("Heating", to="<to>")

    async def work(self):
        self.going.put(False)
        await asyncio.sleep(10)
        log.append(f"at {self.bound['to']}")
        self.going.put(True)
        await asyncio.Future()


class Beeper(Logged):
    beep = peis.Output("Mass")

    async def work(self):
        await asyncio.sleep(1)


ERRAND = """
components:
  wall: {use: parts:Thermometer, on_demand: true}
  mover: {use: test_deployment:Mover, uses: [wheels]}
  beeper: {use: test_deployment:Beeper}
tasks:
  errand:
    start: true
    steps:
      - {want: [{type: Heating, to: kitchen}], until: {mover/going: true}}
      - {want: [{type: Heating, to: sofa}], until: {mover/going: true}}
      - {want: [Mass]}
      - {want: [Mass]}
"""


@in_memory
async def test_steps_follow_each_other_and_what_they_share_runs_on(ecology, lab):
    await ecology.load(lab.write("errand.yaml", ERRAND))
    await ecology.until("wall/reading", 19)
    readings = await record(ecology.me, "wall/reading")
    await ecology.until("configurator/@task/errand", lambda report: report["step"] == 2)
    await asyncio.sleep(5)
    assert not any(t.deleted for t in readings)
    await ecology.task("errand", "done")
    once = ["mover on", "at kitchen", "mover off", "mover on", "at sofa", "mover off", *["beeper on", "beeper off"] * 2]
    assert sorted(log) == sorted(once)
    assert not (await ecology.me.get("wheels@keeper/lease/wheels")).value["held"]
    await ecology.start("errand")
    await ecology.task("errand", "done")
    assert sorted(log) == sorted(once * 2)


@in_memory
async def test_a_preempted_sequence_resumes_at_its_step_under_another_configurator(ecology, lab):
    await ecology.load(lab.write("errand.yaml", ERRAND))
    await ecology.until("configurator/@task/errand", lambda report: report["step"] == 2)
    ecology.me.put("content", False)
    await ecology.start("person", {"type": "Heating", "to": "door"}, priority=9, until={"test/content": True})
    assert (await ecology.task("errand", "waiting")).step == 2
    await ecology.remove("configurator")
    await asyncio.sleep(30)
    await ecology.start("other", "Distance")
    ecology.me.put("content", True)
    await ecology.task("person", "done")
    await ecology.task("errand", "done")
    assert [line for line in log if line.startswith("at")] == ["at kitchen", "at door", "at sofa"]


@in_memory
async def test_a_step_whose_end_holds_already_starts_nothing(ecology):
    await ecology.add("hall", Heater(room="hall"))
    ecology.me.put("degrees", 22)
    await ecology.start("warm", "Heating", until={"test/degrees": {"above": 20}})
    await ecology.task("warm", "done")
    assert log == []


class Lingering(Mover):
    async def work(self):
        try:
            await super().work()
        finally:
            await asyncio.sleep(0.3)


@in_memory
async def test_an_output_of_the_last_step_does_not_end_the_next(ecology, lab):
    await ecology.load(lab.write("errand.yaml", ERRAND.replace("Mover, uses: [wheels]", "Lingering")))
    await ecology.task("errand", "done")
    assert [line for line in log if line.startswith("at")] == ["at kitchen", "at sofa"]


@in_memory
async def test_a_finished_job_runs_again_for_a_new_task_though_an_old_one_has_it(ecology):
    await ecology.add("beeper", Beeper())
    await ecology.add("hall", Heater(room="hall"))
    await ecology.start("long", "Mass", "Heating")
    await asyncio.sleep(10)
    await ecology.start("short", "Mass")
    await ecology.task("short", "done")
    assert log.count("beeper on") == 2


@in_memory
async def test_a_drive_is_never_linked_to_another_controller_than_the_wanted_one(ecology):
    class Guarded(Drive):
        command = peis.Input("Distance", max_age=1)

    for job in ("clean", "fetch"):
        await ecology.add(job, Controller(job=job), cost=int(job == "fetch"))
    await ecology.add("drive", Guarded())
    await ecology.start("errand", {"type": "Heating", "job": "fetch"})
    await asyncio.sleep(60)  # its one command goes stale
    assert {line.split()[-1] for line in log if "obeys" in line} == {"fetch"}


@pytest.mark.parametrize("fault", ["mute", "raises"])
@in_memory
async def test_a_cheaper_way_that_never_works_seldom_disturbs_the_one_that_does(ecology, fault):
    class Doomed(Heater):
        mass = peis.Input("Mass")

        async def work(self):
            await asyncio.sleep(0.5)
            raise OSError("no gas")

    class Scale(Logged):
        mass = peis.Output("Mass")

        async def work(self):
            if fault == "raises":
                self.mass.put(1)
            await asyncio.Future()

    await ecology.add("electric", Heater(room="hall"), cost=5)
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running")
    await ecology.add("gas", Doomed(room="hall"))
    await ecology.add("scale", Scale())
    await asyncio.sleep(3600)
    assert log.count("electric off") <= {"mute": 0, "raises": 16}[fault]
    assert bool((await ecology.task("warm", "running")).changes) == (fault == "raises")


@in_memory
async def test_a_repair_does_not_wait_for_a_daemon_that_is_slow_to_stop(ecology):
    await ecology.add("wall", Thermometer())
    await ecology.add("slow", Lingering())
    await ecology.add("spare", Heater(room="hall"), cost=9)
    await ecology.start("go", "Heating", {"type": "Temperature", "to": "nowhere"})
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running", using="slow")
    removing = asyncio.create_task(ecology.remove("slow"))
    await ecology.task("warm", "running", using="spare", timeout=0.1)
    await removing


class Radiator(Logged):
    temperature = peis.Input("Temperature")
    heating = peis.Output("Heating")


@in_memory
async def test_a_stop_does_not_wait_behind_an_assignment_that_is_not_yet_taken(ecology):
    await ecology.add("far", Thermometer(), cost=5)
    await ecology.add("radiator", Radiator())
    await ecology.start("warm", "Heating")
    await ecology.task("warm", "running")
    await ecology.add("near", Thermometer(), cost=1)
    ecology.me.node.space.directory.dropped["near"] = None  # as if only the configurator heard it
    await ecology.until("near/reading", 19)
    await asyncio.sleep(0.3)
    assert (await ecology.me.get("radiator/@link/temperature")).value == "far/reading"
    await ecology.stop("warm")
    await asyncio.sleep(0.2)
    assert log == ["radiator on", "radiator off"]
    await asyncio.sleep(3)
    assert log == ["radiator on", "radiator off"]
