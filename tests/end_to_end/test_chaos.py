"""Three hosts, each with a configurator, under random kills, freezes and partitions."""

import itertools
import json
import os
import random
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest
from lab import ROOT, is_alive, sized
from lan import Lan

FILE = """
ecology: default
network: {mdns: false, seeds: [10.77.0.1, 10.77.0.2, 10.77.0.3]}
types: {Order: null}
resources: {wheels: sensor-b, boiler: sensor-c}
devices: {sensor-a: {on_demand: true}}
components:
  sensor-a: {use: machines:Sensor, host: a, cost: 3}
  sensor-b: {use: machines:Sensor, host: b, cost: 1}
  sensor-c: {use: machines:Sensor, host: c, cost: 2}
  hall:     {use: machines:Heater, host: a, with: {task: hall}}
  bath:     {use: machines:Heater, host: b, with: {task: bath}}
  bath-2:   {use: machines:Heater, host: c, with: {task: bath}, cost: 2}
  cleaner:  {use: machines:Controller, host: b, with: {task: clean}}
  fetcher:  {use: machines:Controller, host: c, with: {task: fetch}}
  drive-a:  {use: machines:Drive, host: a}
  drive-c:  {use: machines:Drive, host: c, cost: 2}
tasks:
  clean: {want: [{type: Heating, task: clean}], start: true}
  fetch: {want: [{type: Heating, task: fetch}], priority: 5}
  hall:  {want: [{type: Heating, task: hall}], start: true}
  bath:  {want: [{type: Heating, task: bath}], priority: 5}
  sense: {want: [Temperature], start: true}
"""
RIVALS = {"wheels": ["fetch", "clean"], "boiler": ["bath", "hall"]}  # the more urgent first
TASKS = ["clean", "fetch", "hall", "bath", "sense"]
FAULTS_BETWEEN_CALMS = 20

SURVEY = """
    patterns = "*/@task/*", "*/@status", "*/@request/*", "*/lease/*"
    [{t.address: t.value for t in await me.find(pattern)} for pattern in patterns]
"""


