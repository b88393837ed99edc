"""Measures peis at full size and at a tenth of it, on this machine's local sockets. Exits 1 if a target is missed."""

import argparse
import asyncio
import compileall
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import psutil

import peis

clock = time.perf_counter
missed = []


def report(size, what, value, unit, under=None):
    """Print one row. Counts of faults have a target of under 1."""
    print(f"| {what} | {size} | {value:,.{0 if isinstance(value, int) else 2}f} {unit} | {under or ''} |", flush=True)
    if under and value >= under:
        missed.append(what)


@asynccontextmanager
async def running(*command):
    process = await asyncio.create_subprocess_exec(sys.executable, *command, stdout=subprocess.DEVNULL)
    try:
        yield psutil.Process(process.pid)
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


def member(role, name):
    return running(Path(__file__).with_name("members.py"), role, name)


@asynccontextmanager
async def up(components):
    file = Path(os.environ["PEIS_HOME"], "ecology.json")
    file.write_text(json.dumps({"components": components}))
    async with running("-m", "peis", "up", file) as supervisor:
        yield supervisor


@asynccontextmanager
async def counting_losses(me):
    """Yield a list that gets every member that is ever taken for lost."""

    async def watch():
        async for t in updates:
            if t.lost and not t.owner.startswith("passer"):
                losses.append(t.owner)

    losses = []
    async with me.subscribe("*/@member") as updates:
        watching = asyncio.create_task(watch())
        yield losses
        watching.cancel()


async def tuples(me, share):
    count, subscriptions = 100_000 // share, 1000 // share
    size = f"{count:,} tuples, {subscriptions:,} subscriptions"
    async with member("store", "store"), AsyncExitStack() as stack:
        await me.call("store/fill", count, timeout=60)
        losses = await stack.enter_async_context(counting_losses(me))
        for group in range(subscriptions):
            await stack.enter_async_context(me.subscribe(f"*/{group}/*"))
        report(size, "a `put`", await me.call("store/time_puts", count, timeout=60), "µs")
        began = clock()
        assert len(await me.find("store/**")) == count
        report(size, "a full snapshot", clock() - began, "s", under=2)
        report(size, "members lost meanwhile", len(losses), "", under=1)


async def components(me, share):
    count = 5000 // share
    size = f"{count:,} components in one daemon"
    declared = {f"s{n}": {"use": "members:Sensor", "device": "bridge", "with": {"room": str(n)}} for n in range(count)}
    began = clock()
    async with counting_losses(me) as losses, me.subscribe("*/reading") as readings, up(declared):
        heard = set()
        while len(heard) < count:
            heard.add((await anext(readings)).owner)
        report(size, "from `peis up` to every first value", clock() - began, "s", under=3.5)
        await me.call("configurator/ready", timeout=60)
        report(size, "until the configurator is ready too", clock() - began, "s")
        began = clock()
        await me.call(
            "configurator/start", {"name": "t", "steps": [{"want": [{"key": "t", "type": "Temperature"}]}]}, timeout=60
        )
        async with me.subscribe("configurator/@task/t") as reports:
            while (await anext(reports)).value["state"] != "running":
                pass
        report(size, "from a request to a running task", clock() - began, "s")
        bridge = psutil.Process((await me.get("s0/@member")).value["pid"])
        report(size, "the daemon's memory", bridge.memory_info().rss / 1e6, "MB")
        report(size, "members lost meanwhile", len(losses), "", under=1)


async def home(me, share):
    """Each process's share of a page that several use is counted once in the proportional size, which needs Linux."""
    count = 50 // share
    await start_home(me, count, f"{count} devices")
    await me.save("note", 1)  # from now on, each daemon looks for its saved tuples
    await start_home(me, count, f"{count} devices, with saved data")


async def start_home(me, count, size):
    declared = {f"s{n}": {"use": "members:Sensor", "with": {"room": str(n)}} for n in range(count)}
    began = clock()
    async with me.view("*/reading") as readings, up(declared | {"stat": {"use": "members:Consumer"}}) as supervisor:
        await readings.until(lambda: len(readings) == count)
        report(size, "from `peis up` to every first value", clock() - began, "s")
        await me.tasks.start("warm", "Heating")
        await me.get("stat/source", timeout=60)
        await asyncio.sleep(2)
        memory = [each.memory_full_info() for each in (supervisor, *supervisor.children(recursive=True))]
        report(size, "memory of all processes (PSS)", sum(each.pss for each in memory) >> 20, "MiB", under=490)
        report(size, "the same, with shared pages counted in each (RSS)", sum(each.rss for each in memory) >> 20, "MiB")
        await me.tasks.stop("warm")


