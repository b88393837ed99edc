"""A peis member with no peis: only pyzmq and msgpack, following docs/reference/protocol.md.

python client.py ECOLOGY NAME ENDPOINT PATTERN [KEY_FILE]

It publishes NAME/uptime and prints what matches PATTERN. It talks to the one process at ENDPOINT.
"""

import hashlib
import random
import re
import sys
import time

import msgpack
import zmq
from zmq.utils import z85

RECORD, OWNERS, SUBSCRIBE, UNSUBSCRIBE, SNAPSHOT, PING, PONG, REQUEST, REPLY = 0, 1, 4, 5, 6, 8, 9, 10, 11
HELLO, BATCH = 100, 101


def matches(pattern, address):
    wildcards = {"*": "/[^@/][^/]*", "**": "(/[^@/][^/]*)*"}
    regex = "".join(wildcards.get(level) or "/" + re.escape(level) for level in pattern.split("/"))
    return re.fullmatch(regex, "/" + address)


class Client:
    def __init__(self, ecology, name, endpoint, pattern, key_file=None):
        self.ecology, self.name, self.pattern = ecology, name, pattern
        self.node, self.incarnation = f"{random.getrandbits(64):016x}", random.getrandbits(53)
        self.seq, self.state, self.started = random.getrandbits(32) * 1_000_000, {}, time.monotonic()
        self.socket = zmq.Context().socket(zmq.DEALER)
        if key_file:
            with open(key_file) as file:
                secret = z85.encode(hashlib.sha256(bytes.fromhex(file.read().split()[1]) + ecology.encode()).digest())
            self.socket.curve_secretkey = secret
            self.socket.curve_publickey = self.socket.curve_serverkey = zmq.curve_public(secret)
        self.socket.probe_router = True
        self.socket.connect(endpoint)
        self.session = None

    def open(self, session):
        self.session = session
        self.number = self.expected = self.received = 0
        self.lead, self.interests = None, {}
        self.send([OWNERS, {self.name: self.incarnation}], [SUBSCRIBE, 0, self.pattern, True, None, 0, True])

    def send(self, *messages):
        batch = [BATCH, self.session, self.number, time.monotonic(), self.lead, self.received, messages]
        self.socket.send(msgpack.packb(batch))
        self.number += 1

    def put(self, key, value):
        self.seq += 1
        address = f"{self.name}/{key}"
        self.state.pop(address, None)  # so that the dict stays in the order of seq
        record = [RECORD, 0, address, self.incarnation, self.seq, time.monotonic(), 0, msgpack.packb(value), []]
        self.state[address] = record
        if self.session is not None and any(matches(pattern, address) for pattern in self.interests.values()):
            self.send(record)

    def receive(self):
        """Read one message, and yield the address and value of each state or event in it."""
        frames = self.socket.recv_multipart()
        kind, *fields = msgpack.unpackb(frames[0]) if frames[0] else [None]
        if kind == HELLO and not fields[5]:
            self.socket.send(msgpack.packb([HELLO, 1, self.ecology, self.node, self.started, 0, True]))
        if kind != BATCH or fields[0] < (self.session or 0):
            return
        session, number, sent, _, _, messages = fields
        if session != self.session:
            self.open(session)
        if number != self.expected:
            self.open(session + 1)
            return
        self.expected, self.received = number + 1, self.received + sum(map(len, frames))
        self.lead = sent - time.monotonic()
        answers = []
        for message in messages:
            if message[0] == SUBSCRIBE:
                self.interests[message[1]] = message[2]
                found = [record for address, record in self.state.items() if matches(message[2], address)]
                answers.append([SNAPSHOT, message[1], found, True])
            elif message[0] == UNSUBSCRIBE:
                self.interests.pop(message[1], None)
            elif message[0] == PING:
                answers.append([PONG, message[1]])
            elif message[0] == REQUEST:
                answers.append([REPLY, message[1], 1, msgpack.packb("it has no actions"), []])
            for record in [message] if message[0] == RECORD else message[2] if message[0] == SNAPSHOT else []:
                if record[1] in (0, 2):
                    for value in (record[7], *(record[9] if record[9:] else ())):
                        yield record[2], msgpack.unpackb(value, strict_map_key=False)
        self.send(*answers)  # an answer to every batch is also our heartbeat and acknowledgement


if __name__ == "__main__":
    client = Client(*sys.argv[1:])
    uptime = -1
    while True:
        if int(time.monotonic() - client.started) > uptime:
            client.put("uptime", uptime := uptime + 1)
        for address, value in client.receive() if client.socket.poll(250) else ():
            print(address, value, flush=True)
