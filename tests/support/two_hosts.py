"""A seeded simulation of two hosts that start together, are cut apart and meet again, each with a configurator.

A thermostat always has a thermometer within reach, so nothing may ever stop it.

python tests/support/two_hosts.py 1000         runs that many seeds
python tests/support/two_hosts.py --seed 17    replays one
"""

import asyncio
import functools
import itertools
import math

from history import require
from parts import Thermometer, Thermostat
from simulation import command
from world import World

from peis.configurator.component import Configurator
from peis.configurator.model.tasks import Step, Task
from peis.ontology.functionality import Functionality, Port
from peis.runtime.component.component import functionality_of
from peis.runtime.component.host import Host

TASKS = {"warm": Task([Step([Port("", "Heating", {"room": "kitchen"})])], start=True)}
SETTLING = 12.0  # longer than a source that has flapped is held back


class Lan(World):
    """Each direction of a connection stalls and resumes in its own time, as with TCP."""

    thread_delays = (0.001, 0.001, 0.02, 0.1)

    def __init__(self, seed):
        super().__init__(seed, ("hub", "pi"))
        self._stalls = {}

    def cut(self, seconds, spread):
        """The acting configurator's connections stall first, or it could not repair within the thermostat's grace."""
        lag = min(seconds, self.random.choice([0.2, 1]))
        for one, other in itertools.permutations(self.processes, 2):
            if one.machine != other.machine:
                is_first = "configurator-on-hub" in (one.name, other.name)
                late = self.random.uniform(0, min(lag, 0.2) if is_first else lag)
                longer = self.random.uniform(0, spread) * (not is_first or self.random.random() < 0.3)
                self.stall(one, other, late, seconds + longer)

    def stall(self, one, other, since, until):
        self._stalls[one, other] = self.now + since, self.now + until

    def heals(self, one, other):
        since, until = self._stalls.get((one, other), (math.inf, 0))
        return until if self.now >= since else -math.inf


async def run(delay, name, component, described, **options):
    await asyncio.sleep(delay)
    await Host("default").run(name, component, described, **options)


def start(world, stat):
    """A configurator plans only once the devices of its own host are up."""
    rng = world.random
    stagger = rng.choice([0.02, 0.1, 0.5])
    devices = [("wall", "pi", Thermometer(), 1), ("spare", "hub", Thermometer(), 5), ("stat", "hub", stat, 2)]
    for name, machine, component, cost in devices:
        described = functionality_of(component, cost=cost)
        world.start(name, machine, functools.partial(run, rng.uniform(0, 0.1), name, component, described))
    for machine in ("hub", "pi"):
        name, configurator = f"configurator-on-{machine}", Configurator(tasks=TASKS, file="home.yaml")
        main = functools.partial(run, 0.2 + rng.uniform(0, stagger), name, configurator, Functionality())
        world.start(name, machine, functools.partial(main, saves_as="configurator"))
    world.cut(0, spread=rng.choice([0, 0.1, 0.5]))


def simulate(seed, cuts=2):
    world, stat = Lan(seed), Thermostat()

    def check(source, when):
        require(not world.errors, "no error", str(world.errors))
        require((stat.starts, stat.stops) == (1, 0), "no restart", f"the thermostat was stopped {when}")
        require(stat.temperature.source == f"{source}/reading", "cheapest", f"it does not use {source} {when}")

    with world.playing(f"python tests/support/two_hosts.py --seed {seed}"):
        start(world, stat)
        world.run(world.random.choice([3, 8]))
        check("wall", "as the hosts started")
        for _ in range(cuts):
            # After a shorter cut, only the thermostat might have lost the wall. A relay mends that, and none runs here.
            seconds, spread = world.random.choice([2.3, 2.3, 4, 9]), world.random.choice([0.02, 1, 3, 3])
            world.cut(seconds, spread)
            world.run(seconds)
            if seconds > 3.5:
                check("spare", "in a cut")
            world.run(SETTLING)
            check("wall", "after a cut")


if __name__ == "__main__":
    command(__doc__, simulate)
