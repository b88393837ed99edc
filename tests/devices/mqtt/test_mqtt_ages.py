"""A reading is never passed off as newer than it is."""

import asyncio
import json
import os
import signal
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from broker import THERMOMETER, Broker
from lab import is_gone, is_value, pid_of, task_is, until
from peis_devices.mqtt.ages import FirstHeard
from peis_devices.mqtt.messages import Latest, Message

HOUR = 3600


class Bridge:
    """Stands for the component, of which `FirstHeard` needs only the member."""

    def __init__(self, me):
        self.me, self.name = me, me.name


@pytest.fixture
async def latest(me):
    return Latest(["z"], "ha", FirstHeard(Bridge(me)))


def age(latest, topic, payload, is_live=False):
    now = asyncio.get_running_loop().time()
    message = Message(topic, (payload if isinstance(payload, str) else json.dumps(payload)).encode(), now, is_live)
    latest.note(message)
    return now - latest.measured(message)


def ago(seconds, hours_east=0):
    return datetime.now(timezone(timedelta(hours=hours_east))) - timedelta(seconds=seconds)


def near(seconds):
    return pytest.approx(seconds, abs=30)


@pytest.mark.parametrize("is_live", [False, True])
async def test_last_seen_gives_the_age_in_each_spelling(latest, is_live):
    then = ago(HOUR)
    spellings = [
        then.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        ago(HOUR, 8).isoformat(timespec="seconds"),
        ago(HOUR, -3.5).isoformat(timespec="seconds"),
        round(then.timestamp() * 1000),
        round(then.timestamp()),
    ]
    for number, said in enumerate(spellings):
        assert age(latest, f"z/{number}", {"last_seen": said}, is_live) == near(HOUR), said
        age(latest, f"z/apart {number}/last_seen", str(said))
        assert age(latest, f"z/apart {number}/temperature", "20") == near(HOUR), said
    for number, said in enumerate([None, "", "soon", True, -1, 1e300, [], "9" * 5000, ago(-HOUR).isoformat()]):
        assert age(latest, f"z/odd {number}", {"last_seen": said}, is_live) == 0, said


async def test_a_zigbee2mqtt_whose_clock_is_slow_still_gives_fresh_readings(latest):
    slow = (time.time() - HOUR) * 1000
    assert age(latest, "z/a", {"last_seen": slow}, is_live=True) == near(HOUR)
    assert age(latest, "z/a", {"last_seen": slow + 1}, is_live=True) == near(0)
    assert age(latest, "z/b", {"last_seen": slow - 1000 * HOUR}, is_live=True) == near(HOUR)


async def test_tasmotas_time_counts_as_far_as_it_can_be_trusted(latest):
    def bare(moment):
        return moment.replace(tzinfo=None).isoformat(timespec="seconds")

    for number, (said, wanted) in enumerate(
        [
            ({"Time": ago(HOUR, 1).isoformat(timespec="seconds")}, HOUR),
            ({"Time": bare(ago(HOUR)), "Epoch": round(time.time() - HOUR)}, HOUR),
            ({"Time": round(time.time() - HOUR)}, HOUR),
            ({"Time": bare(ago(0, -8))}, 0),  # its zone is unknown
            ({"Time": bare(ago(48 * HOUR))}, 36 * HOUR),
            ({"Time": bare(datetime.fromtimestamp(90, UTC))}, 0),
        ]
    ):
        assert age(latest, f"tele/{number}/SENSOR", said) == near(wanted), said
        assert age(latest, f"tele/{number}/SENSOR", said, is_live=True) == 0


async def test_what_zigbee2mqtt_sends_again_for_a_restarted_bridge_keeps_its_age(me):
    first_heard = FirstHeard(Bridge(me))
    for topic in ("z/retained", "z/not"):
        first_heard.remember(topic, b'{"t": 1}', asyncio.get_running_loop().time() - HOUR)
    latest = Latest(["z"], "ha", first_heard)
    assert age(latest, "z/retained", {"t": 1}) == near(HOUR)
    age(latest, "ha/status", "online", is_live=True)
    for topic in ("z/retained", "z/not"):
        assert age(latest, topic, {"t": 1}, is_live=True) == near(HOUR)
        assert age(latest, topic, {"t": 1}, is_live=True) == 0


async def test_a_retained_reading_gets_no_younger_by_a_restart(lab, me):
    broker = Broker(lab)
    broker.pair({"stale": THERMOMETER})
    broker.send("zigbee2mqtt/stale", {"temperature": 5, "last_seen": ago(HOUR).isoformat()}, True)
    for key in ("retained", "live", "changed"):
        broker.announce("sensor", "box", key, unit_of_meas="W")
    for key in ("retained", "changed"):
        broker.send(f"box/{key}", "1", True)
    tasks = {"watch": {"want": [{"type": "Temperature", "max_age": 600}], "start": True}}
    up = await asyncio.to_thread(broker.up, {}, tasks)
    await is_value(me, "stale/temperature", 5)
    await until(me, "*/@task/watch", lambda report: "older than" in report["reason"])
    assert (await task_is(me, "watch", "waiting")) and (await me.get("stale/temperature")).age >= HOUR

    saved = await until(me, "bridge/@heard")
    await is_value(me, "box/retained", 1)
    broker.send("box/live", "1", True)
    await is_value(me, "box/live", 1)
    heard = time.monotonic()
    await until(me, "bridge/@heard", lambda again: again != saved)
    await asyncio.sleep(1.5)  # so that there is an age to lose

    async def are_as_old():
        for key in ("retained", "live"):
            await is_value(me, f"box/{key}", 1)
            least = time.monotonic() - heard
            assert (await me.get(f"box/{key}")).age > least - 0.5

    os.kill(await pid_of(me, "bridge"), signal.SIGKILL)
    await is_gone(me, "box/live")
    await are_as_old()

    up.terminate()
    await asyncio.to_thread(up.wait)
    broker.send("box/changed", "2", True)
    changed = time.monotonic()
    await asyncio.to_thread(broker.up)
    await are_as_old()
    await is_value(me, "box/changed", 2)
    assert (await me.get("box/changed")).age < time.monotonic() - changed
