"""Tasks that start themselves, set and call, and run out of time."""

import asyncio
import time
from datetime import datetime

import pytest
from home_parts import Bridge, Carer, Sensor, Switch

from peis.testing import in_memory

NIGHT = """
tasks:
  lock-up: {at: "AT", set: {door/state: true}, within: 10m, else: unlocked}
  unlocked: {call: {carer/tell: It did not lock.}}
"""


@pytest.fixture(autouse=True)
def berlin(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


async def home(ecology, lab, text, at="2027-01-05 12:00"):
    ecology.set_time(at)
    door, carer = await ecology.add("door", Switch()), await ecology.add("carer", Carer())
    await ecology.load(lab.write("home.yaml", text))
    return door, carer


async def restart(ecology, lab, down=1):
    await ecology.remove("configurator")
    await asyncio.sleep(down)
    await ecology.load(lab.folder / "home.yaml")


def times(door):
    return [datetime.fromtimestamp(at + 0.5).strftime("%d %H:%M") for at, _ in door.sent]


@pytest.mark.parametrize(
    ("at", "start", "expected"),
    [
        ("23:00", "2027-03-27 12:00", ["27 23:00", "28 23:00", "29 23:00"]),
        ("11 pm", "2027-10-30 12:00", ["30 23:00", "31 23:00", "01 23:00"]),
        ("2:30", "2027-03-27 12:00", ["28 03:30", "29 02:30", "30 02:30"]),
        ("2:30", "2027-10-30 12:00", ["31 02:30", "01 02:30", "02 02:30"]),
        ("0 7 * * mon-fri", "2027-01-01 12:00", ["04 07:00"]),
    ],
)
@in_memory
async def test_it_fires_once_a_night_also_when_the_clocks_change(ecology, lab, at, start, expected):
    door, carer = await home(ecology, lab, NIGHT.replace("AT", at), start)
    for _ in range(72 * 2):  # so that some restarts fall between the two hours that read alike
        await asyncio.sleep(1789)
        await restart(ecology, lab, down=0)
    assert (times(door), carer.told) == (expected, [])


@in_memory
async def test_why_says_when_it_next_starts(ecology, lab):
    await home(ecology, lab, NIGHT.replace("AT", "23:00"))
    report = await ecology.task("lock-up", "waiting")
    assert report.reason == "it next starts on Tue 2027-01-05 23:00"
    ecology.set_time("2027-01-05 22:59:58")
    report = await ecology.task("lock-up", "done", timeout=3)
    assert datetime.fromtimestamp(report.next_start) == datetime(2027, 1, 6, 23)


@pytest.mark.parametrize(("offline", "locks"), [(5 * 60, True), (11 * 60, False)])
@in_memory
async def test_a_lock_that_is_offline_is_tried_only_within_the_limit(ecology, lab, offline, locks):
    door, carer = await home(ecology, lab, NIGHT.replace("AT", "23:00"), "2027-01-05 22:59")
    door.outage = "offline"
    await asyncio.sleep(60 + offline)
    door.outage = ""
    await asyncio.sleep(8 * 3600)
    assert (len(door.sent), carer.told) == ((1, []) if locks else (0, ["It did not lock."]))
    if not locks:
        report = await ecology.task("lock-up", "failed")
        assert report.reason == "it was not done within 10m: door is out of reach: offline"


@in_memory
async def test_a_lock_that_ignores_it_is_tried_at_a_bounded_rate(ecology, lab):
    door, carer = await home(ecology, lab, NIGHT.replace("AT", "23:00"), "2027-01-05 22:59")
    door.follows = False
    await asyncio.sleep(8 * 3600)
    assert 5 < len(door.sent) < 15 and max(times(door)) <= "05 23:10"
    assert carer.told == ["It did not lock."]


@pytest.mark.parametrize(("down", "locks"), [(5 * 60, True), (3 * 3600, False)])
@in_memory
async def test_a_missed_time_is_made_up_only_within_the_limit(ecology, lab, down, locks):
    door, carer = await home(ecology, lab, NIGHT.replace("AT", "23:00"), "2027-01-05 22:59")
    await restart(ecology, lab, down)
    await asyncio.sleep(3600)
    await restart(ecology, lab)
    await asyncio.sleep(3600)
    assert (len(door.sent), len(carer.told)) == (locks, not locks)


@in_memory
async def test_a_stop_holds_until_a_start(ecology, lab):
    door, carer = await home(ecology, lab, NIGHT.replace("AT", "23:00"))
    await ecology.stop("lock-up")
    await restart(ecology, lab, 86400)
    await asyncio.sleep(86400)
    assert door.sent == []
    await ecology.start("lock-up")
    await asyncio.sleep(86400)
    assert (times(door), carer.told) == (["07 12:00", "07 23:00"], [])


LEAK = "tasks: {leak: {while: {any Leak: true}, call: {carer/tell: Water.}}}"


@in_memory
async def test_a_task_that_has_finished_runs_again_only_after_its_condition_has_ceased(ecology, lab):
    a, b = [await ecology.add(name, Sensor(type="Leak")) for name in "ab"]
    _, carer = await home(ecology, lab, LEAK)
    assert (await ecology.task("leak", "waiting")).reason == "its condition does not hold: no Leak is true"
    a.state.put(True)
    await ecology.task("leak", "done")
    b.state.put(True)
    await restart(ecology, lab)
    await asyncio.sleep(600)
    assert carer.told == ["Water."]
    a.state.put(False)
    b.state.put(False)
    await ecology.task("leak", "waiting")
    b.state.put(True)
    await ecology.task("leak", "done")
    assert carer.told == ["Water."] * 2


@in_memory
async def test_a_call_runs_at_most_once_though_its_configurator_stops_midway(ecology, lab):
    leak = await ecology.add("a", Sensor(type="Leak"))
    _, carer = await home(ecology, lab, LEAK)
    carer.delay = 100
    leak.state.put(True)
    await asyncio.sleep(10)
    await restart(ecology, lab)
    assert "may or may not have happened" in (await ecology.task("leak", "failed")).reason
    assert carer.told == ["Water."]


@in_memory
async def test_twelve_quiet_hours_are_counted_across_a_restart(ecology, lab):
    bridge = await ecology.add("bridge", Bridge())
    motion = await bridge.find("motion", Sensor(value=True))
    bridge.has_listed = True
    text = "tasks: {still: {while: {no Presence: {is: true, for: 12h}}, call: {carer/tell: Still.}}}"
    _, carer = await home(ecology, lab, text)
    await asyncio.sleep(20 * 3600)
    motion.state.put(False)
    await asyncio.sleep(11 * 3600)
    motion.state.put(True)
    await asyncio.sleep(1)
    motion.state.put(False)
    await asyncio.sleep(6 * 3600)
    await restart(ecology, lab, down=3600)
    await asyncio.sleep(5 * 3600 - 5)
    assert carer.told == []
    await asyncio.sleep(10)
    assert carer.told == ["Still."]
    await restart(ecology, lab)
    await asyncio.sleep(30 * 3600)
    assert carer.told == ["Still."]


@in_memory
async def test_steps_set_and_call_in_order_and_a_failure_starts_the_else(ecology, lab):
    text = """
    tasks:
      routine:
        start: true
        else: sorry
        steps:
          - set: {Door/state: true}
          - call: {carer/tell: {text: one}}
          - call: {carer/tell: boom}
          - set: {door/state: false}
      sorry: {call: {carer/tell: sorry}}
    """
    door, carer = await home(ecology, lab, text)
    assert "no line" in (await ecology.task("routine", "failed")).reason
    await ecology.task("sorry", "done")
    assert (carer.told, [value for _, value in door.sent]) == (["one", "boom", "sorry"], [True])


@in_memory
async def test_a_rule_binds_a_set(ecology, lab):
    ecology.me.put("fire", True)
    text = """
    rules: {escape: {forbid: [Locked], when: {test/fire: true}}}
    tasks: {lock: {start: true, set: {door/state: true}}}
    """
    door, _ = await home(ecology, lab, text)
    await asyncio.sleep(600)
    assert ((await ecology.task("lock", "waiting")).reason, door.sent) == ('the rule "escape" forbids Locked', [])
    ecology.me.put("fire", False)
    await ecology.task("lock", "done")


@in_memory
async def test_a_want_runs_while_its_condition_holds(ecology, lab):
    ecology.me.put("level", 0)
    await ecology.add("fan", Sensor(value=True), on_demand=True)
    await home(ecology, lab, "tasks: {air: {while: {test/level: {above: 5, for: 1m}}, want: [Motion]}}")
    ecology.me.put("level", 9)
    await asyncio.sleep(59)
    assert not await ecology.me.find("fan/state")
    await ecology.task("air", "running", timeout=2)
    ecology.me.delete("level")
    await ecology.task("air", "waiting")
    await asyncio.sleep(1)
    assert not await ecology.me.find("fan/state")