class Chaos:
    def __init__(self, lab, seed):
        self.lab, self.rng, lan = lab, random.Random(seed), Lan(lab)
        shutil.copy(ROOT / "tests" / "support" / "machines.py", lab.folder)
        lab.write("lab.yaml", FILE)
        self.hosts = {name: lan.host() for name in "abc"}
        self.ups = {name: host.up("lab.yaml", "--host", name) for name, host in self.hosts.items()}
        self.probes = {name: host.member(f"probe-{name}") for name, host in self.hosts.items()}
        self.frozen, self.stopped, self.told = [], set(), []
        self.cuts = {name: set() for name in self.hosts}
        self.cures = []
        lab.cleanups.callback(self.cure, float("inf"), only=self.thaw)

    def strike(self):
        rng, name = self.rng, self.rng.choice("abc")
        fault = rng.choices(["kill", "freeze", "partition", "host"], [4, 3, 2.5, 0.5])[0]
        ends = time.monotonic() + rng.uniform(0.5, 5)
        with suppress(psutil.NoSuchProcess, IndexError):
            up = psutil.Process(self.ups[name].pid)
            daemons = {each.cmdline()[-1]: each for each in up.children() if "peis.ecology.device" in each.cmdline()}
            victim = rng.choice([*sorted(daemons), *(each for each in daemons if each.startswith("configurator"))])
            if fault == "kill":
                daemons[victim].kill()
            elif fault == "freeze":
                daemons[victim].suspend()
                self.cures.append((ends, self.thaw, daemons[victim]))
            elif fault == "partition":
                # From both others, or one way from one of them.
                others = [other for other in self.hosts if other != name]
                cuts = [(a, b) for other in others for a, b in ((name, other), (other, name))][: rng.choice([1, 4, 4])]
                self.cut(cuts, set.add)
                self.cures.append((ends, lambda cuts: self.cut(cuts, set.discard), cuts))
            else:
                for each in (up, *daemons.values()):
                    each.kill()
                self.ups[name].wait()
                self.cures.append((ends, self.restart, name))
            self.told.append(f"{time.monotonic():.2f} {fault} {name} {victim} until {ends:.2f}")
            return True
        return False

    def cut(self, cuts, change):
        for here, there in cuts:
            change(self.cuts[here], there)
            self.hosts[here].drop(*(f"ip saddr {self.hosts[each].address}" for each in self.cuts[here]))

    def thaw(self, process):
        if is_alive(process):
            os.kill(process.pid, signal.SIGCONT)

    def restart(self, name):
        self.ups[name] = self.hosts[name].start("peis", "up", "lab.yaml", "--host", name)

    def cure(self, now, only=None):
        for cure in [each for each in self.cures if each[0] <= now and only in (None, each[1])]:
            self.cures.remove(cure)
            cure[1](cure[2])

    def request(self):
        """Start or stop a task at any configurator. A stop that was confirmed must hold until the next start."""
        name, task, verb = self.rng.choice("abc"), self.rng.choice(TASKS), self.rng.choice(["start", "stop"])
        call = f"me.call('configurator-on-{name}/{verb}', {task!r}, timeout=0.3)"
        answer = self.probes[name].do(f"(await asyncio.gather({call}, return_exceptions=True))[0]")
        self.told.append(f"{time.monotonic():.2f} {verb} {task} at {name}: {answer}")
        if verb == "start":
            self.stopped.discard(task)
        elif isinstance(answer, int):
            self.stopped.add(task)

    def ticks(self, resource):
        path = self.lab.folder / f"{resource}.ticks"
        rows = [line.split() for line in path.read_text().split("\n")[:-1]] if path.exists() else []
        return sorted((float(at), int(lease), holder, task) for at, lease, holder, task in rows)

    def unrest(self):
        """Say how the ecology differs from one in which just the feasible tasks run."""
        reports, statuses, requests, leases = self.probes["a"].do(SURVEY)
        wishes = {task: {r["wish"] for a, r in requests.items() if a.endswith(f"/{task}")} for task in TASKS}
        if len(requests) != 3 * len(TASKS) or len(reports) != len(TASKS) or any(len(w) > 1 for w in wishes.values()):
            return f"the configurators disagree: {wishes} {list(reports)}"
        active = {task for task in TASKS if wishes[task] == {"active"}}
        assert not active & self.stopped, "a stop was lost"
        winners = {resource: next((t for t in tasks if t in active), None) for resource, tasks in RIVALS.items()}
        feasible = {*winners.values(), "sense"} & active
        running = {r["name"]: r["components"] for r in reports.values() if r["state"] == "running"}
        if running.keys() != feasible:
            return f"{feasible} should run: {json.dumps(reports)}"
        needed = {component for components in running.values() for component in components}
        busy = {a.partition("/")[0]: s for a, s in statuses.items() if s["state"] != "idle" or s["assignment"]["tasks"]}
        busy = {name: status for name, status in busy.items() if not name.startswith("configurator")}
        if busy.keys() != needed or any(not feasible >= set(s["assignment"]["tasks"]) for s in busy.values()):
            return f"just {needed} should be busy: {busy}"
        for resource, winner in winners.items():
            lately = {task for at, _, _, task in self.ticks(resource) if at > time.monotonic() - 1}
            if lately != {winner} - {None}:
                return f"{resource} should obey {winner}, not {lately}"
            lease = leases.get(f"{resource}@keeper/lease/{resource}")
            if not winner and lease and lease["held"]:
                return f"{resource} is still booked: {lease}"
        return None

    def calm(self):
        self.cure(float("inf"))
        deadline = time.monotonic() + 90  # a crash loop alone may take 30 s
        while unrest := self.unrest():
            assert time.monotonic() < deadline, "\n".join([*self.told[-40:], unrest])
            time.sleep(0.2)


def double_driving(ticks):
    """Return the ticks that show a resource obeying two tasks, or two holders by turns."""
    first = {}
    mixed = [tick for tick in ticks if first.setdefault(tick[1], tick[2:]) != tick[2:]]
    return mixed + [later for earlier, later in itertools.pairwise(ticks) if later[1] < earlier[1]]


@pytest.mark.long
@pytest.mark.timeout(2400)
def test_no_resource_obeys_two_tasks_and_all_comes_right_once_faults_stop(lab):
    chaos, faults = Chaos(lab, int(os.environ.get("PEIS_SEED", 0))), 0
    chaos.calm()
    while faults < sized(200):
        if not chaos.strike():
            chaos.cure(time.monotonic())
            continue
        faults += 1
        if chaos.rng.random() < 0.6:
            chaos.request()
        pause = time.monotonic() + chaos.rng.uniform(0.2, 2.5)
        while time.monotonic() < pause:
            chaos.cure(time.monotonic())
            time.sleep(0.05)
        if faults % FAULTS_BETWEEN_CALMS == 0:
            chaos.calm()
    for resource in RIVALS:
        ticks = chaos.ticks(resource)
        assert double_driving(ticks) == [], "\n".join(chaos.told)
        assert len({lease for _, lease, _, _ in ticks}) > 1
    assert not [up.output() for up in chaos.ups.values() if "Traceback" in up.output()]


def test_the_judge_sees_double_driving():
    assert double_driving([(0, 1, "drive", "clean"), (1, 1, "drive", "fetch")])
    assert double_driving([(0, 1, "a", "clean"), (1, 2, "b", "clean"), (2, 1, "a", "clean")])
    assert not double_driving([(0, 1, "a", "clean"), (1, 2, "a", "fetch")])
