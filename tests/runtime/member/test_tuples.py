"""State and events within one process, on the virtual clock."""

import asyncio
import dataclasses
import time

import numpy as np
import pytest

import peis
from peis.space import limits
from peis.testing import in_memory


def unread(updates):
    return list(iter(updates.take, None))


@in_memory
async def test_changing_an_object_changes_nothing_that_was_put_or_that_others_read(ecology):
    value = {"list": [1], "array": np.zeros(2)}
    ecology.me.put("x", value)
    value["list"].append(2)
    value["array"][0] = 9
    first = (await ecology.me.get("test/x")).value
    assert first["list"] == [1]
    assert first["array"].tolist() == [0, 0]
    assert not first["array"].flags.writeable
    first["list"].append(3)
    assert (await ecology.me.get("test/x")).value["list"] == [1]


@in_memory
async def test_dataclasses_and_numpy_scalars_arrive_plain(ecology):
    point = dataclasses.make_dataclass("Point", ["x", "seen"])
    ecology.me.put("x", point(np.float32(1.5), np.bool_(True)))
    assert (await ecology.me.get("test/x")).value == {"x": 1.5, "seen": True}


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (object, peis.Invalid),
        (lambda: 2**70, peis.Invalid),
        (lambda: "\ud800", peis.Invalid),
        (lambda: np.array([None]), peis.Invalid),
        (lambda: np.ma.array([1], mask=[True]), peis.Invalid),
        (circular, peis.TooLarge),
        (lambda: bytes(limits.VALUE_BYTES + 1), peis.TooLarge),
        (lambda: [np.zeros(limits.VALUE_BYTES // 16)] * 3, peis.TooLarge),
    ],
)
@in_memory
async def test_a_bad_value_fails_at_the_caller_and_keeps_the_old_one(ecology, make, error):
    me = ecology.me
    me.put("x", 1)
    with pytest.raises(error):
        me.put("x", make())
    for send in (me.emit("x", make()), me.save("x", make()), me.call("test/x", make())):
        with pytest.raises(error):
            await send
    assert (await me.get("test/x")).value == 1


@in_memory
async def test_a_tuple_expires_unless_it_is_put_again(ecology):
    me = ecology.me
    me.put("renewed", 1, ttl=5)
    me.put("kept", 1, ttl=5)
    me.put("shortened", 1, ttl=500)
    await asyncio.sleep(4)
    me.put("renewed", 2, ttl=5)
    me.put("kept", 2)
    me.put("shortened", 2, ttl=1)
    await asyncio.sleep(4)
    assert [(t.key, round(t.age)) for t in await me.find("test/*")] == [("kept", 4), ("renewed", 4)]
    await asyncio.sleep(2)
    assert [t.key for t in await me.find("test/*")] == ["kept"]


@in_memory
async def test_a_reader_that_is_behind_skips_to_the_newest_state_in_order(ecology):
    me = ecology.me
    async with me.subscribe("test/*") as updates:
        me.put("a", 1)
        await me.emit("e", "press")
        me.put("b", 1)
        me.put("a", 2)
        assert [(t.key, t.value) for t in unread(updates)] == [("e", "press"), ("b", 1), ("a", 2)]


@in_memory
async def test_a_reader_of_every_change_skips_nothing(ecology):
    me = ecology.me
    async with me.subscribe("test/*", every_change=True) as updates:
        me.put("door", "open")
        await me.emit("bell", "press")
        me.put("door", "shut")
        me.delete("door")
        assert [t.value for t in unread(updates)] == ["open", "press", "shut", None]


@pytest.mark.parametrize(("size", "kept"), [(0, limits.READER_EVENTS), (limits.MIB, 16)])
@in_memory
async def test_a_reader_of_every_change_that_is_too_far_behind_skips_to_the_newest(ecology, size, kept):
    me = ecology.me
    async with me.subscribe("test/*", every_change=True) as updates:
        for _ in range(2):
            for number in range(kept + 10):
                me.put("frame", [number, bytes(size)])
            heard = [(t.value[0], t.missed) for t in unread(updates)]
            assert heard == [*((number, 0) for number in range(kept)), (kept + 9, 9)]


async def test_every_change_comes_from_another_process_too(lab, me):
    async with me.subscribe("door/contact", every_change=True) as updates:
        lab.member("door", "for number in range(300): me.put('contact', number)")
        assert [(await anext(updates)).value for _ in range(300)] == list(range(300))


async def test_a_reader_of_every_change_that_was_given_up_learns_how_many_it_missed(lab, me):
    body = """
        me.put("contact", 0)
        async with me.view("probe/here") as reader:
            await reader.until(lambda: reader)
            me.put("contact", 1)
            await reader.until(lambda: not reader)
        for number in range(2, 6):
            me.put("contact", number)
        open("done", "w").close()
    """
    async with me.subscribe("door/contact", every_change=True) as updates:
        lab.member("door", body)
        assert (await anext(updates)).value == 0
        me.put("here", True)
        assert (await anext(updates)).value == 1
        while not (lab.folder / "done").exists():
            time.sleep(0.05)  # blocks the loop, until the door has given us up
        last = await anext(t async for t in updates if t.is_state and t.value == 5)
        assert last.missed == 3


@in_memory
async def test_get_waits_and_then_says_what_was_missing(ecology):
    asyncio.get_running_loop().call_later(3, ecology.me.put, "late", 1)
    assert (await ecology.me.get("test/late", timeout=4)).value == 1
    with pytest.raises(TimeoutError, match='Did you mean "test"'):
        await ecology.me.get("tset/late", timeout=2)


@in_memory
async def test_emit_waits_for_a_slow_reader_and_loses_nothing(ecology):
    count = 3 * limits.READER_EVENTS
    async with peis.join("source") as source, ecology.me.subscribe("source/e") as updates:

        async def send():
            for number in range(count):
                await source.emit("e", number)
            return ecology.now

        sending = asyncio.create_task(send())
        for number in range(count):
            t = await anext(updates)
            assert (t.value, t.missed) == (number, 0)
            await asyncio.sleep(0.01)
        assert await sending > 40


@pytest.mark.parametrize(("lossy", "own", "wait"), [(False, False, 1), (True, False, 0), (False, True, 0)])
@in_memory
async def test_a_reader_that_stops_holds_nobody_up_for_long_and_learns_what_it_missed(ecology, lossy, own, wait):
    count = 2 * limits.READER_EVENTS
    async with peis.join("source") as source:
        async with (source if own else ecology.me).subscribe("source/*", lossy=lossy) as updates:
            for number in range(count):
                await source.emit("ab"[number % 2], number)
            assert round(ecology.now) == wait
            received = unread(updates)
        for key in "ab":
            assert sum(t.is_event + t.missed for t in received if t.key == key) == count // 2
        assert received[-1].missed
        assert not received[-1].is_event


@in_memory
async def test_unread_keys_that_come_and_go_do_not_pile_up(ecology):
    async with ecology.me.subscribe("test/*") as updates:
        for number in range(3 * limits.READER_EVENTS):
            ecology.me.put(str(number), 1)
            ecology.me.delete(str(number))
        assert len(unread(updates)) <= limits.READER_EVENTS


@in_memory
async def test_saved_tuples_go_with_their_owner_and_return_with_it_unless_deleted(ecology):
    async with peis.join("arm") as arm:
        await arm.save("kept", np.arange(3))
        await arm.save("dropped", 1)
        arm.delete("dropped")
        arm.put("plain", 1)
    assert await ecology.me.find("arm/*") == []
    with pytest.raises(peis.Error, match="has left"):
        arm.put("plain", 2)
    async with peis.join("arm"):
        assert [(t.key, t.value.tolist()) for t in await ecology.me.find("arm/*")] == [("kept", [0, 1, 2])]
