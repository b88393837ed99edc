"""Judges `peis demo house`. It lives a day in the simulated home, and goes by what the devices truly did."""

import asyncio
import itertools
import time
from typing import Any

import peis
from peis_sim.judges.harness import Facts, Trial, judge
from peis_sim.scenarios.house import DEVICES

# What configs/house.yaml asks for, in seconds and degrees.
_DAY = 20
_LINGER = 1
_LEAST_TIME = 0.5
_WITHIN = 3
_QUIET = 10
_TARGET = 21

_SAFE = 3  # seconds within which a heater must be off
_SOON = 10  # for all else, as the machine may be busy
_TO_START = 30
_TO_WARM = 30
_TOLERANCE = 1.5  # degrees
_JITTER = 0.2  # seconds by which two of the house's delays may differ

_LAMPS = [name for name, (_, _, type) in DEVICES.items() if type == "Light"]
_LIVING_LAMPS = ["sofa lamp", "table lamp"]

Event = dict[str, Any]


class _Day:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._check = trial.check
        self.facts: Facts = {}

    # The house

    async def _stage(self, action: str, **arguments: Any) -> float:
        """Make something happen, and return a time just before it did."""
        before = time.time()
        await self._trial.me.call(f"home/{action}", arguments, timeout=_SOON)
        return before

    async def _truth(self) -> Any:
        return await self._trial.me.call("home/truth", timeout=_SOON)

    async def _changes(self, since: float, *devices: str) -> list[Event]:
        events = (await self._truth())["events"]
        return [each for each in events if each["time"] >= since and each["device"] in devices]

    async def _expect(self, devices: list[str], state: bool, fault: str, seconds: float = _SOON) -> bool:
        async def holds() -> bool:
            states = (await self._truth())["states"]
            return all(states[name] == state for name in devices)

        has_come = await self._trial.until(holds, seconds)
        self._check(has_come, fault)
        return has_come

    async def _told(self, words: str, since: float) -> list[float]:
        """Return each time at which the carer got a message."""
        messages = await self._trial.latest("carer/messages") or []
        return [each["time"] for each in messages if words in each["text"] and each["time"] >= since]

    async def begin(self) -> None:
        await self._trial.me.get("front door/state", timeout=_TO_START)
        tasks = {"light.hall", "light.living", "light.bath", "warm.living", "warm.bath"}

        async def not_running() -> set[str]:
            reports = await self._trial.me.tasks.reports()
            return tasks - {name for name, report in reports.items() if report.state == "running"}

        async def is_ready() -> bool:
            return not await not_running()

        await self._stage("fail", device="sill thermometer", stuck_at=38)
        await self._trial.until(is_ready, _SOON)
        for task in sorted(await not_running()):
            self._check(False, f"{task} does not run")

    # Light

    async def light(self) -> None:
        say = self._trial.say
        say("before dawn, the resident sits on the sofa, under lamps that the daylight sensor sees too")
        began = await self._stage("handle", device="sofa motion", state=True)
        if not await self._expect(_LIVING_LAMPS, True, "the sofa's motion sensor did not light both lamps"):
            await self._stage("handle", device="sofa motion", state=False)
            return
        await asyncio.sleep(1.5 * _LINGER)
        left = await self._stage("handle", device="sofa motion", state=False)
        await self._expect(_LIVING_LAMPS, False, "the lamps stayed on in an empty room")
        changes = await self._changes(began, *_LAMPS)
        self._check(all(each["device"] in _LIVING_LAMPS for each in changes), "another room's lamp was switched")
        self._check(len(changes) <= 2 * len(_LIVING_LAMPS), "the lamps flickered")
        lingered = min((each["time"] - left for each in changes if not each["state"]), default=_LINGER)
        self._check(lingered >= _LINGER, f"a lamp went off after {lingered:.2f} s, and did not linger")

        say("at noon the sofa's motion sensor dies, and the resident sits at the table until dusk")
        noon = await self._stage("shine", lux=400)
        await self._stage("fail", device="sofa motion")
        await asyncio.sleep(_LINGER)
        await self._stage("handle", device="table motion", state=True)
        await asyncio.sleep(_LINGER)
        self._check(not await self._changes(noon, *_LAMPS), "a lamp came on in daylight")
        await self._stage("shine", lux=5)
        await self._expect(_LIVING_LAMPS, True, "the lamps did not come on at dusk, by the other motion sensor")
        await self._stage("handle", device="table motion", state=False)
        await self._expect(_LIVING_LAMPS, False, "the lamps stayed on, as one motion sensor was dead")

    # Heat

    async def warmth(self) -> None:
        self._trial.say("the sun is on one of the living room's three thermometers, which reads 38 °C all day")

        async def has_cycled() -> bool:
            return len(await self._changes(0, "living heater")) >= 3

        if not await self._trial.until(has_cycled, _TO_WARM):
            temperature = (await self._truth())["temperatures"]["living"]
            self._check(False, f"the living room is not kept warm: it has {temperature:.1f} °C")

    async def check_warmth(self) -> None:
        changes = await self._changes(0, "living heater")
        warm = [each["temperature"] for each in itertools.dropwhile(lambda e: e["temperature"] < _TARGET, changes)]
        warm.append((await self._truth())["temperatures"]["living"])
        error = max(abs(each - _TARGET) for each in warm)
        self._check(error <= _TOLERANCE, f"the living room was {error:.1f} degrees off its target")
        gaps = [after["time"] - before["time"] for before, after in itertools.pairwise(changes)]
        self._check(min(gaps, default=_DAY) >= _LEAST_TIME - _JITTER, "the living room's heater chattered")
        self.facts["degrees_off"] = round(error, 2)

    async def safety(self) -> None:
        say = self._trial.say
        self.facts["heater_off_after"] = {}
        if not await self._expect(["bath plug"], True, "the cold bath is not heated"):
            return
        say("one of the bath's two thermometers dies")
        since = await self._stage("fail", device="mirror thermometer")
        await asyncio.sleep(1.5)  # longer than a component's grace
        self._check(not await self._changes(since, "bath plug"), "the relay clicked, though a thermometer was left")

        say("the bath's window opens")
        await self._expect_safety("an open window", await self._stage("handle", device="bath window", state=True))
        await self._stage("handle", device="bath window", state=False)
        await self._expect(["bath plug"], True, "the heater stayed off when the window was shut")

        say("the bath's last thermometer dies")
        await self._expect_safety("the last thermometer", await self._stage("fail", device="bath thermometer"))
        await self._stage("mend", device="bath thermometer")
        await self._expect(["bath plug"], True, "the heater stayed off when a thermometer was back")

    async def crash(self) -> None:
        if (await self._truth())["states"]["bath plug"]:
            since = time.time()
            await self._trial.kill("heat.bath")
            await self._expect_safety("a killed thermostat", since)
            await self._expect(["bath plug"], True, "the heater stayed off when its thermostat was back", _TO_START)

    async def _expect_safety(self, cause: str, since: float) -> None:
        async def offs() -> list[float]:
            return [each["time"] - since for each in await self._changes(since, "bath plug") if not each["state"]]

        if not await self._trial.until(offs, _SOON):
            self._check(False, f"the heater stayed on in spite of {cause}")
            return
        seconds = (await offs())[0]
        self._check(seconds <= _SAFE, f"the heater took {seconds:.1f} s to go off for {cause}")
        self.facts["heater_off_after"][cause] = round(seconds, 2)

    # The carer and the door

    async def leak(self) -> None:
        self._trial.say("the bath overflows")
        since = await self._stage("handle", device="bath floor", state=True)
        await self._trial.until(lambda: self._told("water", since), _SOON)
        await asyncio.sleep(1)
        count = len(await self._told("water", since))
        self._check(count == 1, f"the carer was told of the leak {count} times")
        await self._stage("handle", device="bath floor", state=False)

    async def stillness(self) -> None:
        self._trial.say("the resident goes to bed through the hall, and does not get up")
        await self._stage("handle", device="hall motion", state=True)
        await asyncio.sleep(0.5)
        since = await self._stage("handle", device="hall motion", state=False)
        await self._trial.until(lambda: self._told("No movement", since), _QUIET + _SOON)
        quiet = [each - since for each in await self._told("No movement", since)]
        self._check(quiet, "the carer was not told that nobody moves")
        self._check(all(each >= _QUIET for each in quiet), "the carer was told too early that nobody moves")

    async def lock_up(self) -> None:
        """The door is unlocked well clear of last night's lock-up, so that only tonight's can lock it."""
        while not _WITHIN + 1 < time.time() % _DAY < _DAY - 2:
            await asyncio.sleep(0.1)
        is_offline = (await self._truth())["seed"] % 2 == 1
        self._trial.say("the front door is left unlocked" + (", and its lock goes offline" if is_offline else ""))
        since = await self._stage("handle", device="front door", state=False)
        bedtime = since - since % _DAY + _DAY
        if is_offline:
            await self._stage("fail", device="front door")
        await asyncio.sleep(bedtime - time.time())
        self._trial.say("it is 23:00")
        if is_offline:
            await self._trial.until(lambda: self._told("did not lock", since), _WITHIN + _SOON)
            await self._stage("mend", device="front door")
            await asyncio.sleep(2)
        else:
            await self._expect(["front door"], True, "the front door did not lock at 23:00", _WITHIN + 1)
        lockings = [each["time"] for each in await self._changes(since, "front door") if each["state"]]
        told = await self._told("did not lock", since)
        self._check(all(each >= bedtime for each in lockings), "the front door locked before 23:00")
        if is_offline:
            self._check(not lockings, "the front door locked late, when its lock came back")
            self._check(len(told) == 1, f"the carer was told {len(told)} times that the door did not lock")
            self._check(all(each >= bedtime + _WITHIN for each in told), "the lock was not given its time")
        else:
            self._check(not told, "the carer was told that the door did not lock")
        self.facts["door_locked"] = bool(lockings)

    async def evening(self) -> None:
        await self.light()
        await self.stillness()

    async def heat(self) -> None:
        await asyncio.gather(self.warmth(), self.safety())
        await self.check_warmth()
        await self.crash()


@judge("a home of three rooms and 20 devices, in which a day takes 20 seconds", stops_tasks=False)
async def house(trial: Trial) -> Facts:
    day = _Day(trial)
    try:
        await day.begin()
    except peis.Timeout:
        trial.check(False, "the house has no devices")
        return {}
    await asyncio.gather(day.evening(), day.heat(), day.leak(), day.lock_up())
    return day.facts
