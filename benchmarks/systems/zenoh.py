"""Zenoh, and three ways from its threads into asyncio."""

import asyncio
import json
from collections import deque
from contextlib import asynccontextmanager
from types import SimpleNamespace

import numpy as np

from systems.coding import decode, encode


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
