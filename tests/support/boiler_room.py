"""A seeded simulation of components, leases, conditions and configurators, under pauses, kills, cuts and full disks.

python tests/support/boiler_room.py 1000         runs that many seeds
python tests/support/boiler_room.py --seed 17    replays one
"""

import asyncio
import functools
import math
from collections import Counter
from contextlib import suppress

from history import Violation
from simulation import command
from world import World

import peis
from peis.configurator.component import Configurator
from peis.configurator.model.tasks import Step, Task
from peis.ecology.supervisor.fence import serve_fence
from peis.ontology.functionality import Functionality, Port
from peis.runtime.component.host import Host
from peis.runtime.system import Presence
from peis.space.values import decode

EPISODES = 8
RECOVERY = 60.0  # seconds in which all must come right, with nothing to wake anybody
SHUT = {"window/open": {"not": True}}
WINDOW = [False, False, False, False, True, None, math.nan, "unavailable", "absent"]
ROOMS = {"hall": 0, "bath": 5}  # the tasks, and their priorities


class Driver(peis.Component):
    """It tells the judge all that it does, and is told nothing in return."""

    async def drive(self, seconds=math.inf):
        judge, until = self.judge, self.me.node.now() + seconds
        judge.begins(self)
        try:
            while self.me.node.now() < until:
                judge.acts(self)
                await asyncio.sleep(0.25)
        finally:
            was_cancelled = asyncio.current_task().cancelling()
            try:
                await asyncio.sleep(judge.world.random.choice([0, 0.05, 0.9]))  # braking
            except asyncio.CancelledError:
                if not was_cancelled:  # a first cancel may come while it brakes. A second one is a fault.
                    judge.ends(self)
                raise
            judge.ends(self)

    async def run(self):
        await self.drive()


class Heater(Driver):
    room: str
    temperature = peis.Input("Temperature")
    heating = peis.Output("Heating", room="<room>")
    uses = ["boiler", "flue"]
    when = SHUT


class Pump(Driver):
    """Nobody asks for it, so it has the boiler only while no task needs that."""

    uses = ["boiler", "flue"]


class Valve(Driver):
    on_demand = True
    uses = ["boiler"]

    @peis.action
    async def purge(self):
        await self.drive(1.0)


class Fan(Driver):
    temperature = peis.Input("Temperature")
    when = SHUT


class Sensor(peis.Component):
    reading = peis.Output("Temperature")

    async def run(self):
        self.reading.put(19)
        await asyncio.Future()


class Judge:
    def __init__(self, world):
        self.world = world
        self.tally = Counter()
        self.open_since = 0.0  # infinite while the window is known to be shut
        self._driving = {}  # each driver's process

    @property
    def driving(self):
        return {driver: process for driver, process in self._driving.items() if process.is_alive}

    def begins(self, driver):
        if not self.world.current.is_alive:
            return
        if driver.uses:
            self._check_alone(driver)
        self._driving[driver] = self.world.current
        self.tally[driver.name] += 1

    def ends(self, driver):
        self._driving.pop(driver, None)

    def acts(self, driver):
        now, process = self.world.now, self.world.current
        # An owner that is lost is noticed in 2 s; and a driver cannot stop while it is paused itself.
        if driver.when and now > self.open_since + 2.7 and not self._was_paused(process, 2.7):
            self.fail("interlock", f"{driver.name} runs, though the window has not been shut since {self.open_since}")

    def fail(self, guarantee, what):
        self.world.errors.append(Violation(f"{guarantee}: at {self.world.now:.2f} s, {what}"))

    def _check_alone(self, driver):
        lease = driver.leases.get("boiler")
        if lease is None:
            self.fail("one driver", f"{driver.name} begins with no lease")
        for other, process in self.driving.items():
            if other.uses and not (self._is_beyond_help(process) or self._is_beyond_help(self.world.current)):
                self.fail("one driver", f"{driver.name} begins while {other.name} is still at it")
            self.tally["beyond help"] += bool(other.uses)

    def _is_beyond_help(self, process):
        """The guarantee leaves out a holder that is paused while its supervisor is out of the keeper's reach."""
        supervisor = self.world.named(f"supervisor-{process.machine}")
        is_out_of_reach = self._was_paused(supervisor, 3) or self.world.now < self.world.cut_until + 3
        return is_out_of_reach and self._was_paused(process, 3)

    def _was_paused(self, process, lately):
        return any(each is process and until > self.world.now - lately for each, _, until in self.world.pauses)