async def members(me, share):
    count = 100 // share
    size = f"{count} members"
    async with AsyncExitStack() as stack:
        processes = []
        losses = await stack.enter_async_context(counting_losses(me))
        for number in range(count):
            processes.append(await stack.enter_async_context(member("idle", f"m{number}")))
            await me.get(f"m{number}/value", timeout=30)
        delays = []
        for number in range(10):
            async with member("newcomer", f"passer{number}"):
                delays.append((await me.get(f"passer{number}/delay", timeout=30)).value * 1000)
        report(size, "from `join` to a first value, median of 10", statistics.median(delays), "ms", under=200)
        report(size, "the same, worst", max(delays), "ms", under=200)
        report(size, "descriptors in one process", max(each.num_fds() for each in processes), "", under=1024)
        report(size, "members lost meanwhile", len(losses), "", under=1)


async def idle(me, share):
    count = 10 // share
    size = f"{count} idle daemons" if count > 1 else "1 idle daemon"
    async with up({f"d{n}": {"use": "members:Sensor", "with": {"room": str(n)}} for n in range(count)}):
        await me.call("configurator/ready", timeout=60)
        daemon = psutil.Process((await me.get("d0/@member")).value["pid"])
        before = sum(daemon.cpu_times()[:2])
        await asyncio.sleep(20)
        report(size, "one's share of a core, over 20 s", (sum(daemon.cpu_times()[:2]) - before) * 5, "%", under=1)
        report(size, "one's memory", daemon.memory_info().rss / 1e6, "MB", under=50)
        importing = "import time; t = time.perf_counter(); import peis; print(time.perf_counter() - t)"
        imports = [float(await output(sys.executable, "-c", importing)) * 1000 for _ in range(9)]
        report(size, "`import peis`, median of 9", statistics.median(imports), "ms", under=150)
        gets = []
        for _ in range(9):
            began = clock()
            assert "19" in await output(Path(sys.executable).with_name("peis"), "get", "d0/reading")
            gets.append((clock() - began) * 1000)
        report(size, "`peis get`, median of 9", statistics.median(gets), "ms", under=400)


def output(*command):
    return asyncio.to_thread(subprocess.check_output, command, text=True)


async def frames(me, share):
    size = f"30 Hz of {1024 // share:,} KiB frames"
    async with member("camera", "camera"), me.subscribe("camera/*") as updates:
        assert (await anext(updates)).key == "ready"
        await me.call("camera/start", (1 << 20) // share)
        times, seen = [], 0
        while seen < 300:
            began = clock()
            await me.emit("ping", bytes(62))
            while (t := await anext(updates)).key == "frame":
                seen += 1
                assert not t.missed
            times.append(clock() - began)
            await asyncio.sleep(0.001)
        p99 = statistics.quantiles(times, n=100)[98] * 1000
        report(size, "a small round trip between the same two, p99", p99, "ms", under=5)


async def churn(me, share):
    seconds = 600 // share
    size = f"{seconds // 60} min of traffic and churn"
    async with member("busy", "a") as a, member("busy", "b") as b:
        samples, began = [], clock()
        for number in itertools.count():
            async with member("busy", f"passer{number}") as passer:
                await me.get(f"passer{number}/value", timeout=30)
                await asyncio.sleep(0.2)
                if number % 2:
                    passer.kill()
            await me.find("**")
            samples.append([(each.memory_info().rss / 1e6, each.num_fds()) for each in (a, b)])
            if clock() - began > seconds:
                break
    tenth = len(samples) // 10
    for index, what, unit, under in ((0, "memory", "MB", 5), (1, "descriptors", "", 5)):
        early, late = (
            [statistics.median(sample[who][index] for sample in part) for who in (0, 1)]
            for part in (samples[tenth : 2 * tenth], samples[-tenth:])
        )
        growth = max(after - before for before, after in zip(early, late, strict=True))
        report(size, f"growth in {what} over {len(samples):,} joins", growth, unit, under)


async def measure(scenario, share):
    async with asyncio.timeout(900), peis.join("bench") as me:
        await scenario(me, share)


if __name__ == "__main__":
    scenarios = {each.__name__: each for each in (tuples, components, home, members, idle, frames, churn)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=scenarios, default=list(scenarios))
    compileall.compile_dir(Path(peis.__file__).parent, quiet=1)  # as installing it would
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    os.environ["PYTHONPATH"] = str(Path(__file__).parent.absolute())
    print("| what | with | measured | target: under |\n| --- | --- | ---: | ---: |")
    for name in parser.parse_args().only:
        for share in (10, 1):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["PEIS_HOME"] = folder
                asyncio.run(measure(scenarios[name], share))
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)
