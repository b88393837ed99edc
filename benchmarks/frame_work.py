"""One process of one measurement of frames. `frames.py` starts these."""

import asyncio
import ctypes
import json
import math
import statistics
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import numpy as np
import uvloop
from systems.iceoryx2 import iceoryx2_ipc
from systems.ours import peis_local, peis_tcp
from systems.zenoh import DirectWakes, zenoh_session
from work import ECHO, PADDING, STOP, answer, greet, respond

SHAPES = {"1 MiB": (1 << 20,), "1080p": (1080, 1920, 3)}
COPY, LEND = 0, 1  # a frame's first byte: how it is to be answered


@asynccontextmanager
async def peis_lending(open_link, *arguments):
    async with open_link(*arguments) as link:
        send = link.send
        link.lend = lambda shape, fill: send(link.me.lend(shape, "uint8", fill))
        yield link


@asynccontextmanager
async def iceoryx2_lending(*arguments):
    async def lend(shape, fill):
        loan = link.large.loan_slice_uninit(size := math.prod(shape))
        fill(np.frombuffer((ctypes.c_uint8 * size).from_address(loan.payload_ptr), np.uint8).reshape(shape))
        loan.assume_init().send()
        link.notify()

    async with iceoryx2_ipc(*arguments, frame_bytes=math.prod(SHAPES["1080p"])) as link:
        link.lend = lend
        yield link


def certify(folder):
    """Make an authority and one certificate for both ends, as they share one key in peis."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    leaf = "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for options in ("-subj /CN=ca -keyout ca.key -out ca.crt", f"-subj /CN=end -keyout end.key -out end.crt {leaf}"):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    Path(folder, "certified").touch()


def zenoh_tls(is_low_latency, index, others, folder, port, answer):
    if not index:
        certify(folder)
    while not Path(folder, "certified").exists():
        time.sleep(0.01)
    tls = {"root_ca_certificate": f"{folder}/ca.crt", "enable_mtls": True}
    for end in ("listen", "connect"):
        tls |= {f"{end}_private_key": f"{folder}/end.key", f"{end}_certificate": f"{folder}/end.crt"}
    settings = {
        "transport/link/tls": tls,
        "transport/shared_memory/enabled": False,  # or frames would go round the encryption, as both ends share a host
        "transport/unicast/lowlatency": is_low_latency,
        "transport/unicast/qos/enabled": not is_low_latency,
        "transport/link/tx/queue/size/data": 16,  # the most; with the default of 2, a frame takes twice as long
        "connect/retry": {"period_init_ms": 50},
    }
    options = {"endpoint": f"tls/127.0.0.1:{port}", "settings": settings}
    return zenoh_session(DirectWakes, index, others, folder, port, answer, **options)


# By name: how to open it, and whether it runs on uvloop.
SYSTEMS = {
    "peis": (partial(peis_lending, peis_local), False),
    "iceoryx2 into asyncio": (iceoryx2_lending, False),
    "peis, encrypted": (peis_tcp, False),
    "Zenoh over TLS": (partial(zenoh_tls, False), True),
    "Zenoh over TLS, low latency": (partial(zenoh_tls, True), True),
}


def mark(how, number, frame):
    flat = frame.reshape(-1)
    flat[0], flat[-1] = how, number


def echoing(link):
    """Have the responder answer a lent frame with a lent frame, and any other value with a copy of it."""
    send = link.send

    def echo(value):
        if isinstance(value, np.ndarray) and value.flat[0] == LEND:
            return link.lend(value.shape, partial(mark, LEND, value.flat[-1]))
        return send(value)

    link.send = echo


async def round_trip(link, incoming, row, seconds):
    """Return the median microseconds, after a warm-up. Each frame has a number, which must come back."""
    size, _, how = row.partition(", ")
    frame = np.random.default_rng(0).integers(0, 255, SHAPES[size], np.uint8) if size in SHAPES else None

    async def exchange(number):
        if frame is None:
            await link.send([ECHO, PADDING])
        elif how == "lent":
            await link.lend(frame.shape, partial(mark, LEND, number))
        else:
            mark(COPY, number, frame)
            await link.send(frame)
        reply = link.value_of(await anext(incoming))
        assert reply[1] == PADDING if frame is None else reply.flat[-1] == number
        return reply

    for span in (seconds / 2, seconds):
        times, end = [], time.perf_counter() + span
        while (began := time.perf_counter()) < end:
            await exchange(len(times) % 256)
            times.append((time.perf_counter() - began) * 1e6)
    if frame is not None and how != "lent":
        assert np.array_equal((await exchange(0)).ravel(), frame.ravel())
    return statistics.median(times)


async def main(system, _, index, others, folder, port, rows, seconds):
    async with asyncio.timeout(90), SYSTEMS[system][0](index, others, folder, port, answer) as link:
        if index:
            echoing(link)
            await respond(link, index)
            return
        incoming = await greet(link, others)
        figures = {row: await round_trip(link, incoming, row, seconds) for row in rows}
        await link.send([STOP, PADDING])
        print(json.dumps(figures), flush=True)
        await asyncio.sleep(0.05)


if __name__ == "__main__":
    arguments = json.loads(sys.argv[1])
    (uvloop.run if SYSTEMS[arguments[0]][1] else asyncio.run)(main(*arguments))
