"""Runs demos over many seeds, each in one process on the virtual clock: python benchmarks/demos.py [NAME ...]

The files, components, configurator and judges are those of `peis demo --check`. Where a judge would kill a process,
the component is taken away here, and a new one is started a second later.
"""

import argparse
import asyncio
import functools
import os
import time
from importlib.metadata import entry_points
from pathlib import Path
from unittest.mock import patch

from peis_sim.judges.harness import Trial

from peis.ecology.device import run_declared
from peis.ecology.file.load import load
from peis.testing import in_memory

CONFIGS = Path(__file__).parents[1] / "configs"
DEMOS = ["flat", "push", "parcel", "odour", "evening", "aisles", "arena", "roll", "visit"]


@in_memory
async def verdict(ecology, name):
    async def replace(component):
        await asyncio.sleep(1)
        declared = load(file).components[component]
        run = functools.partial(run_declared, ecology._host, declared, CONFIGS)
        await ecology._run(component, declared.functionality, run)

    async def kill(trial, component):
        await ecology.remove(component)
        group.create_task(replace(component))

    file = CONFIGS / f"{name}.yaml"
    await ecology.load(file)
    with patch.object(Trial, "kill", kill):
        async with asyncio.TaskGroup() as group:
            return await entry_points(group="peis.demos")[name].load()(ecology.me, lambda line: None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=DEMOS)
    parser.add_argument("--seeds", nargs=2, type=int, default=(1, 20), metavar=("FIRST", "LAST"))
    arguments = parser.parse_args()
    seeds = range(arguments.seeds[0], arguments.seeds[1] + 1)
    for name in arguments.names:
        passed, began = 0, time.process_time()
        for seed in seeds:
            os.environ |= {"PEIS_DEMO_SEED": str(seed), "PEIS_DEMO_SPEED": "20"}
            facts = verdict(name)
            print(name, seed, facts, flush=True)
            passed += not facts["faults"]
        each = (time.process_time() - began) / len(seeds)
        print(f"{name}: {passed} of {len(seeds)} pass, at {each:.1f} s of processor time each", flush=True)


if __name__ == "__main__":
    main()
