"""One home's file, run by `peis up` against a real Mosquitto and scripted Zigbee2MQTT devices."""

import asyncio
import os
import sys
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import zigbee2mqtt
from lab import eventually, is_gone, missing, state_is, task_is
from phone import Phone

ZONE = "Europe/Berlin"
NOTICE = 2.5  # seconds in which a step of the clock is noticed, and what must not happen would have

FILE = """
    components:
      home:
        use: mqtt
        with:
          host: 127.0.0.1
          port: ${PORT}
          rooms: {bath: [bath *], hall: [hall *], attic: [attic *]}
          retype: {bath plug/state: Heating, attic plug/state: Heating}
      lights: {use: lighting, each: room, with: {linger: 0.2s}}
      heat:   {use: thermostat, each: room, with: {target: 21, least_time: 0}, when: {"all Open(room=<room>)": false}}
      carer:  {use: person, with: {notify: ["${CARER_URL}"]}}
    tasks:
      light:    {each: room, want: [{type: Lighting, room: <room>}], start: true}
      warm:     {each: room, want: [{type: Comfort, room: <room>}], start: true}
      lock-up:  {at: "23:00", set: {front door/state: true}, within: 10m, else: unlocked}
      unlocked: {call: {carer/tell: The front door did not lock.}}
      leak:     {while: {any Leak: true}, call: {carer/tell: There is water on the floor.}}
      still:    {while: {no Presence: {is: true, for: 12h}}, call: {carer/tell: No movement for 12 hours.}}
"""


class Home:
    def __init__(self, lab, me):
        zigbee2mqtt.MOSQUITTO or missing("mosquitto")
        self.lab, self.me, self.phone = lab, me, Phone(lab)
        self.zigbee = lab.cleanups.enter_context(zigbee2mqtt.started(lab.folder))
        self.environment = {"PORT": str(self.zigbee.port), "CARER_URL": self.phone.url}

    async def up(self, text=FILE):
        file = self.lab.write("home.yaml", text)
        self.process = self.lab.start(sys.executable, "-m", "peis", "up", file, env=os.environ | self.environment)
        await eventually(lambda: "are up" in self.process.output() or self.process.poll())
        assert not self.process.poll(), self.process.output()
        await state_is(self.me, "home")

    async def run(self, *tasks):
        for task in tasks:
            await task_is(self.me, task, "running")

    async def is_in_state(self, state, *devices):
        def holds():
            return all(self.zigbee.states[each].get("state") == state for each in devices)

        await asyncio.to_thread(self.zigbee.wait, holds)


class HomeWithClock(Home):
    def __init__(self, lab, me):
        super().__init__(lab, me)
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or missing("libfaketime")
        self.environment |= {
            "TZ": ZONE,
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(lab.folder / "offset"),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # or a thread that waits for the GIL would spin
        }

    def set_time(self, text):
        offset = datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ZONE)).timestamp() - time.time()
        self.lab.write("next", f"{offset:+.0f}").replace(self.lab.folder / "offset")

    async def pass_by(self, text):
        self.set_time(text)
        await asyncio.sleep(NOTICE)

    async def restart(self, text):
        self.process.terminate()
        await asyncio.to_thread(self.process.wait)
        await is_gone(self.me, "home/@member")
        self.set_time(text)
        await self.up()
