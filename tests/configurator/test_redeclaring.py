"""The configurator takes a changed file while it runs."""

import asyncio

import msgspec
import pytest
from home_parts import Carer, Sensor

from peis.ecology.file.load import load
from peis.testing import in_memory

TASKS = """
tasks:
  night: {at: "23:00", call: {carer/tell: night}}
  still: {while: {hall/state: {is: false, for: 1h}}, call: {carer/tell: still}}
  leak: {each: {room: [a, b]}, while: {test/wet: true}, call: {carer/tell: <room>}}
  tour: {steps: [{call: {carer/tell: one}}, {want: [Motion], until: {test/go: true}}, {call: {carer/tell: two}}]}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "home.yaml").write_text(TASKS)
    return tmp_path / "home.yaml"


async def declare(ecology, file, text):
    file.write_text(text)
    changed = load(file)
    duties = changed.duties() | {"types": changed.types, "file": str(file)}
    await ecology.me.call("configurator/@declare", msgspec.to_builtins(duties))
    await asyncio.sleep(1)


async def started(ecology, file):
    ecology.set_time("2027-03-01 22:00")
    carer = await ecology.add("carer", Carer())
    await ecology.add("hall", Sensor(value=False))
    ecology.me.put("wet", True)
    await ecology.start("mine", "Motion")
    await declare(ecology, file, TASKS)
    await ecology.start("tour")
    await asyncio.sleep(1800)
    assert sorted(carer.told) == ["a", "b", "one"]
    carer.told.clear()
    return carer


@in_memory
async def test_tasks_that_are_not_edited_keep_their_steps_and_their_clocks(ecology, file):
    carer = await started(ecology, file)
    await declare(ecology, file.with_name("renamed.yaml"), TASKS.replace("[a, b]", "[b, c]") + "  new: {want: [Mass]}")
    assert carer.told == ["c"]  # b has told already
    reports = await ecology.me.tasks.reports()
    assert reports.keys() == {"night", "still", "leak.b", "leak.c", "tour", "new", "mine"}
    assert (reports["tour"].step, reports["mine"].state) == (2, "running")
    await asyncio.sleep(1790)
    assert carer.told == ["c"]
    await asyncio.sleep(20)
    assert sorted(carer.told) == ["c", "night", "still"]


@in_memory
async def test_an_edited_task_begins_anew_and_a_removed_one_never_fires(ecology, file):
    carer = await started(ecology, file)
    kept = [line for line in TASKS.splitlines() if "still" not in line and "leak" not in line]
    await declare(ecology, file, "\n".join(kept).replace("23:00", "22:15").replace("tour: {", "tour: {start: true, "))
    await asyncio.sleep(7200)
    assert carer.told == ["one"]  # and 22:15 had passed before anyone asked for it
    assert (await ecology.me.tasks.reports()).keys() == {"night", "tour", "mine"}


@in_memory
async def test_a_configurator_that_is_stopped_takes_the_file_when_it_starts(ecology, file):
    await started(ecology, file)
    await ecology.me.call("configurator/@control", "stop")
    await asyncio.sleep(1)
    await declare(ecology, file, "tasks: {new: {want: [Motion], start: true}}")
    await ecology.me.call("configurator/@control", "start")
    await ecology.task("new", "running")
    assert (await ecology.me.tasks.reports()).keys() == {"new", "mine"}
