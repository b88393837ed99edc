"""Frames that are written straight into the memory from which they are sent."""

import dataclasses

import numpy as np
import pytest
from lab import until

import peis
from peis import blocks
from peis.net.lending import Lender
from peis.testing import in_memory

SHAPE = 300, 400, 3


def of(shade):
    return lambda pixels: pixels.fill(shade)


async def test_a_lent_frame_is_not_copied_and_cannot_be_changed(me):
    frame = me.lend(SHAPE, "uint8", of(7))
    me.put("frame", {"pixels": frame, "flipped": frame[::-1], "top": frame[:200], "bottom": frame[100:]})
    got = (await me.get("probe/frame")).value
    assert [name for name, each in got.items() if np.shares_memory(each, frame)] == ["pixels"]
    assert [(len(each), each.min(), each.max()) for each in got.values()] == [(n, 7, 7) for n in (300, 300, 200, 200)]
    for each in (frame, frame.base):
        with pytest.raises(ValueError, match="WRITEABLE"):
            each.flags.writeable = True


@pytest.mark.parametrize("dtype", ["u1", ">f4", "M8[s]", "U3"])
async def test_a_large_array_that_is_not_lent_is_copied_whole(me, dtype):
    array = np.arange(700_007).reshape(7, -1).astype(dtype)
    for each in (array, array.T):
        me.put("x", each)
        got = (await me.get("probe/x")).value
        assert not np.shares_memory(got, array)
        np.testing.assert_array_equal(got, each, strict=True)


async def test_a_read_only_view_of_a_users_own_memory_is_still_copied(me):
    memory = bytearray(100_000)
    me.put("frame", np.frombuffer(memoryview(memory).toreadonly(), "u1").reshape(100, -1))
    memory[0] = 1
    assert not (await me.get("probe/frame")).value.any()


@pytest.mark.parametrize("keep_every", [1, 1000])
async def test_frames_that_another_process_keeps_never_change(lab, me, keep_every):
    body = f"""
        async def shoot():
            for n in range(60):
                await me.emit("frame", me.lend({SHAPE}, "uint8", lambda pixels: pixels.fill(n)))
                await asyncio.sleep(0.001)
        me.serve("shoot", shoot)
    """
    lab.member("camera", body)
    async with me.subscribe("camera/frame") as frames:
        shooting = me.node.loop.create_task(me.call("camera/shoot", timeout=60))
        kept = {}
        for n in range(60):
            frame = (await anext(frames)).value
            assert (frame == n).all()
            if n % keep_every == 0:
                kept[n] = frame[5:9]
        await shooting
    assert all((part == n).all() for n, part in kept.items())


def test_a_connection_lends_and_with_no_reader_the_memory_is_reused(lab):
    with peis.connect("script") as me:
        places = set()
        for n in range(30):
            frame = me.lend(SHAPE, "uint8", of(n))
            places.add(frame.ctypes.data)
            me.put("frame", frame)
        assert (me.get("script/frame").value == 29).all()
    assert len(places) <= 3


@dataclasses.dataclass
class Shot:
    pixels: np.ndarray


@in_memory
async def test_an_unwritten_part_shows_nothing_of_another_outputs_frames(ecology):
    class Two(peis.Component):
        private, public = peis.Output("Image"), peis.Output(Shot)

        async def run(self):
            self.private.lend(SHAPE, "uint8", of(255))
            self.public.put(Shot(self.public.lend(SHAPE, "uint8", lambda pixels: pixels[0].fill(1))))

    blocks._pool.clear()
    await ecology.add("two", Two())
    pixels = (await until(ecology.me, "two/public"))["pixels"]
    assert pixels.sum() == pixels[0].size
    assert len(blocks._pool) == 1


@pytest.mark.parametrize("shape", [SHAPE, 10])
@pytest.mark.parametrize("handle", [lambda each: each, lambda each: each[2:], memoryview, np.ndarray.ravel])
async def test_keeping_a_way_to_write_is_refused(me, shape, handle):
    kept = []
    with pytest.raises(peis.Invalid, match="has kept the array"):
        me.lend(shape, "uint8", lambda pixels: kept.append(handle(pixels)))
    assert not np.shares_memory(me.lend(shape, "uint8", of(1)), kept[0])


async def test_garbage_that_holds_the_array_is_no_misuse(me):
    def fill(pixels):
        cycle = [pixels]
        cycle.append(cycle)
        return np.add(1, 1, out=pixels, casting="unsafe")

    assert (me.lend(SHAPE, "uint8", fill) == 2).all()


async def slow(pixels):
    pixels.fill(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SHAPE, "uint8", slow), "cannot be async"),
        ((SHAPE, "uint8", lambda pixels: (row.fill(1) for row in pixels)), "or yield"),
        ((SHAPE, "uint8", lambda pixels: pixels + 1), "returned a new array"),
        ((SHAPE, "uint8", lambda pixels: (True, np.zeros(3))), "returned a new array"),
        ((SHAPE, "uint8", np.zeros(3)), "needs a function"),
        (((1.5, 2), "uint8", of(1)), "whole numbers"),
        (((-1, -2), "uint8", of(1)), "negative"),
        ((SHAPE, "pixels", of(1)), "no numpy dtype"),
        ((SHAPE, object, of(1)), "only plain arrays"),
        (((10**6, 10**6), "uint8", of(1)), "the limit is"),
    ],
)
async def test_misuse_names_its_cause(me, arguments, message):
    with pytest.raises(peis.Error, match=message):
        me.lend(*arguments)


@pytest.mark.parametrize(("shape", "dtype"), [((), "f8"), ((0, 3), "u1"), (5, ">i2"), ([2, 3], "M8[s]")])
async def test_any_plain_array_can_be_lent(me, shape, dtype):
    me.put("x", me.lend(shape, dtype, of(3)))
    np.testing.assert_array_equal((await me.get("probe/x")).value, np.full(shape, 3, dtype), strict=True)


def test_a_slice_of_a_block_is_never_lent_as_the_whole():
    memory = blocks.allocate(4 * blocks.SMALL)
    assert Lender().lend(memory[blocks.SMALL :]) is None
