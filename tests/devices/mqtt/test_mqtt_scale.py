"""Large homes on a Mosquitto with its default limits."""

import asyncio
import gzip
import json
import os
import signal
import subprocess
import sys

import pytest
from broker import Broker, free_port
from lab import SOAK, data_file, eventually, is_gone, is_value, need_program, pid_of, sized, state_is
from namespace import Namespace

LAYOUTS = {
    "nested": "homeassistant/sensor/d{d}/e{e}/config",
    "flat": "homeassistant/sensor/d{d}_e{e}/config",  # which no filter can divide
}
RUNS = [("flat", 3, True), ("nested", 5, False)]
if SOAK:
    RUNS += [(layout, protocol, tls) for layout in LAYOUTS for protocol in (3, 5) for tls in (False, True)]


def home(count, layout="nested", platforms=("sensor",), padding=750):
    """Each device has ten announcements of about 900 bytes, and ten states. Each tenth device is offline."""
    for d in range(count):
        for e in range(10):
            device = {"ids": [f"d{d}"], "name": f"d{d}", "mdl": "x" * padding}
            config = {"stat_t": f"d{d}/e{e}", "avty_t": f"d{d}/status", "cmd_t": "set", "dev": device}
            yield LAYOUTS[layout].format(d=d, e=e).replace("sensor", platforms[e % len(platforms)]), config
            yield f"d{d}/e{e}", "1"
        yield f"d{d}/status", "online" if d % 10 else "offline"


def ethernet(lab):
    namespace = Namespace(lab, mtu=1500)
    namespace.run("sysctl", "net.ipv4.tcp_rmem=4096 131072 6291456")  # as on most kernels; the newest allow more
    return namespace


async def count_is(me, pattern, count):
    found = set()
    async with asyncio.timeout(60), me.subscribe(pattern) as updates:
        async for t in updates:
            (found.add if t.is_state else found.discard)(t.address)
            if len(found) == count:
                return


@pytest.mark.long
@pytest.mark.timeout(900 if SOAK else 120)
@pytest.mark.parametrize(("layout", "protocol", "tls"), RUNS)
async def test_every_device_of_a_large_home_is_found(lab, me, layout, protocol, tls):
    count, port, settings = sized(2000), free_port(), {"protocol": protocol}
    secure = [f"listener {port} 127.0.0.1", "certfile b.pem", "keyfile b.key"] if tls else []
    if tls:
        need_program("openssl")
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout b.key -out b.pem"
        subprocess.run(["openssl", *request.split()], cwd=lab.folder, check=True, capture_output=True)
        settings |= {"host": "localhost", "port": port, "tls": {"ca": "b.pem"}}
    broker = Broker(lab, *secure, namespace=ethernet(lab))
    await asyncio.to_thread(broker.send_many, home(count, layout))
    up = await asyncio.to_thread(broker.up, patience=600, **settings)
    assert f"has {count} devices\n" in up.output()
    await is_value(me, "bridge/@listed", True)
    await count_is(me, "d*/*", 9 * count)
    assert not await me.find("d10/**")
    assert "warning" not in up.output()


# Mosquitto 1's default. A tenth of the queue takes a tenth of the messages to fill.
SHORT_QUEUE = "max_queued_messages 100"
TOO_LARGE = 2500  # bytes in each of 400 messages, so that no kernel's buffers make up for that queue


def slow_down(namespace):
    """Make a link for which no speed of reading can make up."""
    need_program("tc")
    namespace.run("sysctl", "net.ipv4.tcp_wmem=4096 16384 32768")
    namespace.run("tc", "qdisc", "add", "dev", "lo", "root", "tbf", "rate", "8mbit", "burst", "16k", "latency", "1s")


