"""Large arrays travel in reused and shared memory, which must never show."""

import asyncio
import multiprocessing
import signal
import socket
import warnings

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lab import until

import peis
from peis.net.zmtp import Stream

CAMERA = """
    import numpy as np

    async def shoot(first: int, count: int):
        for n in range(first, first + count):
            await me.emit("frame", {"n": n, "pixels": np.full(100_000 + n % 3 * 200_000, n)})
            await asyncio.sleep(0.001)

    me.serve("shoot", shoot)
"""


def is_whole(frame):
    return (frame["pixels"] == frame["n"]).all() and len(frame["pixels"]) == 100_000 + frame["n"] % 3 * 200_000


@pytest.mark.parametrize("keep_every", [1, 7, 1000])
async def test_a_kept_frame_never_changes_and_descriptors_stay_bounded(lab, me, keep_every):
    camera = lab.member("camera", CAMERA)
    kept = []
    async with me.subscribe("camera/frame") as frames:
        shooting = asyncio.create_task(me.call("camera/shoot", {"first": 0, "count": 120}, timeout=60))
        for n in range(120):
            frame = (await anext(frames)).value
            assert frame["n"] == n
            assert is_whole(frame)
            if n % keep_every == 0:
                kept.append((n, frame["pixels"][5:9]))
        await shooting
    assert psutil.Process(camera.pid).num_fds() < 80
    camera.kill()
    camera.wait()
    assert [part.tolist() for _, part in kept] == [[n] * 4 for n, _ in kept]
    with pytest.raises(ValueError, match="WRITEABLE"):
        kept[0][1].flags.writeable = True


async def test_a_frame_that_a_forked_child_holds_never_changes(lab, me):
    def check_later():
        go.wait(30)
        raise SystemExit(0 if is_whole(frame) else 1)

    lab.member("camera", CAMERA)
    forking = multiprocessing.get_context("fork")
    go = forking.Event()
    async with me.subscribe("camera/frame") as frames:
        await me.call("camera/shoot", {"first": 3, "count": 1})
        frame = (await anext(frames)).value
        with warnings.catch_warnings(action="ignore"):  # of forking with threads
            child = forking.Process(target=check_later)
            child.start()
        frame = None
        for n in range(6, 60, 3):
            await me.call("camera/shoot", {"first": n, "count": 1})
            await anext(frames)
    go.set()
    child.join()
    assert child.exitcode == 0


async def test_a_frozen_reader_wakes_to_whole_frames(lab, me):
    lab.member("camera", CAMERA)
    body = """
        await me.get("camera/@member")
        async with me.subscribe("camera/frame") as frames:
            me.put("seen", -1)
            async for t in frames:
                assert not t.is_event or (t.value["pixels"] == t.value["n"]).all()
                me.put("seen", t.value["n"] if t.is_event else -2)
    """
    reader = lab.member("reader", body)
    await until(me, "reader/seen")
    reader.send_signal(signal.SIGSTOP)
    await me.call("camera/shoot", {"first": 0, "count": 60})
    reader.send_signal(signal.SIGCONT)
    await until(me, "reader/seen", lambda seen: seen == -2)
    await me.call("camera/shoot", {"first": 99, "count": 1})
    await until(me, "reader/seen", lambda seen: seen == 99)


async def test_a_reader_that_runs_out_of_descriptors_gets_copies_and_never_a_wrong_frame(lab, me):
    body = """
        import numpy, resource
        await me.get("probe/@member")
        async with me.subscribe("probe/frames") as frames:
            spare = os.dup(0)
            os.close(spare)
            resource.setrlimit(resource.RLIMIT_NOFILE, (spare + 4, spare + 4))
            me.put("seen", [])
            async for t in frames:
                if t.is_state:
                    me.put("seen", [int(each[-1]) for each in t.value])
    """
    lab.member("reader", body)
    await until(me, "reader/seen")
    me.put("frames", [np.full(100_000, n) for n in range(8)])
    assert await until(me, "reader/seen", bool) == list(range(8))


async def test_an_array_cannot_be_made_writable_in_its_owners_process(me):
    me.put("frame", np.zeros((1000, 100)))
    with pytest.raises(ValueError, match="WRITEABLE"):
        (await me.get("probe/frame")).value.flags.writeable = True


async def test_too_many_arrays_are_refused(me):
    me.put("rows", list(np.zeros((10_000, 3))))
    with pytest.raises(peis.TooLarge, match="10,000 arrays"):
        me.put("rows", list(np.zeros((100_000, 3))))


@given(st.lists(st.lists(st.binary(min_size=1, max_size=300), min_size=1, max_size=3), max_size=4), st.integers(1, 400))
def test_a_stream_cut_anywhere_gives_the_same_messages(messages, step):
    async def through_a_trickle():
        received, ready = [], []
        (near, tap), (far, feed) = socket.socketpair(), socket.socketpair()
        sender = Stream(near, memoryview(bytearray(64)), None, print, print, print)
        reader = Stream(far, memoryview(bytearray(64)), None, lambda: ready.append(1), received.append, pytest.fail)
        for frames in messages:
            sender.send(frames)
        data = tap.recv(1 << 20)
        for start in range(0, len(data), step):
            feed.sendall(data[start : start + step])
            for _ in range(step // 8 + 3):
                reader.read()
        for each in (sender, reader, tap, feed):
            each.close()
        return ready, [list(map(bytes, frames)) for frames in received]

    assert asyncio.run(through_a_trickle()) == ([1], messages)
