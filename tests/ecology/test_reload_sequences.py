"""After any edits and reloads, an ecology is what one started from the last file is."""

import asyncio
import json
import random
import time

import pytest
from lab import PATIENCE, ROOT, SOAK, eventually

import peis
from peis.operate.reload import reload

ROOMS = ["hall", "bath"]
TYPES = ["Temperature", "Probe"]


class Editor:
    """It keeps a valid file. All costs differ, and no two tasks compete, so that one configuration is the best."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.file = {key: {} for key in ("components", "devices", "links", "tasks", "rules", "resources")}
        self.file |= {"types": {"Probe": "Temperature"}, "configurator": {"margin": 0}}
        self.components, self.version = self.file["components"], 1
        for edit in (self.sensor, self.sensor, self.heat, self.task):
            edit()

    def edit(self):
        edits = [self.sensor, self.sensor, self.heat, self.task, self.remove, self.link, self.rule, self.retype]
        edits += [self.code, self.resource, self.door, self.sleep]
        for edit in self.random.sample(edits, 3):
            edit()
        self.tidy()

    def toggle(self, section, name, value):
        if name in self.file[section] and self.random.random() < 0.4:
            del self.file[section][name]
        else:
            self.file[section][name] = value

    def place(self, name, use, settings, **more):
        device = self.random.choice([name, name, "hub"])
        cost = self.random.randrange(1, 10**6) / 1000
        self.components[name] = {"use": f"things:{use}", "with": settings, "device": device, "cost": cost, **more}

    def sensor(self):
        choice = self.random.choice
        settings = {"type": choice(TYPES), "room": choice(ROOMS), "value": self.random.randrange(30)}
        self.place(f"s{self.random.randrange(3)}", "Sensor", settings)

    def door(self):
        self.place(f"d{self.random.randrange(2)}", "Sensor", {"type": "Open", "value": self.random.random() < 0.3})

    def heat(self):
        more = {"each": self.random.choice(["room", {"room": ROOMS}, {"room": ["hall"]}])}
        more |= self.random.choice([{}, {"when": {"all Open": False}}, {"uses": ["<room>-boiler"]}])
        self.place("heat", "Heat", {"target": self.random.randrange(30)}, **more)

    def task(self):
        want = [{"type": "Heating", "room": "<room>"}]
        each = self.random.choice(["room", {"room": ROOMS}, {"room": ["bath"]}])
        self.toggle("tasks", "warm", {"each": each, "want": want, "start": True})
        self.toggle("tasks", "read", {"want": [self.random.choice(TYPES)], "start": self.random.random() < 0.8})

    def remove(self):
        if self.components:
            del self.components[self.random.choice(sorted(self.components))]

    def link(self):
        self.components.setdefault("screen", {"use": "things:Display", "device": "screen"})
        self.toggle("links", "screen/shown", f"s{self.random.randrange(3)}/state")

    def rule(self):
        self.toggle("rules", "ban", {"forbid": [{"type": "Temperature", "room": self.random.choice(ROOMS)}]})

    def retype(self):
        self.file["types"]["Probe"] = self.random.choice(["Temperature", "Quantity"])

    def code(self):
        self.version += 1

    def resource(self):
        if self.components:
            keeper = self.components[self.random.choice(sorted(self.components))]["device"]
            self.toggle("resources", self.random.choice(["gas", "hall-boiler"]), keeper)

    def sleep(self):
        self.toggle("devices", "d1", {"on_demand": True})

    def tidy(self):
        file, devices = self.file, {each["device"] for each in self.components.values()}
        file["resources"] = {name: keeper for name, keeper in file["resources"].items() if keeper in devices}
        file["devices"] = {name: each for name, each in file["devices"].items() if name in devices}
        source = self.components.get(file["links"].get("screen/shown", "").partition("/")[0])
        type = source and source["with"]["type"]
        if "screen" not in self.components or file["types"].get(type, type) != "Temperature":
            file["links"] = {}

    def save(self, folder):
        (folder / "ecology.json").write_text(json.dumps(self.file))
        code = (ROOT / "tests" / "support" / "reloaded_parts.py").read_text()
        (folder / "things.py").write_text(code.replace("VERSION = 1", f"VERSION = {self.version}"))


async def portrait(me):
    async def values(pattern):
        return {t.address: t.value for t in await me.find(pattern)}

    devices, statuses = await values("*/@device/*"), await values("*/@status")
    names = {each["pid"]: address for address, each in devices.items()}
    running = {address.partition("/")[0] for address, each in statuses.items() if each["state"] == "running"}
    reports = await me.tasks.reports()
    return {
        "devices": {address: (each["state"], sorted(each["components"])) for address, each in devices.items()},
        "members": {address: names.get(each["pid"]) for address, each in (await values("*/@member")).items()},
        "offers": {address: each["functionality"] for address, each in (await values("*/@functionality")).items()},
        "states": {address: (each["state"], each["pinned"]) for address, each in statuses.items()},
        "made": {a: each for a, each in (await values("*/made-from")).items() if a.partition("/")[0] in running},
        "tasks": {
            name: (each.state, each.cost, sorted(each.components), each.links, {a.name for a in each.alternatives})
            for name, each in reports.items()
        },
        **{key: await values(f"*/@{key}/**") for key in ("link", "types", "in-force")},
        "file": [each["digest"] for each in (await values("*/@file")).values()],
    }


async def assert_like_a_fresh_start(lab, me, name):
    up = lab.spawn("up", "ecology.json", "--ecology", name)
    await eventually(lambda: "are up" in up.output())
    async with peis.join("probe", ecology=name) as other:
        deadline, alike = time.monotonic() + PATIENCE, 0
        while alike < 3:  # so that two passing states do not count
            reloaded, fresh = await portrait(me), await portrait(other)
            alike = alike + 1 if reloaded == fresh else 0
            assert time.monotonic() < deadline or reloaded == fresh, (lab.folder / "ecology.json").read_text()
            await asyncio.sleep(0.2)
    up.terminate()
    await asyncio.to_thread(up.wait)


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", range(8 if SOAK else 1))
async def test_random_edits_and_reloads_end_where_a_fresh_start_does(lab, me, seed):
    editor = Editor(seed)
    editor.save(lab.folder)
    up = lab.spawn("up", "ecology.json")
    await eventually(lambda: "are up" in up.output())
    for round in range(4 if SOAK else 1):
        for _ in range(4):
            editor.edit()
            editor.save(lab.folder)
            assert not (await reload(me)).failed
        assert not (await reload(me, dry_run=True)).changes
        await assert_like_a_fresh_start(lab, me, f"fresh-{round}")
    assert "Traceback" not in up.output()