async def test_a_home_that_cannot_come_whole_is_not_listed_and_loses_no_device(lab, me):
    namespace = Namespace(lab, mtu=1500)
    broker = Broker(lab, SHORT_QUEUE, "persistence true", namespace=namespace)
    await asyncio.to_thread(broker.send_many, home(40, "flat", padding=TOO_LARGE))
    up = await asyncio.to_thread(broker.up)
    await is_value(me, "bridge/@listed", True)

    await asyncio.to_thread(broker.stop)
    await is_gone(me, "bridge/@listed")
    slow_down(namespace)
    await asyncio.to_thread(broker.start)
    await eventually(lambda: "has 40 devices or more" in up.output())
    assert "max_queued_messages" in up.output() and not await me.find("bridge/@listed")
    await is_value(me, "d39/d39_e9", 1)
    assert (await state_is(me, "d30", "waiting"))["reason"] == "it is offline"

    namespace.run("tc", "qdisc", "delete", "dev", "lo", "root")
    namespace.run("sysctl", "net.ipv4.tcp_wmem=4096 16384 4194304")
    await is_value(me, "bridge/@listed", True)
    assert len(await me.find("d*/@functionality")) == 40


@pytest.mark.parametrize(
    ("kinds", "padding", "said"),
    [(3, 750, "devices\n"), pytest.param(1, TOO_LARGE, "devices or more", marks=pytest.mark.soak)],
)
async def test_over_a_slow_link_announcements_are_fetched_in_parts(lab, me, kinds, padding, said):
    namespace = Namespace(lab, mtu=1500)
    broker = Broker(lab, SHORT_QUEUE, namespace=namespace)
    await asyncio.to_thread(broker.send_many, home(40, "nested", ("sensor", "number", "text")[:kinds], padding))
    slow_down(namespace)
    up = await asyncio.to_thread(broker.up)
    assert f"has 40 {said}" in up.output()
    await count_is(me, "d*/*", 36 * 10)


async def test_what_the_broker_drops_while_the_bridge_stalls_is_read_again(lab, me):
    namespace = Namespace(lab, mtu=1500)
    namespace.run("sysctl", "net.ipv4.tcp_wmem=4096 16384 65536", "net.ipv4.tcp_rmem=4096 65536 65536")
    broker = Broker(lab, namespace=namespace)
    broker.announce("binary_sensor", "door", "open")
    broker.announce("binary_sensor", "door", "other")
    for key in ("open", "other"):
        broker.send(f"door/{key}", "OFF", True)
    await asyncio.to_thread(broker.up)
    broker.send("door/other", "ON")
    await is_value(me, "door/other", True)
    os.kill(pid := await pid_of(me, "bridge"), signal.SIGSTOP)
    try:
        broker.send_many([*(("zigbee2mqtt/noise", "x" * 900) for _ in range(1500)), ("door/open", "ON")])
    finally:
        os.kill(pid, signal.SIGCONT)
    await is_value(me, "door/open", True)
    assert (await me.get("door/other")).value is True, "an old retained message undoes nothing"
    assert "being dropped" in broker.process.output()


BUSY = "import time\nend = time.monotonic() + 900\nwhile time.monotonic() < end: pass"


@pytest.mark.long
@pytest.mark.timeout(900 if SOAK else 120)
async def test_every_zigbee_model_starts_without_the_bridge_being_seen_as_lost(lab, me):
    models = json.loads(gzip.decompress(data_file("mqtt/zigbee-definitions.json.gz").read_bytes()))
    chosen, broker = models[:: len(models) // sized(len(models))], Broker(lab)
    broker.pair({f"model {number}": each["exposes"] for number, each in enumerate(chosen)})
    running = set()
    for _ in range(os.cpu_count() if SOAK else 0):  # a short run has the other tests for that
        lab.start(sys.executable, "-c", BUSY)
    async with me.subscribe("*/@status") as statuses:
        starting = asyncio.create_task(asyncio.to_thread(broker.up, patience=600))
        async for t in statuses:
            assert not t.lost and t.value["state"] != "failed"
            if t.owner.startswith(("model ", "bridge")) and t.value["state"] == "running":
                running.add(t.owner)
            if len(running) == len(chosen) + 1:
                break
    said = (await starting).output()
    assert "warning" not in said and "cannot" not in said and "lost" not in said
