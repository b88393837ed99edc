"""Each contender behind one small interface, through its public API. Everything stays on loopback.

Process 0 drives, and talks `down` to the others, which answer `up`.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
from collections import deque
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np

_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode


def encode(value):
    """The peers carry bytes, so they get the fastest encoding there is: MessagePack, or an array's own bytes."""
    return value.tobytes() if isinstance(value, np.ndarray) else _pack(value)


def decode(data):
    return np.frombuffer(data, np.uint8) if len(data) > 1000 else _unpack(data)


@asynccontextmanager
async def peis_local(index, others, folder, port, answer):
    import peis

    os.environ.setdefault("PEIS_HOME", folder)
    async with peis.join(f"p{index}") as me, me.subscribe("p0/down" if index else "*/up") as updates:
        me.serve("answer", answer)
        key = "up" if index else "down"
        yield SimpleNamespace(
            me=me,
            send=lambda value: me.emit(key, value),
            incoming=updates,
            value_of=lambda t: t.value,
            call=lambda value: me.call("p1/answer", value),
        )


def peis_tcp(index, others, folder, port, answer):
    network = {"listen": "127.0.0.1", "mdns": False, "port": port + index, "seeds": [f"127.0.0.1:{port}"]}
    # Another home is another host.
    os.environ |= {"PEIS_HOME": f"{folder}/{index}", "PEIS_KEY": f"{folder}/key", "PEIS_NETWORK": json.dumps(network)}
    return peis_local(index, others, folder, port, answer)


@asynccontextmanager
async def peis_keyed(role, index, others, folder, port, answer):
    """Process 1 is a hub with the ecology's key. The driver dials it, with a key for this role if there is one."""
    from peis.net.keys import Key
    from peis.ontology.functionality import Port
    from peis.runtime import system
    from peis.runtime.rights.role import Policy, Rights, Scope

    network = {"listen": "127.0.0.1", "mdns": False, "port": port + 1 - index, "seeds": [f"127.0.0.1:{port}"]}
    os.environ |= {"PEIS_HOME": f"{folder}/{index}", "PEIS_KEY": f"{folder}/key", "PEIS_NETWORK": json.dumps(network)}
    if role and not index:
        grant = ["key", "grant", "p0", "--role", role, "--to", f"{folder}/granted", "--ecology", "default"]
        subprocess.run([sys.executable, "-m", "peis", *grant], check=True, capture_output=True)
        os.environ["PEIS_KEY"] = f"{folder}/granted"
        assert Key("default").grant
    async with peis_local(index, others, folder, port, answer) as link:
        if index:
            rooms, types = [f"room{n}/**" for n in range(20)], tuple(Port("", f"Type{n}") for n in range(20))
            scopes = (Scope((*rooms, each), types) for each in ("p1/up", "p1/answer", "p0/*"))
            link.me.put(system.ROLES, Policy({"driver": Rights(*scopes)}))
        yield link


class EachWakes:
    """Zenoh calls back in a thread of its own; this is the usual way into asyncio."""

    def __init__(self):
        queue, loop = asyncio.Queue(), asyncio.get_running_loop()
        self.handler = lambda item: loop.call_soon_threadsafe(queue.put_nowait, item)
        self._get = queue.get

    def __aiter__(self):
        return self

    def __anext__(self):
        return self._get()


class BurstWakes:
    """One wake-up for a whole burst. Zenoh's `indirect=False` and `express=True` were each far slower in bursts."""

    def __init__(self):
        self._items, self._waiter, self._loop = deque(), None, asyncio.get_running_loop()

    def handler(self, item):
        self._items.append(item)
        if waiter := self._waiter:
            self._waiter = None
            self._loop.call_soon_threadsafe(lambda: waiter.done() or waiter.set_result(None))

    def __aiter__(self):
        return self

    async def __anext__(self):
        while not self._items:
            self._waiter = waiter = self._loop.create_future()
            if not self._items:
                await waiter
        return self._items.popleft()


@asynccontextmanager
async def zenoh_session(inbox, index, others, folder, port, answer):
    import zenoh

    config, endpoints = zenoh.Config(), json.dumps([f"tcp/127.0.0.1:{port}"])
    for key in ("scouting/multicast/enabled", "scouting/gossip/enabled"):
        config.insert_json5(key, "false")
    config.insert_json5("listen/endpoints", "[]" if index else endpoints)
    config.insert_json5("connect/endpoints", endpoints if index else "[]")
    block = zenoh.CongestionControl.BLOCK
    with zenoh.open(config) as session:
        samples, queries, replies = inbox(), inbox(), inbox()
        publisher = session.declare_publisher("up" if index else "down", congestion_control=block)
        session.declare_subscriber("down" if index else "up", samples.handler)
        querier = session.declare_querier(
            "answer", consolidation=zenoh.ConsolidationMode.NONE, congestion_control=block
        )

        async def send(value):
            publisher.put(encode(value))

        async def call(value):
            querier.get(replies.handler, payload=encode(value))
            async with turn:
                return decode((await anext(replies)).ok.payload.to_bytes())

        async def serve():
            session.declare_queryable("answer", queries.handler)
            async for query in queries:
                with query:
                    query.reply("answer", encode(answer(decode(query.payload.to_bytes()))))

        turn = asyncio.Lock()
        serving = asyncio.create_task(serve()) if index else None
        yield SimpleNamespace(send=send, incoming=samples, value_of=lambda s: decode(s.payload.to_bytes()), call=call)
        if serving:
            serving.cancel()


@asynccontextmanager
async def mosquitto(index, others, folder, port, answer):
    import aiomqtt

    options = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    async with aiomqtt.Client("127.0.0.1", port, socket_options=options) as client:
        await client.subscribe("down" if index else "up")
        topic = "up" if index else "down"
        yield SimpleNamespace(
            send=lambda value: client.publish(topic, encode(value)),
            incoming=client.messages,
            value_of=lambda message: decode(message.payload),
        )


@asynccontextmanager
async def blocking_pyzmq(index, others, folder, port, answer):
    """The transport alone. It blocks, so these coroutines never suspend."""
    import zmq

    with zmq.Context() as context:
        context.linger, context.rcvtimeo = 1000, 30_000
        sockets = [context.socket(zmq.PAIR) for _ in range(1 if index else others)]
        for number, each in enumerate(sockets, index or 1):
            (each.connect if index else each.bind)(f"ipc://{Path(folder, str(number))}")

        async def send(value):
            data = encode(value)
            for each in sockets:
                each.send(data, copy=False)

        async def incoming():
            while True:
                for each in sockets:
                    yield each.recv()

        yield SimpleNamespace(send=send, incoming=incoming(), value_of=decode)
        context.destroy()


# By name: how to open it, and whether it runs on uvloop.
SYSTEMS = {
    "peis": (peis_local, False),
    "Zenoh into asyncio": (lambda *arguments: zenoh_session(EachWakes, *arguments), False),
    "peis, uvloop": (peis_local, True),
    "Zenoh, tuned": (lambda *arguments: zenoh_session(BurstWakes, *arguments), True),
    "peis, encrypted TCP": (peis_tcp, True),
    "Mosquitto, aiomqtt": (mosquitto, False),
    "blocking pyzmq": (blocking_pyzmq, False),
}
KEYED = {
    "peis, the ecology's key": (lambda *arguments: peis_keyed(None, *arguments), True),
    "peis, a granted key": (lambda *arguments: peis_keyed("driver", *arguments), True),
}
