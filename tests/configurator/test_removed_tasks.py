"""A removed task leaves nothing behind, unless another configurator could still bring it back."""

import asyncio

import msgspec
import pytest

from peis.configurator.component import Configurator
from peis.testing import in_memory

HUB, PI, LAPTOP = "configurator-on-hub", "configurator-on-pi", "configurator-on-laptop"
STEPS = [{"want": [{"key": "", "type": "Mass"}]}]


async def run(ecology, name):
    await ecology.add(name, Configurator())
    await ecology.me.call(f"{name}/ready")


async def left(ecology, name):
    """Name the tasks of which a configurator has a tuple, or anything on disk."""
    shown = [t.key for t in await ecology.me.find(f"{name}/@request/*")]
    keys = {*shown, *await ecology.me.node.disk.load(name)}
    return {key.partition("/")[2] for key in keys if key.startswith("@request/")}


async def come_and_go(ecology, *names):
    for name in names:
        await ecology.me.tasks.start(name, "Mass")
        await asyncio.sleep(0.1)
        await ecology.me.tasks.remove(name)


@in_memory
async def test_alone_it_forgets_at_once_and_a_namesake_is_a_later_version(ecology):
    await run(ecology, "configurator")
    await ecology.me.tasks.start("job", "Mass")
    first = await ecology.me.tasks.wait("job")
    await come_and_go(ecology, "job", "other")
    assert await left(ecology, "configurator") == set()
    await ecology.remove("configurator")
    await run(ecology, "configurator")
    await ecology.me.tasks.start("job", "Temperature")
    assert (await ecology.me.tasks.wait("job")).version > first.version


@in_memory
async def test_two_that_are_both_there_soon_forget(ecology):
    for name in (HUB, PI):
        await run(ecology, name)
    await come_and_go(ecology, "a", "b")
    await asyncio.sleep(30)
    assert await left(ecology, HUB) == await left(ecology, PI) == set()


@pytest.mark.parametrize("restarts", [False, True])
@in_memory
async def test_one_that_was_away_brings_nothing_back_and_holds_up_only_what_it_knew(ecology, restarts):
    for name in (HUB, PI):
        await run(ecology, name)
    await ecology.me.tasks.start("old", "Mass")
    await asyncio.sleep(2)
    await ecology.remove(PI)
    assert await left(ecology, PI) == {"old"}
    await ecology.me.tasks.remove("old")
    if restarts:
        await ecology.remove(HUB)
        await run(ecology, HUB)
    await come_and_go(ecology, "a", "b")
    await asyncio.sleep(3600)
    assert await left(ecology, HUB) == {"old"}
    await run(ecology, PI)
    await asyncio.sleep(1)
    assert await ecology.me.tasks.reports() == {}
    await asyncio.sleep(30)
    assert await left(ecology, HUB) == await left(ecology, PI) == set()


@in_memory
async def test_an_old_tombstone_does_not_end_a_new_task_of_its_name(ecology):
    for name in (HUB, PI):
        await run(ecology, name)
    await come_and_go(ecology, "job")
    await asyncio.sleep(2)
    saved = await ecology.me.node.disk.load(PI)
    await asyncio.sleep(30)
    await ecology.remove(PI)
    await ecology.me.node.disk.write(PI, saved)  # as if it had crashed before it could forget
    await ecology.me.tasks.start("job", "Mass")
    await run(ecology, PI)
    await asyncio.sleep(30)
    assert list(await ecology.me.tasks.reports()) == ["job"]


@in_memory
async def test_a_host_that_is_restored_from_a_backup_brings_nothing_back(ecology):
    for name in (HUB, PI):
        await run(ecology, name)
    await ecology.me.tasks.start("job", "Mass")
    await asyncio.sleep(2)
    backup = await ecology.me.node.disk.load(PI)
    await ecology.me.tasks.remove("job")
    await asyncio.sleep(30)
    await ecology.remove(PI)
    await ecology.me.node.disk.write(PI, backup)
    await run(ecology, PI)
    await asyncio.sleep(30)
    assert await ecology.me.tasks.reports() == {}
    assert await left(ecology, HUB) == await left(ecology, PI) == set()


@in_memory
async def test_a_host_that_had_a_task_at_second_hand_does_not_bring_it_back(ecology):
    for name in (HUB, PI):
        await run(ecology, name)
    await ecology.me.tasks.start("job", "Mass")
    await asyncio.sleep(2)
    await ecology.remove(HUB)
    await run(ecology, LAPTOP)  # which the hub never meets
    await asyncio.sleep(2)
    await ecology.remove(LAPTOP)
    await run(ecology, HUB)
    await ecology.me.tasks.remove("job")
    await asyncio.sleep(30)
    await ecology.remove(PI)
    await run(ecology, LAPTOP)
    await asyncio.sleep(2)
    assert await ecology.me.tasks.reports() == {}


@in_memory
async def test_a_stop_wins_over_a_start_elsewhere_whatever_that_host_has_forgotten(ecology):
    for name in (HUB, PI):
        await run(ecology, name)
    for action in ("start", "stop") * 3:
        await ecology.me.call(f"{PI}/{action}", "old" if action == "stop" else {"name": "old", "steps": STEPS})
    await asyncio.sleep(2)
    await ecology.remove(HUB)
    await run(ecology, LAPTOP)  # so that the pi keeps its tombstone for longer than the hub
    await asyncio.sleep(2)
    await ecology.remove(LAPTOP)
    await run(ecology, HUB)
    await ecology.me.tasks.remove("old")
    await asyncio.sleep(30)
    assert (await left(ecology, HUB), await left(ecology, PI)) == (set(), {"old"})

    await ecology.remove(HUB)
    await ecology.me.tasks.start("job", "Mass")
    await ecology.me.tasks.stop("job")
    await ecology.remove(PI)
    await run(ecology, HUB)
    await ecology.me.tasks.start("job", "Mass")
    await run(ecology, PI)
    await asyncio.sleep(2)
    assert (await ecology.me.tasks.report("job")).state == "stopped"


# What `peis task rm` left behind in the first release
RELEASED = bytes.fromhex(
    "88a47461736b84a573746570739182a477616e749182a36b6579a44d617373a474797065a44d617373a5756e74696c80a87072696f7269"
    "747900a57374617274c2a663616c6c6572a0a477697368a772656d6f766564a677726974657381a8656535393062323802a47475726e01"
    "a47374657000a466696c65c0a66c61756e6368a0a6666f726d617401"
)


@pytest.mark.parametrize("name", ["configurator", HUB])
@in_memory
async def test_what_the_first_release_left_is_cleared_away(ecology, name):
    assert msgspec.msgpack.decode(RELEASED)["wish"] == "removed"
    await ecology.me.node.disk.write(name, {f"@request/job{n}": (RELEASED, ()) for n in range(20)})
    await run(ecology, name)
    if name == HUB:  # it did not write down which hosts it had met, so it waits for one
        await asyncio.sleep(60)
        assert len(await left(ecology, name)) == 20
        await run(ecology, PI)
    await asyncio.sleep(30)
    assert await left(ecology, name) == set()
    assert await ecology.me.tasks.reports() == {}
