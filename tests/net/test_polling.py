"""The policy of polling, on a clock of our own, and that a poll keeps nothing else on the loop waiting."""

import asyncio
import os
import random
import socket

import pytest

import peis
from peis.net import polling
from peis.net.polling import Polling

TURN = 5e-6


class Conversation:
    def __init__(self):
        self.policy, self.now, self.polled = Polling(), 1.0, 0.0

    def exchange(self, wait, pause=20e-6, is_answered=True):
        """Send, wait for the answer and pause. Return whether a poll caught it."""
        began, due = self.now, self.now + wait
        is_polling = self.policy.sent(self.now)
        while is_polling and self.now < due:
            self.now += TURN
            is_polling = self.policy.goes_on(self.now)
        self.polled += self.now - began
        self.now = max(self.now, due)
        if is_answered:
            self.policy.heard(self.now)
        self.now += pause
        return is_polling


def test_a_brisk_conversation_is_polled_from_its_fifth_exchange():
    talk = Conversation()
    assert [talk.exchange(50e-6) for _ in range(100)] == [False] * 4 + [True] * 96


@pytest.mark.parametrize("rate", [1, 100, 1000])
def test_calls_at_a_steady_rate_are_never_polled_however_fast_the_answer(rate):
    talk = Conversation()
    for _ in range(1000):
        talk.exchange(50e-6, pause=1 / rate - 50e-6)
    assert talk.polled == 0


def test_a_stream_that_nobody_answers_is_never_polled():
    talk = Conversation()
    for _ in range(1000):
        talk.exchange(50e-6, is_answered=False)
    assert talk.polled == 0


def test_the_last_poll_of_a_conversation_ends_with_its_window():
    talk = Conversation()
    for _ in range(100):
        talk.exchange(50e-6)
    talk.polled = 0
    for _ in range(10):
        talk.exchange(1.0)
    assert 0 < talk.polled <= polling.WINDOW + 2 * TURN


@pytest.mark.parametrize("wait", [polling.WINDOW + 50e-6, TURN / 2], ids=["too late", "there at the first look"])
def test_polls_that_do_not_pay_die_out_and_return_once_they_do(wait):
    talk = Conversation()
    for _ in range(50_000):
        talk.exchange(wait)
    assert 0 < talk.polled < 0.001 * (talk.now - 1)
    caught = [talk.exchange(50e-6) for _ in range(polling.MOST_REST + 100)]
    assert all(caught[-100:])


@pytest.mark.parametrize(("stalls", "least", "most"), [(0.001, 0.95, 1), (0.05, 0, 0.05)])
def test_a_rare_stall_is_forgiven_and_a_crowded_machine_is_left_alone(stalls, least, most):
    talk, chance = Conversation(), random.Random(0)
    caught = [talk.exchange(3e-3 if chance.random() < stalls else 50e-6) for _ in range(20_000)]
    assert least <= sum(caught) / len(caught) <= most


def test_polling_returns_although_every_tenth_exchange_is_slow():
    talk = Conversation()
    for _ in range(100):
        talk.exchange(polling.WINDOW + 50e-6)
    caught = [talk.exchange(50e-6, pause=1e-3 if number % 10 == 0 else 20e-6) for number in range(1000)]
    assert sum(caught[-100:]) >= 50


async def test_a_process_that_keeps_polling_offers_its_core_to_others_each_millisecond(monkeypatch):
    async with peis.join("talker") as me:
        node, offers = me.node, []
        with monkeypatch.context() as patch:
            patch.setattr(Polling, "goes_on", lambda *_: True)
            patch.setattr(os, "sched_yield", lambda: offers.append(turn))
            patch.setattr(node, "now", lambda: turn * 0.00025)
            for turn in range(12):  # noqa: B007
                node._poll()
    assert offers == [0, 5, 10]


async def test_tasks_timers_and_sockets_are_served_during_a_poll(monkeypatch):
    loop = asyncio.get_running_loop()
    async with peis.join("talker") as me:
        turns = []
        monkeypatch.setattr(Polling, "sent", lambda *_: True)
        monkeypatch.setattr(Polling, "goes_on", lambda *_: not turns.append(1))
        monkeypatch.setattr(me.node.space, "flush", lambda now: [(b"nobody", [b""])])
        me.put("word", 1)
        near, far = socket.socketpair()
        with near, far:
            near.setblocking(False)
            loop.call_later(0.01, far.send, b"hello")
            assert await asyncio.create_task(loop.sock_recv(near, 5)) == b"hello"
        assert turns
        monkeypatch.undo()


@pytest.mark.parametrize(
    ("turn", "batches"), [("emit", [1, 0]), ("emit emit", [0, 1]), ("emit put", [0, 1]), ("put emit", [0, 1])]
)
async def test_a_lone_event_leaves_at_once_and_what_is_written_together_leaves_together(monkeypatch, turn, batches):
    async with peis.join("talker") as me:
        node, flushes = me.node, []
        node._counting.cancel()  # its own writes would come between ours
        transmit = node._transmit
        monkeypatch.setattr(node, "_transmit", lambda now: flushes.append(transmit(now)))
        for _ in range(20):
            flushes.clear()
            for verb in turn.split():
                await me.emit("event") if verb == "emit" else me.put("state", 1)
            at_once = len(flushes)
            await asyncio.sleep(0)
        assert [at_once, len(flushes) - at_once] == batches
