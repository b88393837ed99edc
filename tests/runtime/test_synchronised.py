"""Values are paired by when they were measured."""

import asyncio
import gc
import random
from contextlib import AsyncExitStack

import pytest
from lab import state_is

import peis
from peis.testing import in_memory


async def sets(ecology, arrivals, within=0.05, keys="ab"):
    """Play (arrival, key, measured) triples, and return the times of measurement in each set."""
    me, found = ecology.me, []
    async with AsyncExitStack() as stack:
        inputs = [await stack.enter_async_context(me.subscribe(f"test/{key}")) for key in keys]

        async def collect():
            async for together in peis.synchronised(*inputs, within=within):
                found.append(tuple(t.value for t in together))

        collecting, start = asyncio.create_task(collect()), ecology.now
        for arrival, key, measured in sorted(arrivals):
            await asyncio.sleep(start + arrival - ecology.now)
            await me.emit(key, measured, age=max(0, ecology.now - start - measured))
        await asyncio.sleep(1)
    await collecting  # it ends with its subscriptions
    return found


@in_memory
async def test_a_late_value_gets_the_nearest_of_its_own_moment(ecology):
    fast = [(n / 100, "a", n / 100) for n in range(200)]
    slow = [(moment + 0.3, "b", moment) for moment in (0.202, 0.708, 1.3)]
    assert await sets(ecology, fast + slow) == [(0.2, 0.202), (0.71, 0.708), (1.3, 1.3)]


@in_memory
async def test_values_too_far_apart_are_left_out(ecology):
    arrivals = [(0, "a", 0), (0.06, "b", 0.06), (1, "a", 1), (1.04, "b", 1.04), (1.045, "b", 1.045)]
    assert await sets(ecology, arrivals) == [(1, 1.04)]


@in_memory
async def test_a_lost_frame_does_not_put_all_later_pairs_one_off(ecology):
    left = [(n / 30 + 0.01, "a", n / 30) for n in range(30)]
    right = [(n / 30 + 0.005, "b", n / 30) for n in range(1, 30)]
    assert (await sets(ecology, left + right))[1:] == [(n / 30, n / 30) for n in range(2, 30)]


@pytest.mark.parametrize("seed", range(5))
@in_memory
async def test_three_inputs_with_jitter_and_loss_give_just_the_whole_moments(ecology, seed):
    rng = random.Random(seed)
    taken = [(key, n / 5 + rng.uniform(0, 0.05)) for n in range(60) for key in "abc" if rng.random() < 0.8]
    arrivals = [(moment + {"a": 0, "b": 0.5, "c": 1.3}[key], key, moment) for key, moment in taken]
    moments = [tuple(moment for _, moment in taken if int(moment * 5) == n) for n in range(60)]
    assert await sets(ecology, arrivals, keys="abc") == [each for each in moments if len(each) == 3]


@pytest.mark.parametrize("seed", range(5))
@in_memory
async def test_no_set_is_wider_than_asked_and_no_value_is_used_twice(ecology, seed):
    rng = random.Random(seed)
    taken = [(key, rng.uniform(0, 5)) for key in "abc" for _ in range(200)]
    found = await sets(ecology, [(moment + "abc".index(key), key, moment) for key, moment in taken], keys="abc")
    assert len(found) > 30
    assert max(max(each) - min(each) for each in found) <= 0.05001
    assert len({moment for each in found for moment in each}) == 3 * len(found)


@pytest.mark.parametrize(("count", "size", "kept"), [(3000, 1, 1000), (30, 8 << 20, 8)])
@in_memory
async def test_little_is_kept_while_a_partner_is_silent(ecology, count, size, kept):
    me = ecology.me
    async with me.subscribe("test/a") as a, me.subscribe("test/b") as b:
        waiting = asyncio.ensure_future(anext(peis.synchronised(a, b)))
        for _ in range(count):
            me.put("a", bytes(size))
            await asyncio.sleep(0.01)
        assert sum(type(each) is peis.Tuple and each.address == "test/a" for each in gc.get_objects()) <= kept + 1
        me.put("b", 1)
        assert (await waiting)[0].age < 0.011


@pytest.mark.parametrize("port", [peis.Input, peis.Inputs])
@in_memory
async def test_inputs_pair_results_with_their_cause_unless_that_is_too_old(ecology, port):
    class Fuser(peis.Component):
        image = peis.Input("Data", max_age=1)
        boxes = port("Data")
        fused = peis.Output("Data")

        async def run(self):
            async for image, boxes in peis.synchronised(self.image, self.boxes, within=0):
                self.fused.put([image.value, boxes.value])

    me, images = ecology.me, []
    me.put("boxes", None, age=9)
    me.put("image", None)
    await ecology.add("fuser", Fuser(), links={"image": "test/image", "boxes": "test/boxes"})
    await state_is(me, "fuser")
    for number in range(20):
        me.put("image", number)
        images.append(await me.get("test/image"))
        await asyncio.sleep(0.1)
    me.put("boxes", 2, cause=images[2])
    await asyncio.sleep(0.1)
    assert await me.find("fuser/fused") == []
    me.put("boxes", 16, cause=images[16])
    await ecology.until("fuser/fused", [16, 16])


def test_wrong_arguments_are_refused_at_once():
    a, b = peis.Input("Data"), peis.Input("Data")
    for inputs, within in [((a,), 1), ((a, a), 1), ((a, "b/c"), 1), ((a, b), -1), ((a, b), float("nan"))]:
        with pytest.raises(peis.Invalid):
            peis.synchronised(*inputs, within=within)
