"""The tuple space: keys, subscriptions and saved tuples."""

import asyncio
import sys
from contextlib import AsyncExitStack

import peis
from sweep import case

SHAPES = ["**/room{}x/*", "*/*/room{}x/temp", "a/house/room{}x*/temp", "**/*om{}x*/**"]
OWNER = """
import sys, time, peis
with peis.connect("a") as me:
    for number in range(int(sys.argv[1])):
        me.put(f"house/room{number}x/temp", 1)
    me.put("ready", True)
    time.sleep(120)
"""


async def follow(me, patterns, meter, then=lambda: None):
    with meter:
        async with AsyncExitStack() as stack:
            followed = [await stack.enter_async_context(me.subscribe(pattern)) for pattern in patterns]
            then()
            assert all(each.take() and not each.take() for each in followed)


def put_rooms(me, size):
    for number in range(size):
        me.put(f"house/room{number}x/temp", 1)


@case("subscribing to tuples that exist", "Python", 1000, "patterns")
async def subscribe(size, meter):
    async with peis.join("a") as me:
        put_rooms(me, size)
        await follow(me, [SHAPES[number % 4].format(number) for number in range(size)], meter)


@case("putting tuples that are awaited", "Python", 1000, "patterns")
async def put(size, meter):
    async with peis.join("a") as me:
        patterns = [SHAPES[number % 4].format(number) for number in range(size)]
        await follow(me, patterns, meter, lambda: put_rooms(me, size))


@case("subscribing to one tuple", "Python", 2000, "subscriptions")
async def one_tuple(size, meter):
    async with peis.join("a") as me:
        me.put("x", 1)
        await follow(me, ["*/x"] * size, meter)


@case("event keys that come and go", "Python", 2000, "keys", "MB")
async def event_keys(size, meter):
    async with peis.join("a") as me, me.subscribe("a/seen/*") as updates:
        with meter:
            for number in range(size):
                await me.emit(f"seen/{number}")
                me.delete(f"seen/{number}")
                assert (await anext(updates)).is_event


@case("saving tuples, loading and deleting them", "Python", 1000, "tuples")
async def saved(size, meter):
    with meter:
        async with peis.join("a") as me:
            await asyncio.gather(*(me.save(f"k/{number}", number) for number in range(size)))
        async with peis.join("a") as me:
            assert len(await me.find("a/k/*")) == size
            for number in range(size):
                me.delete(f"k/{number}")
    async with peis.join("a") as me:
        assert not await me.find("a/k/*")


@case("subscribing to another process's tuples", "Python", 500, "patterns")
async def elsewhere(size, meter):
    owner = await asyncio.create_subprocess_exec(sys.executable, "-c", OWNER, str(size))
    async with peis.join("reader") as me:
        await me.get("a/ready")
        with meter:
            async with me.view(*(SHAPES[number % 4].format(number) for number in range(size))) as view:
                assert len(view) == size
            await me.node.settle()
    owner.terminate()
    await owner.wait()


@case("members that come and go, each with its reader", "Python", 200, "members")
async def members(size, meter):
    async with peis.join("reader") as me, me.view(*(f"*/room{number}" for number in range(size))) as view:
        with meter:
            async with AsyncExitStack() as stack:
                for number in range(size):
                    (await stack.enter_async_context(peis.join(f"sensor{number}"))).put(f"room{number}", 1)
                assert len(view) == size
            assert not view
