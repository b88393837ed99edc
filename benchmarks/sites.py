"""Joins many sites through a real hub and a real cluster on loopback, over TLS. Exits 1 if a target is missed.

Every site is a real ecology, with real components and a connection of its own. What is simulated is the rest: many
sites share a process, no supervisor or configurator runs, and the network has no delay. A site whose memory and
traffic are measured, a probe, has a process to itself.
"""

import argparse
import asyncio
import gc
import json
import logging
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path

import psutil
import uvloop
from peis_devices.site import Site

import peis
from peis.runtime.component.host import Host

SITES_PER_PROCESS = 25
AT_ONCE = 2  # sites of one process that are joining. With more, they would starve each other's heartbeats.
WATCHED = 10  # seconds for which traffic is counted
CALLS = 200
clock = time.perf_counter
missed = []


def report(what, size, value, unit, under=None):
    figure = f"{value:,.{0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2}f} {unit}"
    print(f"| {what} | {size} | {figure.strip()} | {under or ''} |", flush=True)
    if under and value >= under:
        missed.append(what)


class Sensor(peis.Component):
    period: float | None = None
    temperature = peis.Output("Temperature")

    async def run(self):
        while True:
            self.temperature.put(20.0)
            await (asyncio.sleep(self.period) if self.period else asyncio.Future())


class Ecology:
    """One site. Its first sensor reports once a second, and the others once."""

    async def start(self, stack, name, components):
        self.name, self.running = name, []
        self.me = await stack.enter_async_context(peis.join("bench", ecology=name))
        self.host = await stack.enter_async_context(Host(name))
        await asyncio.gather(*(self.add(f"t{n}", Sensor(period=None if n else 1)) for n in range(components)))
        return self

    async def add(self, name, component):
        joined = asyncio.Event()
        self.running.append(asyncio.create_task(self.host.run(name, component, joined=joined.set)))
        await joined.wait()

    async def join(self, servers, imports):
        """Return once every import has joined and a value has come from each site, which is read from then on."""
        self.others = sorted({each.partition(".")[0] for each in imports})
        login = {"username": self.name, "password": self.name, "tls": {"ca": "hub.crt"}}
        self.site = Site(server=servers, name=self.name, export=["*"], **login, **{"import": imports})
        await self.add("site", self.site)
        async with self.me.view("site/links/*", "site/@listed") as links:
            await links.until(
                lambda: "site/@listed" in links and all(links.get(f"site/links/{o}", {}).get("up") for o in self.others)
            )
        self.read = await self.me.view(*(f"{other}.t0/temperature" for other in self.others)).__aenter__()
        await self.read.until(lambda: len(self.read) == len(self.others))
        self.lives = self.incarnations()

    def incarnations(self):
        return {t.incarnation for t in self.read.latest.values()}


class Sites:
    """The sites of one process. Each method is an order that the benchmark may give."""

    def __init__(self, stack):
        self.stack = stack

    async def start(self, names, components):
        gc.disable()  # a full collection goes through all the sites of a process, which no real site has to
        self.sites = [await Ecology().start(self.stack, name, components) for name in names]

    async def join(self, servers, imports):
        turns = asyncio.Semaphore(AT_ONCE)

        async def one(site):
            async with turns:
                await site.join(servers, imports[site.name])

        await asyncio.gather(*map(one, self.sites))

    async def imports(self):
        return sum([len(await each.me.find("s*.*/@functionality")) for each in self.sites])

    async def watch(self):
        """Return the bytes a second that its first site sends and receives."""
        before = sum(self.sites[0].site.traffic().values())
        await asyncio.sleep(WATCHED)
        return (sum(self.sites[0].site.traffic().values()) - before) / WATCHED

    async def call(self):
        site, times = self.sites[0], []
        for _ in range(CALLS):
            began = clock()
            await site.me.call(f"{site.others[0]}.t0/@describe")
            times.append(clock() - began)
        return statistics.median(times)

    async def losses(self):
        return sum(each.incarnations() != each.lives for each in self.sites)


async def work():
    logging.getLogger("site").setLevel(logging.ERROR)
    async with AsyncExitStack() as stack:
        sites = Sites(stack)
        while line := await asyncio.to_thread(sys.stdin.readline):
            order, *arguments = json.loads(line)
            print(json.dumps(await getattr(sites, order)(*arguments)), flush=True)


async def ask(worker, *order):
    worker.stdin.write(json.dumps(order).encode() + b"\n")
    async with asyncio.timeout(900):
        return json.loads(await worker.stdout.readline())


@asynccontextmanager
async def running(*command, **options):
    process = await asyncio.create_subprocess_exec(*command, **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


def megabytes(*processes):
    return sum(psutil.Process(each.pid).memory_info().rss for each in processes) / 1e6


def seconds(*processes):
    return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes)


