"""Each contender behind one small interface, through its public API. Everything stays on loopback.

Process 0 drives, and talks `down` to the others, which answer `up`.
"""

import asyncio
import ctypes
import json
import os
import socket
import subprocess
import sys
import threading
from collections import deque
from contextlib import asynccontextmanager
from functools import partial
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
            put=lambda value: me.put(key, value),
            incoming=updates,
            value_of=lambda t: t.value,
            call=lambda value: me.call("p1/answer", value),
        )


@asynccontextmanager
async def peis_ports(is_event, index, others, folder, port, answer):
    """Two components that are linked to each other, and run as a daemon runs them."""
    import peis
    from peis.runtime.component.host import Host

    class End(peis.Component):
        heard = peis.Input("Data", max_age=60, feedback=True)
        said = peis.Output("Data", event=is_event)

        async def run(self):
            running.set()
            await asyncio.Future()

        @peis.action
        def answer(self, value):
            return answer(value)

    os.environ.setdefault("PEIS_HOME", folder)
    end, running = End(), asyncio.Event()
    async with Host() as host, asyncio.TaskGroup() as tasks:
        hosting = tasks.create_task(host.run(f"p{index}", end, links={"heard": f"p{1 - index}/said"}))
        await running.wait()
        yield SimpleNamespace(
            send=end.said.emit,
            put=end.said.put,
            incoming=end.heard,
            value_of=lambda t: t.value,
            call=lambda value: end.heard.call("answer", value),
        )
        hosting.cancel()


@asynccontextmanager
async def by_state(open_link, *arguments):
    async with open_link(*arguments) as link:

        async def send(value):
            link.put(value)

        link.send = send
        yield link


def peis_unpolled(*arguments):
    """To show what polling gains and costs. Users have no such switch."""
    from peis.net import polling

    polling.BRISK = 0
    return peis_local(*arguments)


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


class DirectWakes(BurstWakes):
    """Zenoh's own thread calls back, with no second one between."""

    def __init__(self):
        import zenoh

        super().__init__()
        self.handler = zenoh.handlers.Callback(self.handler, indirect=False)


@asynccontextmanager
async def zenoh_session(inbox, index, others, folder, port, answer, *, endpoint=None, settings=None, wrap=encode):
    import zenoh

    config, endpoints = zenoh.Config(), json.dumps([endpoint or f"tcp/127.0.0.1:{port}"])
    for key, value in (settings or {}).items():
        config.insert_json5(key, json.dumps(value))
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
            publisher.put(wrap(value))

        async def call(value):
            querier.get(replies.handler, payload=wrap(value))
            async with turn:
                return decode((await anext(replies)).ok.payload.to_bytes())

        async def serve():
            session.declare_queryable("answer", queries.handler)
            async for query in queries:
                with query:
                    query.reply("answer", wrap(answer(decode(query.payload.to_bytes()))))

        turn = asyncio.Lock()
        serving = asyncio.create_task(serve()) if index else None
        yield SimpleNamespace(send=send, incoming=samples, value_of=lambda s: decode(s.payload.to_bytes()), call=call)
        if serving:
            serving.cancel()


def zenoh_shared_memory(inbox, index, others, folder, port, answer):
    """Frames go in a pool of shared memory, and all else over a Unix socket, by its low-latency transport."""
    from zenoh import shm

    pool, policy = shm.ShmProvider.default_backend(32 << 20), shm.BlockOn(shm.Defragment(shm.GarbageCollect()))

    def wrap(value):
        data = encode(value)
        if not isinstance(value, np.ndarray):
            return data
        buffer = pool.alloc(len(data), policy)
        buffer[:] = data  # it takes nothing but bytes
        return buffer

    settings = {"transport/unicast/lowlatency": True, "transport/unicast/qos/enabled": False}
    options = {"endpoint": f"unixsock-stream/{folder}/zenoh", "settings": settings, "wrap": wrap}
    return zenoh_session(inbox, index, others, folder, port, answer, **options)


class Notified:
    """iceoryx2 gives Python no descriptor to wait on, so a thread waits, and wakes the loop only if that is asleep."""

    def __init__(self, node, name, take):
        import iceoryx2

        self._listener = iceoryx2_event(node, name).listener_builder().create()
        self._patience = iceoryx2.Duration.from_millis(500)
        self._take, self._waiter, self._loop = take, None, asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._is_open = True
        self._thread.start()

    def _listen(self):
        while self._is_open:
            if self._listener.timed_wait(self._patience) and (waiter := self._waiter):
                self._loop.call_soon_threadsafe(self._wake, waiter)

    @staticmethod
    def _wake(waiter):
        if not waiter.done():
            waiter.set_result(None)

    def close(self):
        self._is_open = False
        self._thread.join()

    def __aiter__(self):
        return self

    async def __anext__(self):
        self._waiter = waiter = self._loop.create_future()
        while (item := self._take()) is None:
            await waiter
            self._waiter = waiter = self._loop.create_future()
        self._waiter = None
        return item


