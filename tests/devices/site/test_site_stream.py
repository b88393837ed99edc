import random

import pytest
from peis_devices.site.stream import SILENCE, WINDOW, Broken, Packet, Stream


@pytest.mark.parametrize("seed", range(8))
def test_messages_arrive_whole_once_and_in_order_and_times_err_on_the_safe_side_however_the_clocks_differ(seed):
    luck = random.Random(seed)
    ahead = luck.uniform(-1e9, 1e9)
    clocks = [lambda t: t + 50, lambda t: t * 1.0005 + ahead]
    ends = [Stream(side + 1, 1 << 20, clocks[side](0)) for side in (0, 1)]
    written, got, flying = [[], []], [[], []], [[], []]
    for step in range(3000):
        t = step / 100
        for side, end in enumerate(ends):
            now, other = clocks[side](t), 1 - side
            if step < 2000 and luck.random() < 0.05:
                written[side].append(luck.randbytes(luck.choice([0, 10, 100_000])))
                end.write(written[side][-1])
            for packet in end.packets(now):
                if luck.random() > 0.05:
                    flying[other] += [(t + luck.uniform(0, 0.1), packet)] * luck.choice([1, 1, 2])
            while flying[side] and flying[side][0][0] <= t:
                got[side] += end.receive(flying[side].pop(0)[1], now)
            assert now < end.expiry
            if end.is_confirmed:
                assert clocks[other](t + 9.7) < end.their_deadline(clocks[side](t + 10), now) <= clocks[other](t + 10)
                assert 1 <= end.age(clocks[other](t - 1), now) < 1.3
    assert got == written[::-1]


def opened():
    near, far = Stream(1, 100, 0), Stream(2, 100, 0)
    for sender, receiver in ((near, far), (far, near), (near, far)):
        for packet in sender.packets(0):
            receiver.receive(packet, 0)
    assert near.is_confirmed and far.is_confirmed
    return near, far


def test_hearing_the_other_end_is_not_enough_to_keep_a_session():
    near, far = opened()
    for second in range(1, 5):
        for packet in far.packets(second):
            near.receive(packet, second)
    assert near.expiry == SILENCE


def test_no_more_than_a_window_is_on_its_way():
    near, _ = opened()
    near.write(bytes(10 * WINDOW))
    assert sum(len(packet.data) for now in (0, 1, 2) for packet in near.packets(now)) == WINDOW


@pytest.mark.parametrize("lie", [{"echo": 99}, {"received": 1}, {"data": (101).to_bytes(4)}])
def test_a_packet_that_cannot_be_true_breaks_the_session(lie):
    with pytest.raises(Broken):
        opened()[0].receive(Packet(**{"sender": 2, "receiver": 1, "echo": 0} | lie), 1)
