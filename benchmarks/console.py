"""The console on 500 components, 10,000 tuples and 5,000 updates a second. Exits 1 if a target is missed."""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from browser import chromium
from scale import missed, report

ROUNDS = 20
FORGOTTEN = int(sys.argv[1]) if sys.argv[1:] else 60  # seconds
HERE = Path(__file__).parent.absolute()

# It answers each line with the time at which it made the change that the line asks for.
ACTOR = """
import asyncio, sys, time, peis
async def main():
    async with peis.join("actor") as me:
        me.put("mark", "")
        while line := (await asyncio.to_thread(sys.stdin.readline)).split():
            began = time.monotonic()
            if line[0] == "mark":
                me.put("mark", line[1])
            elif line[0] == "pace":
                times = []
                async with me.subscribe("c000/*") as updates:
                    async for t in updates:
                        times.append(t.age)
                        if time.monotonic() > began + float(line[1]):
                            break
                began = sorted(times[20:])[len(times[20:]) * 99 // 100]
            elif line[0] == "load":
                counts = []
                for _ in range(2):
                    tuples = await me.find("*/*")
                    seqs = {t.owner: t.seq for t in sorted(tuples, key=lambda t: t.seq)}
                    counts.append((sum(seqs.values()), time.monotonic()))
                    await asyncio.sleep(3)
                began = [len(tuples), (counts[1][0] - counts[0][0]) / (counts[1][1] - counts[0][1])]
            else:
                await me.call(f"{line[1]}/@control", line[0])
            print(began, flush=True)
asyncio.run(main())
"""


def ecology():
    components, links = {}, {}
    for number in range(500):
        name, use = f"c{number:03}", "members:Listener" if number % 2 else "members:Chatter"
        components[name] = {"use": use, "with": {"room": f"r{number // 2}"}, "device": f"bridge{number // 250}"}
        if number % 2:
            links[f"{name}/temperature"] = f"c{number - 1:03}/reading"
    return {"components": components, "links": links}


def measure(start, browser):
    def act(line):
        print(line, file=actor.stdin, flush=True)
        return json.loads(actor.stdout.readline())

    def shown(selector):
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=10)
        return time.monotonic()

    def timed(what, delays, under=500):
        report("median", what, statistics.median(delays) * 1000, "ms", under)
        report("worst", what, max(delays) * 1000, "ms", under and 2 * under)

    def go(view, selector):
        began = time.monotonic()
        page.locator("nav").get_by_role("link", name=view).click()
        return shown(selector) - began

    console = start("-m", "peis", "console", "--port", "0")
    actor = start("-c", ACTOR)
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(re.search(r"http\S+", console.stdout.readline())[0] + "&group=none")
    page.wait_for_function("document.querySelectorAll('.node.running').length >= 500", timeout=60_000)
    tuples, rate = act("load")
    report(f"{tuples:,} tuples", "updates a second", round(rate), "")

    delays = []
    for round_ in range(ROUNDS):
        verb, state = ("start", "running") if round_ % 2 else ("stop", "stopped")
        began = act(f"{verb} c001")
        delays.append(shown(f'.node.{state}[data-name="c001"]') - began)
        time.sleep(0.2 + round_ / 100)
    timed("from a component's change to the graph", delays)

    views = {"Tuples": ".owner", "Home": ".reading", "Hosts": ".host td", "Tasks": ".card", "Ecology": ".node"}
    timed("from a click to another view", [go(*view) for _ in range(3) for view in views.items()], 1000)
    go("Tuples", ".owner")
    for owner in ("actor", "c000", "c001", "c002", "c003"):
        page.locator(".owner", has_text=owner).click()
    delays = []
    for round_ in range(ROUNDS):
        began = act(f"mark number-{round_}")
        page.wait_for_function("text => document.body.textContent.includes(text)", arg=f"number-{round_} ", polling=10)
        delays.append(time.monotonic() - began)
        time.sleep(0.2 + round_ / 100)
    timed("from a `put` to its row", delays)
    began = time.monotonic()
    page.get_by_placeholder("Search").fill("c499 k7")
    report("once", "from typing to a search's result", (shown('[data-address="c499/k7"]') - began) * 1000, "ms", 2000)

    go("Ecology", ".node")
    began = time.monotonic()
    page.get_by_role("button", name="Look at the past").click()
    report(
        "once", "from a click to the graph of the past", (shown(".past[aria-busy=false]") - began) * 1000, "ms", 5000
    )
    page.get_by_role("button", name="Back to now").click()
    page.get_by_role("link", name="nothing").click()
    shown('.node[data-name="c001"]')
    server = psutil.Process(console.pid)
    processes = [p for p in psutil.Process().children(recursive=True) if "--type=renderer" in " ".join(p.cmdline())]
    for tab in ("left open", "frozen"):
        for process in processes if tab == "frozen" else ():
            process.send_signal(signal.SIGSTOP)
        try:
            before, lateness = server.memory_info().rss, act(f"pace {FORGOTTEN}")
        finally:
            for process in processes:
                process.send_signal(signal.SIGCONT)
        growth = (server.memory_info().rss - before) / 1e6
        report(f"a tab {tab} for {FORGOTTEN} s", "growth of the console's memory", growth, "MB", 10)
        report(f"a tab {tab} for {FORGOTTEN} s", "a publisher's delay to another reader, p99", lateness * 1000, "ms")
    console.terminate()
    report("no console", "the same delay", act(f"pace {FORGOTTEN}") * 1000, "ms")


if __name__ == "__main__":
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ |= {"PEIS_HOME": home, "PEIS_ECOLOGY": "default", "PYTHONPATH": str(HERE)}

        def start(*arguments, output=subprocess.PIPE):
            options = {"stdin": subprocess.PIPE, "stdout": output, "text": True}
            process = stack.enter_context(subprocess.Popen([sys.executable, *arguments], **options))
            stack.callback(process.terminate)
            return process

        Path(home, "ecology.json").write_text(json.dumps(ecology()))
        start("-m", "peis", "up", Path(home, "ecology.json"), output=subprocess.DEVNULL)
        print("| what | with | measured | target: under |\n| --- | --- | ---: | ---: |")
        measure(start, stack.enter_context(chromium()))
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)