def iceoryx2_node(folder):
    import iceoryx2

    iceoryx2.set_log_level(iceoryx2.LogLevel.Error)
    config = iceoryx2.config.default()
    config.global_cfg.root_path = iceoryx2.Path.new(folder)
    config.global_cfg.prefix = iceoryx2.FileName.new(f"{Path(folder).name}_")  # by which `measure` finds its leavings
    builder = iceoryx2.NodeBuilder.new().config(config).signal_handling_mode(iceoryx2.SignalHandlingMode.Disabled)
    return builder.create(iceoryx2.ServiceType.Ipc)


def iceoryx2_event(node, name):
    import iceoryx2

    return node.service_builder(iceoryx2.ServiceName.new(name)).event().open_or_create()


def iceoryx2_fill(port, value):
    """Copy a value once, into a loan."""
    if isinstance(value, np.ndarray):
        data, size = value.ctypes.data, value.nbytes
    else:
        size = len(data := _pack(value))
    loan = port.loan_slice_uninit(size)
    ctypes.memmove(loan.payload_ptr, data, size)
    return loan.assume_init()


def iceoryx2_value(sample):
    """A frame is read where it lies, and keeps its sample until it is dropped."""
    size = sample.header.number_of_elements
    if size <= 1000:
        return _unpack(ctypes.string_at(sample.payload_ptr, size))
    memory = (ctypes.c_uint8 * size).from_address(sample.payload_ptr)
    memory.sample = sample
    return np.frombuffer(memory, np.uint8)


@asynccontextmanager
async def iceoryx2_ipc(index, others, folder, port, answer, *, frame_bytes=1 << 20):
    """Its queues hold the sender up when they are full, as ours do. A call is its request and response."""
    import iceoryx2

    node, octets = iceoryx2_node(folder), iceoryx2.Slice[ctypes.c_uint8]
    said, heard = ("up", "down") if index else ("down", "up")

    def service(name):
        return node.service_builder(iceoryx2.ServiceName.new(name))

    def topic(name):
        builder = service(name).publish_subscribe(octets).enable_safe_overflow(False).history_size(0)
        builder = builder.max_publishers(2 * others).max_subscribers(others).subscriber_max_borrowed_samples(4)
        return builder.subscriber_max_buffer_size(1024).open_or_create()

    small = topic(said).publisher_builder().initial_max_slice_len(128).create()
    large = topic(said).publisher_builder().initial_max_slice_len(frame_bytes).override_sample_preallocation(8).create()
    notify = iceoryx2_event(node, said).notifier_builder().create().notify
    waits = [Notified(node, heard, topic(heard).subscriber_builder().create().receive)]

    async def send(value):
        iceoryx2_fill(large if isinstance(value, np.ndarray) else small, value).send()
        notify()

    async def call(value):
        pending.append(iceoryx2_fill(client, value).send())
        notify_other_end()
        async with turn:
            reply = iceoryx2_value(await anext(waits[1]))
            pending.popleft()
            return reply

    async def serve():
        async for request in waits[1]:
            iceoryx2_fill(request, answer(iceoryx2_value(request))).send()
            request.delete()
            notify_other_end()

    calls = service("answer").request_response(octets, octets).max_active_requests_per_client(128)
    calls = calls.max_clients(1).max_servers(others).open_or_create()
    notify_other_end = iceoryx2_event(node, f"{said}/calls").notifier_builder().create().notify
    if index:
        take = calls.server_builder().initial_max_slice_len(128).create().receive
    else:
        client, pending, turn = calls.client_builder().initial_max_slice_len(128).create(), deque(), asyncio.Lock()
        take = lambda: pending[0].receive()  # noqa: E731
    waits.append(Notified(node, f"{heard}/calls", take))
    serving = asyncio.create_task(serve() if index else asyncio.sleep(0))
    yield SimpleNamespace(send=send, incoming=waits[0], value_of=iceoryx2_value, call=call, large=large, notify=notify)
    serving.cancel()
    for each in waits:
        each.close()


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
    "peis, never polling": (peis_unpolled, False),
    "peis, ports": (partial(peis_ports, True), False),
    "peis, state": (partial(by_state, peis_local), False),
    "peis, state through ports": (partial(by_state, partial(peis_ports, False)), False),
    "iceoryx2 into asyncio": (iceoryx2_ipc, False),
    "Zenoh into asyncio": (partial(zenoh_session, EachWakes), False),
    "Zenoh, shared memory": (partial(zenoh_shared_memory, BurstWakes), False),
    "peis, uvloop": (peis_local, True),
    "iceoryx2, uvloop": (iceoryx2_ipc, True),
    "Zenoh, direct": (partial(zenoh_shared_memory, DirectWakes), True),
    "Zenoh, tuned": (partial(zenoh_session, BurstWakes), True),
    "Mosquitto, aiomqtt": (mosquitto, False),
    "blocking pyzmq": (blocking_pyzmq, False),
}
KEYED = {
    "peis, the ecology's key": (lambda *arguments: peis_keyed(None, *arguments), True),
    "peis, a granted key": (lambda *arguments: peis_keyed("driver", *arguments), True),
}
