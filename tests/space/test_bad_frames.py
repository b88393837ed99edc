"""Whatever a peer sends, the node counts it and carries on."""

import json
import math
from random import Random

import msgpack
import pytest
import zmq
import zmq.asyncio
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import until

import peis
from peis.net.keys import Key
from peis.space import limits, values
from peis.space.address import Trie, check_pattern
from peis.space.space import Space
from peis.space.wire import Card, Outcome

HELLO = [100, 1, "default", "odd", 0.0, 0, True]
DEEP = b"\x91" * 900_000 + b"\x00"  # Python 3.14 goes as deep as its stack allows


def record(address, incarnation, data=b"\x01", seq=1):
    return [0, 0, address, incarnation, seq, 0.0, 0, data, []]


@pytest.mark.parametrize("remote", [False, True])
async def test_bad_frames_are_dropped_and_counted_while_the_node_carries_on(lab, monkeypatch, remote):
    if remote:
        lab.peis("key", "new")
        monkeypatch.setenv("PEIS_NETWORK", json.dumps({"listen": "127.0.0.1", "mdns": False}))
    body = """
        me.put("at", me.node.space.mesh.card and me.node.space.mesh.card.addresses[0])
        async with me.subscribe("*/x") as updates:
            async for t in updates:
                me.put("heard", [t.address, t.value])
    """
    victim = lab.member("victim", body)
    async with peis.join("probe") as me:
        address = await until(me, "victim/at")
        incarnation, holder = me.node.space.directory.holders["victim"]
        with zmq.asyncio.Context() as context, context.socket(zmq.DEALER) as socket:
            socket.linger = 0
            if remote:
                key = Key("default")
                socket.curve_secretkey, socket.curve_publickey, socket.curve_serverkey = key.secret, *[key.public] * 2
            socket.connect(f"tcp://{address}" if remote else f"ipc://{me.node._rendezvous.socket_path(holder.node)}")
            await socket.send(msgpack.packb(HELLO))
            while len(frame := await socket.recv()) < 2 or (batch := msgpack.unpackb(frame))[0] != 101:
                pass
            subscription = next(message[1] for message in batch[6] if message[0] == 4 and message[2] == "*/x")
            whole = msgpack.packb([101, 0, 1, 0.0, 0.0, 0, [record("odd/x", 1)]])
            frames = [
                b"\xc1not messagepack",
                whole[:-3],
                DEEP,
                b"\x98" + whole[1:] + DEEP,
                msgpack.packb([101, 0, 1, math.nan, 0.0, 0, []]),
                msgpack.packb([101, 0, 1, 0.0, 0.0, 0, [[*record("odd/x", 1)[:-1], [7]]]]),
                msgpack.packb([102, "someone else", "anyone", []]),
                msgpack.packb([*HELLO, bytes(limits.REMOTE_MESSAGE_BYTES if remote else limits.LOCAL_MESSAGE_BYTES)]),
            ]
            messages = [
                record("victim/x", incarnation),
                record("probe/x", me.incarnation),
                record("odd/x", 2),
                record("odd//x", 1),
                [4, 0, "a*", False],
                [2, "a/b", 5],
                record("odd/x", 1, DEEP),
            ]
            opening = [[1, {"odd": 1}], [6, subscription, [], True]]
            # The huge one goes last: it can take so long that our silence would end the session.
            for frame in [*frames[:-1], msgpack.packb([101, 0, 0, 0.0, 0.0, 0, opening + messages]), frames[-1]]:
                await socket.send(frame)
            await until(me, "victim/@counters", lambda counters: counters["dropped"] == len(frames) + len(messages))
            assert await me.find("victim/heard") == []

            await socket.send(msgpack.packb([101, 9, 0, 0.0, 0.0, 0, [*opening, record("odd/x", 1, seq=2)]]))
            assert await until(me, "victim/heard") == ["odd/x", 1]
            await socket.send(bytes(3 * limits.LOCAL_MESSAGE_BYTES))  # so large that ZeroMQ hangs up unread
            await until(me, "victim/heard", lambda heard: heard == ["odd/x", None])
        me.put("x", "fine")
        await until(me, "victim/heard", lambda heard: heard == ["probe/x", "fine"])
    assert (victim.poll(), victim.output()) == (None, "")