class BoilerRoom:
    def __init__(self, seed):
        self.world = world = World(seed, "ab")
        self.judge = Judge(world)
        self.stopped = set()  # tasks whose stop was acknowledged and saved
        self.members = {}
        self._asking = []
        self._one_at_a_time = asyncio.Lock()
        places = {
            "hall": lambda: Heater(room="hall"),
            "bath": lambda: Heater(room="bath"),
            **{each.__name__.lower(): each for each in (Pump, Valve, Fan, Sensor)},
        }
        keeper = world.random.choice(["hall", "sensor", "sensor", "sensor"])
        for machine in "ab":
            world.start(f"supervisor-{machine}", machine, functools.partial(self._supervisor, machine))
            world.start(f"configurator-{machine}", machine, functools.partial(self._configurator, machine))
        for name, make in places.items():
            machine = world.random.choice("ab")
            world.start(name, machine, functools.partial(self._daemon, name, make, machine, name == keeper))
        for name in ("window", "user"):
            world.start(name, world.random.choice("ab"), functools.partial(self._member, name))

    # The processes

    async def _daemon(self, name, make, machine, keeps):
        component = make()
        component.judge = self.judge
        async with Host("default", supervisor=f"supervisor-{machine}") as host:
            host.keep(["boiler@keeper"] if keeps else [])
            host.keep(["flue@keeper"] if name == "fan" else [])
            await host.run(name, component, links={"temperature": "sensor/reading"} if name == "fan" else {})

    async def _configurator(self, machine):
        tasks = {room: Task([Step([Port("", "Heating", {"room": room})])], ROOMS[room]) for room in ROOMS}
        configurator = Configurator(tasks=tasks, file="ecology.yaml")
        await Host("default").run(f"configurator-on-{machine}", configurator, Functionality(), saves_as="configurator")

    async def _supervisor(self, machine):
        async def end(pid, why):
            for process in [each for each in self.world.processes if each.pid == pid]:
                self.judge.tally["fenced"] += 1
                self._crash(process)

        async with peis.join(f"supervisor-{machine}", ecology="default") as me:
            serve_fence(me, me.view("*/@member", type=Presence).open(), end)
            await asyncio.Future()

    async def _member(self, name):
        async with peis.join(name, ecology="default") as self.members[name]:
            await asyncio.Future()

    def _crash(self, process):
        self.world.kill(process)
        successor = self.world.start(process.name, process.machine, process.main)
        successor.paused_until = self.world.now + 0.5

    # What happens to them

    def run(self):
        world, rng = self.world, self.world.random
        world.run(2)
        self._set_window(False)
        for _ in range(EPISODES):
            episode = rng.choice([self._pause_while_busy, self._pause_while_busy, self._storm, self._stall_and_call])
            episode()
            world.run(max(0.5, *(each.paused_until - world.now for each in world.processes)))
            for each in world.processes:
                each.pause_after = None
            has_come_right = world.run(RECOVERY, until=lambda: world.errors or not self._unrest())
            self._raise_errors()
            if not has_come_right:
                raise Violation(f"convergence: at {world.now:.2f} s, {self._unrest()}")
        return self.judge

    def _raise_errors(self):
        for error in self.world.errors:
            raise error if isinstance(error, Violation) else error.get("exception") or AssertionError(error)
        for process in self.world.processes:
            if process.task.done():
                process.task.result()

    def _pause_length(self):
        rng = self.world.random
        return rng.choice([rng.uniform(0, 4), rng.uniform(1, 2.2), 10 ** rng.uniform(-2, 1)])

    def _pause_while_busy(self):
        """One process is paused between any two turns of its loop, as it handles the last thing that happens."""
        world, rng = self.world, self.world.random
        victim = rng.choice([world.named("configurator-a"), rng.choice(world.processes)])
        victim.pause_after = rng.randrange(rng.choice([10, 60])), self._pause_length()
        self._use()
        world.run(1)

    def _storm(self):
        world, rng = self.world, self.world.random
        for _ in range(rng.randint(2, 8)):
            fault = rng.choice(["pause", "pause", "pause holder", "pause holder", "kill", "cut", "disk", "none"])
            holders = [process for driver, process in self.judge.driving.items() if driver.uses]
            if fault == "pause" or (fault == "pause holder" and holders):
                victim = rng.choice(world.processes if fault == "pause" else holders)
                world.pause(victim, self._pause_length() * (1 if fault == "pause" else 2))
            elif fault == "kill":
                mortal = [each for each in world.processes if each.name not in self.members and each.node]
                self._crash(rng.choice([each for each in mortal if not each.name.startswith("supervisor")]))
            elif fault == "cut":
                world.cut_until = max(world.cut_until, world.now + self._pause_length())
            elif fault == "disk":
                world.disks[rng.choice("ab")].full_until = world.now + rng.uniform(0, 6)
            self.judge.tally[fault] += 1
            self._use()
            world.run(rng.uniform(0.05, 3))
        world.run(max(0, world.cut_until - world.now, *(each.full_until - world.now for each in world.disks.values())))

    def _stall_and_call(self):
        user = self.world.named("user")
        self.world.run(3)

        async def call():
            self.world.pause(user, self._pause_length())
            await asyncio.sleep(0)
            try:
                await self.members["user"].call("window/@ping", timeout=5)
                self.judge.tally["calls"] += 1
            except peis.Error as error:
                self.judge.fail("first call", error)

        self._in("user", call)
        self.world.run(1)

    def _use(self):
        rng = self.world.random
        use = rng.choice(["start", "start", "stop", "stop", "window", "purge"])
        if use == "window":
            self._set_window(rng.choice(WINDOW))
        else:
            self._in("user", functools.partial(self._ask, use, rng.choice(list(ROOMS))))

    def _in(self, name, work):
        process = self.world.named(name)
        process.call_soon(lambda: self._asking.append(process.create_task(work())))

    async def _ask(self, verb, task):
        me = self.members["user"]
        async with self._one_at_a_time:
            with suppress(peis.Error):
                if verb == "purge":
                    await me.call("valve/purge")
                elif verb == "start":
                    self.stopped.discard(task)
                    await me.tasks.start(task)
                else:
                    await me.tasks.stop(task)
                    if all(disk.full_until < self.world.now - 25 for disk in self.world.disks.values()):
                        self.stopped.add(task)
                        self.judge.tally["stops"] += 1

    def _set_window(self, value):
        async def put():
            me = self.members["window"]
            me.delete("open") if value == "absent" else me.put("open", value)
            self.judge.open_since = math.inf if value is False else min(self.judge.open_since, self.world.now)

        self._in("window", put)

    def _unrest(self):
        """Say how things differ from what was asked for. It reads each process's own tuples, which wakes nobody."""
        if not all(each.done() for each in self._asking):
            return "a request has had no answer"
        wishes = {task: {self._peek(machine, f"@request/{task}").get("wish") for machine in "ab"} for task in ROOMS}
        if any(len(each) > 1 or None in each for each in wishes.values()):
            return f"the configurators disagree: {wishes}"
        active = [task for task in ROOMS if wishes[task] == {"active"}]
        if self.stopped.intersection(active):
            return f"a stop was lost: {wishes}"
        is_shut = self.judge.open_since == math.inf
        winner = max(active, key=ROOMS.get) if active and is_shut else None
        expected, driving = {winner or "pump", *["fan"] * is_shut}, {each.name for each in self.judge.driving}
        if driving != expected:
            return f"{sorted(expected)} should run, not {sorted(driving)}"
        for task in ROOMS:
            report = self._peek("a", f"@task/{task}")
            state = "running" if task == winner else "waiting" if task in active else "stopped"
            if (report.get("state"), report.get("settling")) != (state, False):
                return f"{task} should be reported as {state}: {report}"
        return None

    def _peek(self, machine, key):
        node = self.world.named(f"configurator-{machine}").node
        owner = node and node.space.owners.get(f"configurator-on-{machine}")
        slot = owner and owner.slots.get(key)
        return decode(slot.state.data, ()) if slot and slot.state else {}


def simulate(seed):
    room = BoilerRoom(seed)
    with room.world.playing(f"python tests/support/boiler_room.py --seed {seed}"):
        return room.run()


if __name__ == "__main__":
    command(__doc__, simulate)
