"""A broker, and a transport with nothing on top."""

import socket
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

from systems.coding import decode, encode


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
