"""iceoryx2, delivered into asyncio."""

import asyncio
import ctypes
import threading
from collections import deque
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from systems.coding import pack, unpack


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
        size = len(data := pack(value))
    loan = port.loan_slice_uninit(size)
    ctypes.memmove(loan.payload_ptr, data, size)
    return loan.assume_init()


def iceoryx2_value(sample):
    """A frame is read where it lies, and keeps its sample until it is dropped."""
    size = sample.header.number_of_elements
    if size <= 1000:
        return unpack(ctypes.string_at(sample.payload_ptr, size))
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
