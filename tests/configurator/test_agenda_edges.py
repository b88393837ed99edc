"""Work that must happen once and in time, through restarts, pauses and a second configurator."""

import asyncio
import time

import pytest
from home_parts import Carer, Sensor, Switch

from peis.configurator.component import Configurator
from peis.configurator.model.tasks import Step
from peis.ecology.file.load import load
from peis.testing import in_memory


async def home(ecology, lab, text):
    ecology.set_time("2027-01-05 22:59")
    door, carer = await ecology.add("door", Switch()), await ecology.add("carer", Carer())
    lab.write("home.yaml", text)
    await configurator(ecology, lab)
    return door, carer


async def configurator(ecology, lab, name="configurator", launch=""):
    file = lab.folder / "home.yaml"
    await ecology.add(name, Configurator(tasks=load(file).tasks, file=str(file), launch=launch))


async def relaunch(ecology, lab):
    await ecology.remove("configurator")
    await configurator(ecology, lab, launch=str(time.time()))
    await asyncio.sleep(60)


@in_memory
async def test_a_set_that_was_done_is_not_repeated_by_a_restart(ecology, lab):
    await ecology.add("fan", Sensor(value=True), on_demand=True)
    door, _ = await home(ecology, lab, 'tasks: {night: {at: "23:00", want: [Motion], set: {door/state: true}}}')
    await asyncio.sleep(3600)
    door.state.put(False)
    await relaunch(ecology, lab)
    await ecology.task("night", "running")
    assert len(door.sent) == 1


@in_memory
async def test_a_configurator_that_was_frozen_sends_nothing_after_the_limit(ecology, lab):
    door, _ = await home(ecology, lab, 'tasks: {lock: {at: "23:00", set: {door/state: true}, within: 10m}}')
    door.follows = False
    await asyncio.sleep(62)
    clock = asyncio.get_running_loop()._clock
    clock.now += 3 * 3600  # so that every timer is overdue at once
    clock.traveller.shift(3 * 3600)
    await ecology.task("lock", "failed")
    assert len(door.sent) == 1


@in_memory
async def test_the_else_starts_though_the_next_run_is_due_at_once(ecology, lab):
    text = """
    tasks:
      lock: {at: "0 * * * *", set: {door/state: true}, within: 1h, else: tell}
      tell: {call: {carer/tell: open}}
    """
    door, carer = await home(ecology, lab, text)
    door.outage = "offline"
    await asyncio.sleep(2 * 3600 + 120)
    assert carer.told == ["open"] * 2


@pytest.mark.parametrize("start", [False, True])
@in_memory
async def test_instances_that_have_ended_begin_again_at_a_launch_only_with_start(ecology, lab, start):
    text = f"tasks: {{greet: {{each: {{room: [a]}}, start: {start}, call: {{carer/tell: <room>}}}}}}"
    _, carer = await home(ecology, lab, text)
    if not start:
        await ecology.start("greet")
    await ecology.task("greet.a", "done")
    await relaunch(ecology, lab)
    assert carer.told == ["a"] * (1 + start)


@in_memory
async def test_each_instance_that_fails_starts_its_own_else(ecology, lab):
    text = """
    tasks:
      lock: {each: {room: [a, b c]}, at: "23:00", set: {<room>/state: true}, within: 1m, else: tell}
      tell: {each: {room: [a, b c]}, call: {carer/tell: <room>}}
    """
    _, carer = await home(ecology, lab, text)
    await asyncio.sleep(86400 + 600)
    await relaunch(ecology, lab)
    assert sorted(carer.told) == ["a", "a", "b c", "b c"]


@in_memory
async def test_an_edit_reaches_the_instances(ecology, lab):
    text = 'tasks: {t: {each: {room: [ROOMS]}, at: "TIME", call: {carer/tell: <room> TIME}}}'
    _, carer = await home(ecology, lab, text.replace("ROOMS", "a, b").replace("TIME", "23:00"))
    await asyncio.sleep(120)
    lab.write("home.yaml", text.replace("ROOMS", "b, c").replace("TIME", "23:30"))
    await relaunch(ecology, lab)
    await asyncio.sleep(86400)
    assert sorted(carer.told) == ["a 23:00", "b 23:00", "b 23:30", "c 23:30"]


@pytest.mark.parametrize("after", [30, 60.0005, 90])
@in_memory
async def test_a_second_configurator_takes_over_and_repeats_nothing(ecology, lab, after):
    text = """
    tasks:
      lock: {at: "23:00", set: {door/state: true}, within: 10m}
      leak: {while: {any Leak: true}, call: {carer/tell: Water.}}
    """
    await ecology.add("leak", Sensor(type="Leak", value=True))
    door, carer = await home(ecology, lab, text)
    await configurator(ecology, lab, "configurator-2")
    await asyncio.sleep(after)
    await ecology.remove("configurator")
    await asyncio.sleep(60)
    await configurator(ecology, lab)
    await asyncio.sleep(3600)
    assert (len(door.sent), carer.told) == (1, ["Water."])


@in_memory
async def test_a_configurator_that_joins_later_goes_on_counting_the_quiet_hours(ecology, lab):
    await ecology.add("motion", Sensor(value=False))
    text = "tasks: {still: {while: {no Presence: {is: true, for: 12h}}, call: {carer/tell: Still.}}}"
    _, carer = await home(ecology, lab, text)
    await asyncio.sleep(11 * 3600)
    await configurator(ecology, lab, "configurator-2")
    await asyncio.sleep(60)
    await ecology.remove("configurator")
    await asyncio.sleep(3600)
    assert carer.told == ["Still."]
    await asyncio.sleep(24 * 3600)
    assert carer.told == ["Still."]


@in_memory
async def test_a_task_may_be_started_again_with_fewer_steps(ecology, lab):
    text = "tasks: {t: {start: true, steps: [{set: {door/state: true}}, {set: {x/y: 1}}]}}"
    _, carer = await home(ecology, lab, text)
    await asyncio.sleep(10)
    await ecology.me.call("configurator/start", {"name": "t", "steps": [Step(call={"carer/tell": "a"})]})
    await ecology.task("t", "done")
    assert carer.told == ["a"]


@in_memory
async def test_a_new_priority_reaches_the_instances_and_repeats_no_call(ecology, lab):
    steps = "[{call: {carer/tell: <room>}}, {set: {x/y: 1}}]"
    _, carer = await home(ecology, lab, f"tasks: {{t: {{each: {{room: [a, b]}}, start: true, steps: {steps}}}}}")
    await asyncio.sleep(10)
    await ecology.start("t", priority=3)
    await asyncio.sleep(10)
    assert carer.told == ["a", "b"]
    assert (await ecology.me.get("configurator/@request/t.b")).value["task"]["priority"] == 3
