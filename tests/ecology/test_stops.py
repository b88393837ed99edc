"""A stop outlasts whatever else is run under the ecology's name."""

import asyncio
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from lab import ROOT, is_gone, task_is, until

from peis import paths
from peis.configurator.component import Configurator
from peis.testing import in_memory

HOME = """
ecology: default
components:
  wall: {use: parts:Thermometer}
tasks:
  warm: {want: [Temperature], start: true}
"""
OTHERS = {
    "with no tasks": "ecology: default\ncomponents: {hall: {use: parts:Thermometer}}",
    "with another task of that name": HOME.replace("wall", "hall").replace("start:", "priority: 3, start:"),
}


@pytest.fixture(autouse=True)
def files(lab):
    shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)
    lab.write("home.yaml", HOME)


async def down(me, *ups):
    for up in ups:
        up.terminate()
        await asyncio.to_thread(up.wait)


async def state_of(me, configurator="configurator"):
    return (await until(me, f"{configurator}/@task/warm", lambda report: not report["settling"]))["state"]


async def stop_warm(lab, me):
    up = lab.spawn("up", "home.yaml")
    await task_is(me, "warm", "running")
    await me.call("configurator/stop", "warm")
    await down(me, up)


@pytest.mark.parametrize("other", OTHERS)
async def test_a_stop_survives_another_file(lab, me, other):
    await stop_warm(lab, me)
    up = lab.spawn("up", lab.write("other.yaml", OTHERS[other]))
    await me.call("configurator/ready", timeout=30)
    if other == "with no tasks":
        assert await me.find("*/@task/*") == []
    else:
        await task_is(me, "warm", "running", using="hall")
    await down(me, up)
    lab.spawn("up", "home.yaml")
    assert await state_of(me) == "stopped"


async def test_a_stop_survives_starting_beside_another_file_and_the_reverse(lab, me):
    await stop_warm(lab, me)
    other = lab.spawn("up", lab.write("other.yaml", OTHERS["with no tasks"]))
    await me.call("configurator/ready", timeout=30)
    home = lab.spawn("up", "home.yaml")
    assert await state_of(me) == "stopped"
    await me.call("configurator/start", "warm")
    await until(me, "configurator-2/@request/warm", lambda request: request["wish"] == "active")
    await down(me, other)
    await me.call("configurator-2/stop", "warm")
    await down(me, home)
    await is_gone(me, "*/@task/*")
    lab.spawn("up", "home.yaml")
    assert await state_of(me) == "stopped"


async def test_what_the_first_release_saved_opens_whole(lab, me):
    """It stopped the task `warm` and the component `spare`, started `mine`, and saved a member's value and a lease."""
    with closing(sqlite3.connect(paths.saved("default"))) as database:
        database.executescript((ROOT / "tests" / "support" / "released" / "saved.sql").read_text())
    shutil.copy(ROOT / "tests" / "support" / "released" / "home.yaml", lab.folder)
    lab.spawn("up", "home.yaml")
    assert await state_of(me) == "stopped"
    await task_is(me, "mine", "running", using="wall")
    assert (await until(me, "spare/@status"))["state"] == "stopped"
    assert (await until(me, "bus@keeper/lease/bus", lambda lease: lease["held"]))["number"] == 2
    lab.member("keepsake", "pass")
    assert (await until(me, "keepsake/model"))["weights"].tolist() == [0.5, 1.5]


WARM = {"steps": [{"want": [{"key": "", "type": "Quantity"}]}], "start": True}


@pytest.mark.parametrize("meanwhile", [{}, {"warm": WARM | {"priority": 3}}, "by hand"])
@in_memory
async def test_a_stop_survives_what_is_done_to_a_namesake_under_a_copy_of_the_file(ecology, meanwhile):
    async def run(file, tasks):
        with suppress(KeyError):
            await ecology.remove("configurator")
        await ecology.add("configurator", Configurator(tasks=tasks, file=file))
        await ecology.me.call("configurator/ready")

    for file in ("copy", "home"):
        await run(file, {"warm": WARM})
    await ecology.stop("warm")
    await run("copy", {"warm": WARM})
    await run("copy", {} if meanwhile == "by hand" else meanwhile)
    if meanwhile == "by hand":
        await ecology.start("warm", "Temperature")
    await run("home", {"warm": WARM})
    await ecology.task("warm", "stopped")
