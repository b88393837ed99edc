"""One process of one speed measurement. `speed.py` starts these, and gives the driver a line for each turn."""

import asyncio
import json
import statistics
import sys
import time

import numpy as np
import uvloop
from systems import KEYED, SYSTEMS

ECHO, HELLO, STOP, STAMP, REPORT = -1, -2, -3, -4, -5
PADDING = bytes(58)  # with its number, 64 bytes of MessagePack
FRAME = np.random.default_rng(0).integers(0, 255, 1 << 20, np.uint8)
PERIOD = 0.01  # of the paced rows
PACED, IDLE = 4, 30  # those rows and the idle one run this many times as long as the others
IN_FLIGHT = 100  # calls in a burst


def answer(value):
    return value


async def respond(link, index):
    """Count numbered events, which must come in order, and answer everything else."""
    count, delays, value_of, send = 0, [], link.value_of, link.send
    async for message in link.incoming:
        value = value_of(message)
        if type(value) is not list:
            if value is not None:  # else it is a notice that greetings came before we did
                await send(value)
        elif value[0] == count:
            count += 1
        elif value[0] == STAMP:
            delays.append((time.perf_counter() - value[2]) * 1e6)  # all processes of a machine share that clock
        elif value[0] == REPORT:
            await send([time.process_time(), len(delays), statistics.median(delays or [0])])
            delays = []
        elif value[0] == STOP:
            return
        else:
            assert value[0] < 0, f"event {count} was lost"
            await send([count, PADDING] if value[0] == ECHO else [HELLO, index])
            count = 0


async def greet(link, others):
    """Wait until every responder has subscribed, and leave no answer unread."""
    ready, incoming = set(), aiter(link.incoming)

    async def keep_asking():
        while True:
            await link.send([HELLO, PADDING])
            await asyncio.sleep(0.1)

    asking = asyncio.create_task(keep_asking())
    await asyncio.sleep(0)
    while len(ready) < others:
        ready.add(link.value_of(await anext(incoming))[1])
    asking.cancel()
    await link.send([ECHO, PADDING])
    echoes = 0
    while echoes < others:
        echoes += link.value_of(await anext(incoming))[0] == 0
    return incoming


async def timings(exchange, value, row_seconds):
    """Return microseconds for each round trip, after a warm-up."""
    times, clock = [], time.perf_counter
    for seconds in (row_seconds / 4, row_seconds):
        times, end = [], clock() + seconds
        while (began := clock()) < end:
            reply = await exchange(value)
            times.append((clock() - began) * 1e6)
    assert np.array_equal(reply, value) if value is FRAME else reply[1] == PADDING
    return times


async def rate(run, row_seconds):
    """Return how many a second `run(count)` manages, in a run that is sized to last about as long as a row."""
    count = 500
    for seconds in (row_seconds / 4, row_seconds, None):
        began = time.perf_counter()
        await run(count)
        per_second = count / (time.perf_counter() - began)
        count = int(min(per_second * (seconds or 0), 500_000)) + IN_FLIGHT
    return per_second


async def drive(link, others, by_calls, rows, seconds):
    incoming, value_of, send = await greet(link, others), link.value_of, link.send

    async def echo(value):
        await send(value)
        for _ in range(others):
            reply = value_of(await anext(incoming))
            assert value is FRAME or reply[0] == sent, f"{reply[0]} of {sent} events arrived"
        return reply

    async def events(count, yielding):
        nonlocal sent
        for number in range(count):
            await send([number, PADDING])
            if yielding:
                await asyncio.sleep(0)
        sent = count
        await echo([ECHO, PADDING])
        sent = 0

    async def calls(count, callers):
        async def caller(numbers):
            return [(await link.call([number, PADDING]))[0] for number in numbers]

        replies = await asyncio.gather(*(caller(range(first, count, callers)) for first in range(callers)))
        assert sorted(number for each in replies for number in each) == list(range(count))

    async def report():
        await send([REPORT, PADDING])
        theirs, count, delay = value_of(await anext(incoming))
        return time.perf_counter(), time.process_time() + theirs, count, delay

    async def paced(count, pause):
        """Return the median one-way microseconds, and both processes' milliseconds of processor time a second."""
        began, spent, _, _ = await report()
        for _ in range(count):
            await asyncio.sleep(PERIOD)
            await send([STAMP, PADDING[9:], time.perf_counter()])
        await asyncio.sleep(pause)
        ended, total, arrived, delay = await report()
        assert arrived == count, f"{arrived} of {count} values arrived"
        return delay, (total - spent) / (ended - began) * 1000

    async def turn():
        figures = {}
        if {"p50", "p99"} & rows:
            small = statistics.quantiles(await timings(exchange, [ECHO, PADDING], seconds), n=100, method="inclusive")
            figures["p50"], figures["p99"] = small[49], small[98]
        if "burst" in rows:
            figures["burst"] = await rate(lambda n: calls(n, IN_FLIGHT) if by_calls else events(n, False), seconds)
        if "yielding" in rows:
            figures["yielding"] = await rate(lambda n: calls(n, 1) if by_calls else events(n, True), seconds)
        if "frame" in rows:
            figures["frame"] = statistics.median(await timings(exchange, FRAME, seconds))
        if {"one_way", "paced"} & rows:
            figures["one_way"], figures["paced"] = await paced(round(PACED * seconds / PERIOD), PERIOD)
        if "idle" in rows:
            figures["idle"] = (await paced(0, IDLE * seconds))[1]
        return figures

    sent, exchange = 0, link.call if by_calls else echo
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await turn()), flush=True)
    await send([STOP, PADDING])
    await asyncio.sleep(0.05)  # state that is withdrawn at once is never seen


async def main(system, pattern, index, others, folder, port, rows, seconds):
    async with asyncio.timeout(300), (SYSTEMS | KEYED)[system][0](index, others, folder, port, answer) as link:
        await (respond(link, index) if index else drive(link, others, pattern == "call", set(rows), seconds))


if __name__ == "__main__":
    arguments = json.loads(sys.argv[1])
    (uvloop.run if (SYSTEMS | KEYED)[arguments[0]][1] else asyncio.run)(main(*arguments))