integers = st.sampled_from([0, 1, 2, 3, -1, 2**63 - 1, 2**64 - 1])
numbers = st.sampled_from([0.0, 1.0, -1e308, 1e308, math.nan, math.inf])
names = st.sampled_from(["odd", "own", "other", "", "a/b", "**", "odd/x", "own/x", "*/x", "\x00"])
blobs = st.sampled_from([b"", b"\x01", b"\xc7\x01\x01\x00", DEEP[-2000:]]) | st.binary(max_size=12)
flags = st.booleans()
buffers = st.lists(integers, max_size=1)
later = st.lists(blobs, max_size=2)
records = st.tuples(st.just(0), integers, names, integers, integers, numbers, integers, blobs, buffers, later)
FIELDS = {
    1: [st.dictionaries(names, integers, max_size=2)],
    2: [names, integers],
    3: [names],
    4: [integers, names, flags],
    5: [integers],
    6: [integers, st.lists(records, max_size=2), flags],
    7: [integers, flags],
    8: [integers],
    9: [integers],
    10: [integers, names, integers, numbers, flags, st.none(), st.none(), blobs, buffers],
    11: [integers, integers, blobs, buffers],
    12: [integers],
    13: [st.tuples(names, names, st.lists(names, max_size=1), flags)],
    14: [names],
    15: [flags, st.just(1), flags],
}
messages = records | st.one_of([st.tuples(st.just(tag), *fields) for tag, fields in FIELDS.items()])
envelopes = st.one_of(
    st.lists(messages, max_size=4).map(lambda some: lambda peer: [101, peer.session, peer.expected, 0.0, 0.0, 0, some]),
    st.one_of(
        st.tuples(
            st.just(101), integers, integers, numbers, numbers | st.none(), integers, st.lists(messages, max_size=1)
        ),
        st.tuples(st.just(100), st.just(1), st.just("default"), names, numbers, integers, flags),
        st.tuples(st.just(102), names, names | st.just("NODE"), st.just([1])),
    ).map(lambda fixed: lambda peer: list(fixed)),
)


@settings(max_examples=1000)
@given(
    st.lists(
        st.tuples(envelopes, blobs | st.just(msgpack.packb([*HELLO[:3], "other"])), st.integers(-30, 30)), max_size=8
    )
)
def test_no_message_stops_the_space_or_touches_our_own_tuples(steps):
    space = Space("default", Random(0), 0)
    space.mesh.announce(Card(space.node, "here", (), False), 0)
    mine = space.add_owner("mine", lambda call: call.answer(Outcome.DONE, values.NOTHING), lambda: None)
    space.add_owner("own", lambda call: call.answer(Outcome.DONE, values.NOTHING), lambda: None)
    reader = space.subscribe("mine", "**", False, 0)
    space.connect(b"c", True, 0)
    space.receive(b"c", [msgpack.packb(HELLO)], 0)
    space.receive(b"c", [msgpack.packb([101, 0, 0, 0.0, 0.0, 0, [[1, {"odd": 1}], [6, 0, [], True]]])], 0)
    for now, (envelope, extra, damage) in enumerate(steps):
        frame = bytearray(msgpack.packb([space.node if e == "NODE" else e for e in envelope(space.peers["odd"])]))
        if damage > 25:
            frame[damage * 7 % len(frame)] ^= damage
        space.receive(b"c", [bytes(frame[: damage if damage < -25 else None]), extra], now * 0.4)
        space.store.put(space.store.slot(mine, "x"), values.encode(now), None, now * 0.4)
        space.tick(now * 0.4)
        space.flush(now * 0.4)
        assert reader.views["mine"].held["mine/x"].data == values.encode(now)[0]
    space.disconnect(b"c", 9)
    assert set(space.directory.holders) <= {"mine", "own"}
    assert not space.mesh.connections


headers = st.tuples(
    st.sampled_from(["<f8", "|O", "<U0", "|V9", "(2,)f4,", "<M8[x]", "<i99"]), st.lists(integers), integers
)


@settings(max_examples=500)
@given(st.binary() | headers.map(lambda header: msgpack.packb(msgpack.ExtType(1, msgpack.packb(header)))), st.binary())
def test_a_value_decodes_or_is_refused(data, buffer):
    try:
        value = values.decode(data, (values.Buffer(buffer),))
    except peis.Invalid:
        return
    values.encode(value)


@given(st.text("ab*/@%\x00é", max_size=12), st.text("ab/@é", max_size=8))
def test_any_text_is_refused_as_a_pattern_or_matches_alike_both_ways(pattern, address):
    try:
        check_pattern(pattern)
    except peis.Invalid:
        return
    patterns, addresses = Trie(), Trie()
    patterns.add(pattern, True)
    addresses.add(address, True)
    assert patterns.covering(address) == addresses.select(pattern)