async def start_servers(stack, folder, count, names):
    """Configure them as the manual does. Return their processes and their addresses."""
    program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin") or sys.exit("this needs nats-server")
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout hub.key -out hub.crt -subj /CN=hub -addext"
    subprocess.run([*certify.split(), "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True, capture_output=True)
    with ExitStack() as free:
        ports = [free.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(2 * count)]
    addresses, routes = ([f"127.0.0.1:{port}" for port in half] for half in (ports[:count], ports[count:]))
    tls = {"cert_file": "hub.crt", "key_file": "hub.key"}
    users = [
        {"user": name, "password": name, "permissions": {"publish": f"peis.{name}.>", "subscribe": f"peis.*.{name}.>"}}
        for name in names
    ]
    servers = []
    for address, route in zip(addresses, routes, strict=True):
        config = {"listen": address, "tls": tls, "authorization": {"users": users}}
        if count > 1:
            peers = [f"nats://{each}" for each in routes]
            config["cluster"] = {"name": "peis", "listen": route, "tls": tls | {"ca_file": "hub.crt"}, "routes": peers}
        (file := Path(folder, f"{len(servers)}.conf")).write_text(json.dumps(config, indent=1))
        command = running(program, "-c", file, cwd=folder, stderr=subprocess.DEVNULL)
        servers.append(await stack.enter_async_context(command))
    return servers, addresses


async def measure(count, components, taken, server_count=1):
    """Each site imports `taken` of its neighbour's. Return the memory and traffic of the probes of one site."""
    size = f"{'a hub' if server_count == 1 else 'a cluster'}, {count} sites of {components}"
    wanted = ["*"] if taken == components else [f"t{n}" for n in range(taken)]
    imports = {f"s{n}": [f"s{n - 1 if n else 1}.{each}" for each in wanted] for n in range(count)}
    few = max(1, components // 50)
    probes = {f"{few} from one site": [f"s0.t{n}" for n in range(few)], f"{components} from one site": ["s0"]}
    probes = (probes if server_count == 1 else {}) | {"1 from every site": [f"{name}.t0" for name in imports]}
    names = list(imports)
    imports |= {f"probe{n}": each for n, each in enumerate(probes.values())}
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        servers, addresses = await start_servers(stack, folder, server_count, imports)

        async def worker(sites, components):
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"PEIS_HOME": folder}}
            command = running(sys.executable, Path(__file__).resolve(), "--work", cwd=folder, **options)
            await ask(process := await stack.enter_async_context(command), "start", sites, components)
            return process

        async def each(workers, *order):
            return await asyncio.gather(*(ask(worker, *order) for worker in workers))

        processes = -(-count // SITES_PER_PROCESS)
        workers = await asyncio.gather(*(worker(names[n::processes], components) for n in range(processes)))
        alone = await asyncio.gather(*(worker([f"probe{n}"], 0) for n in range(len(probes))))
        empty, spent, began = megabytes(*servers), seconds(*workers), clock()
        await each(workers, "join", addresses, imports)
        report("from starting `site` to a value at every site", size, clock() - began, "s", 60)
        report("processor time for that, for each site", size, (seconds(*workers) - spent) / count * 1e3, "ms")
        assert sum(await each(workers, "imports")) == count * taken

        await each(alone, "join", addresses, imports)
        spent, spent_by_probe, spent_by_sites = seconds(*servers), seconds(alone[-1]), seconds(*workers)
        traffic = await each(alone, "watch")
        spent, spent_by_probe = seconds(*servers) - spent, seconds(alone[-1]) - spent_by_probe
        spent_by_sites = seconds(*workers) - spent_by_sites
        report("a site's share of a core, once joined", size, spent_by_sites / WATCHED / count * 100, "%")
        figures = list(zip(map(megabytes, alone), traffic, strict=True))
        for what, (memory, moved) in zip(probes, figures, strict=True) if server_count == 1 else ():
            report(f"a site that imports {what}: memory", size, memory, "MB")
            report("its traffic", size, moved, "B/s")
        if server_count == 1:
            report("its share of a core", size, spent_by_probe / WATCHED * 100, "%")
        links = 2 * count + len(probes) - 1
        report("the servers' memory, for each site", size, (megabytes(*servers) - empty) / len(imports) * 1e3, "kB")
        report("their processor time, for each link", size, spent / WATCHED / links * 1e6, "µs/s")
        report(f"a call to another site, median of {CALLS}", size, await ask(alone[0], "call") * 1e3, "ms")
        if server_count > 1:
            servers[0].kill()
            await asyncio.sleep(WATCHED)
        what = "sites that lost an import" + (", with one server killed" if server_count > 1 else "")
        report(what, size, sum(await each([*workers, *alone], "losses")), "", 1)
        return figures[:-1]


async def main(sites, components, taken):
    print("| what | with | measured | target: under |\n| --- | --- | ---: | ---: |")
    few = await measure(max(2, sites // 10), components, taken)
    many = await measure(sites, components, taken)
    for index, what in enumerate(("memory", "traffic")):
        growth = max(after[index] / before[index] for before, after in zip(few, many, strict=True))
        report(f"growth of a site's {what} with ten times the sites", "imports from one site", growth, "times", 1.2)
    await measure(sites, 10, 10, server_count=3)  # a server's load does not depend on the components
    if missed:
        sys.exit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--components", type=int, default=500, help="of each site")
    parser.add_argument("--imports", type=int, help="how many of them its neighbour imports; by default, all")
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]),) * 2)
    taken = min(arguments.imports or arguments.components, arguments.components)
    uvloop.run(work() if arguments.work else main(arguments.sites, arguments.components, taken))
