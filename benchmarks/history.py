"""The history beside a real Home Assistant's recorder, and its queries over a year. Sends only on loopback.

docs/reference/results/history.md gives the method.
"""

import argparse
import asyncio
import json
import os
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing, redirect_stdout
from pathlib import Path

import peis
from peis import paths
from peis.history.settings import DAY, Keeping
from peis.history.timeline import SECOND, Era
from peis.history.values import rows
from peis.history.values.queries import History
from peis.history.values.store import Series, Store

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from home_assistant import HomeAssistant
from lab import Lab, wait_for

RATE, BYTES, A_DAY, A_YEAR = 5.0, 0.5, 0.05, 0.2  # the targets: two ratios, and seconds
AT_ONCE = 1000
PATIENCE = 900

# It sets the states from inside Home Assistant, and holds back only to stay under the recorder's limit on its backlog.
INTEGRATION = f"""
import asyncio, json, os
from homeassistant.components.recorder import get_instance

async def async_setup(hass, config):
    with open(hass.config.path("changes.json")) as file:
        changes = json.load(file)
    degrees = {{"unit_of_measurement": "°C", "device_class": "temperature", "state_class": "measurement"}}

    async def play():
        recorder = get_instance(hass)
        for number, (name, value) in enumerate(changes):
            if isinstance(value, bool):
                hass.states.async_set("binary_sensor." + name, "on" if value else "off")
            else:
                hass.states.async_set("sensor." + name, value, degrees)
            if number % {AT_ONCE} == 0:
                await asyncio.sleep(0)
                while recorder.backlog > 30_000:
                    await asyncio.sleep(0.05)
        await recorder.async_block_till_done()
        await hass.async_add_executor_job(os.mkdir, hass.config.path("played"))

    async def begin(call):  # playing takes longer than a call may
        hass.async_create_background_task(play(), "feeder")

    hass.services.async_register("feeder", "play", begin)
    return True
"""


def changes_of(count: int) -> list[tuple[str, float | bool]]:
    chance, changes = random.Random(0), []
    last: list[float | bool] = [20.0] * 70 + [False] * 30
    for _ in range(count):
        sensor = chance.randrange(100)
        last[sensor] = round(last[sensor] + chance.choice((-0.1, 0.1)), 1) if sensor < 70 else not last[sensor]
        changes.append((f"bench_{sensor}", last[sensor]))
    return changes


def ask(file: Path, query: str) -> int:
    with closing(sqlite3.connect(file)) as database:
        return database.execute(query).fetchone()[0] or 0


def size(file: Path) -> int:
    """As it is once its write-ahead log is folded in, and with no free pages."""
    return (ask(file, "PRAGMA page_count") - ask(file, "PRAGMA freelist_count")) * ask(file, "PRAGMA page_size")


def with_home_assistant(lab: Lab, changes: list) -> tuple[float, float]:
    """Return the changes a second, and the bytes of each."""
    hass = HomeAssistant(lab, recorder={})
    hass.stop()
    (feeder := hass.folder / "custom_components" / "feeder").mkdir(parents=True)
    (feeder / "__init__.py").write_text(INTEGRATION, "utf-8")
    (feeder / "manifest.json").write_text(json.dumps({"domain": "feeder", "name": "feeder", "version": "1.0"}))
    (hass.folder / "changes.json").write_text(json.dumps(changes))
    configuration = hass.folder / "configuration.yaml"
    configuration.write_text(json.dumps(json.loads(configuration.read_text()) | {"feeder": {}}))
    hass.start()
    file = hass.folder / "home-assistant_v2.db"
    before, began = size(file), time.perf_counter()
    hass.ask("call_service", domain="feeder", service="play")
    wait_for((hass.folder / "played").exists, PATIENCE)
    seconds = time.perf_counter() - began
    kept = "SELECT count(*) FROM states JOIN states_meta USING (metadata_id) WHERE states_meta.entity_id LIKE '%bench%'"
    assert ask(file, kept) == len(changes), "the recorder has not kept every change"
    grown = size(file) - before
    hass.stop()
    return len(changes) / seconds, grown / len(changes)


async def with_peis(lab: Lab, changes: list) -> tuple[float, float]:
    up, file = lab.spawn("up", str(lab.write("home.yaml", "ecology: bench\nhistory: {}"))), paths.history("bench")
    wait_for(lambda: "are up" in up.output())
    async with peis.join("home", ecology="bench") as me:

        async def marked(key: str) -> None:
            me.put(key, True)
            async with asyncio.timeout(PATIENCE):
                while not (file.exists() and ask(file, f"SELECT count(*) FROM series WHERE address = 'home/{key}'")):
                    await asyncio.sleep(0.01)

        await me.get("history/@keeping")
        await asyncio.sleep(1)
        await marked("first")
        before, began = size(file), time.perf_counter()
        for number, (name, value) in enumerate(changes):
            me.put(name, value)
            if number % AT_ONCE == 0:
                await asyncio.sleep(0)
        await marked("last")
        seconds = time.perf_counter() - began
        grown = size(file) - before
    with History("bench") as history:
        kept = [(each.address[5:], each.value) for each in history.samples("home/bench*") if each.kind == "state"]
    assert kept == changes, f"the history has kept {len(kept):,} of the changes, or not in their order"
    up.terminate()
    up.wait()
    return len(changes) / seconds, grown / len(changes)


def write_a_year(count: int, start: float) -> int:
    """Return how many values that took. The busiest sensor gives 3.15 million of each 10 million."""
    paths.private_folder("year")
    store, chance, hours = Store("year", Keeping(400 * DAY, 400 * DAY, "10GB")), random.Random(0), 365 * 24
    series, levels = [Series(f"sensor {number}/temperature") for number in range(100)], [20.0] * 100
    each_hour = -(-count // hours)
    order = [0 if number * 6 % 19 < 6 else 1 + number % 99 for number in range(each_hour)]
    for hour in range(hours):
        items = []
        for number, sensor in enumerate(order):
            levels[sensor] += chance.random() - 0.5
            items.append((int((hour + number / each_hour) * 3600 * SECOND), series[sensor], rows.STATE, levels[sensor]))
        now = (hour + 1) * 3600 * SECOND - 1
        store.write(items, [Era(0, now, int(start * SECOND), 0)])
        if hour < hours - 1:  # the last hour is as it would be just before it is put in order
            store.tidy(now)
    store.close()
    return each_hour * hours


def timed(query) -> tuple[float, int]:
    """Return the median seconds, and how many values an answer covers."""
    times = []
    for number in range(21):
        began = time.perf_counter()
        with History("year") as history:
            count = query(history, number)
        times.append(time.perf_counter() - began)
    return statistics.median(times), count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=100_000)
    parser.add_argument("--values", type=int, default=10_000_000)
    options = parser.parse_args()
    changes, start, busiest = changes_of(options.changes), time.time() - 365 * DAY, "sensor 0/temperature"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PEIS_HOME"] = f"{folder}/home"
        lab = Lab(Path(folder))
        try:
            theirs, ours = with_home_assistant(lab, changes), asyncio.run(with_peis(lab, changes))
        finally:
            with redirect_stdout(None):
                lab.close()
        values = write_a_year(options.values, start)
        our_bytes = max(ours[1], size(paths.history("year")) / values)

        def a_day(history: History, number: int) -> int:
            return len(list(history.samples(busiest, start + 17 * number * DAY, start + (17 * number + 1) * DAY)))

        day = timed(a_day)
        year = timed(lambda history, _: sum(each.count for each in history.plots(busiest)[busiest]))

    rate, share = ours[0] / theirs[0], our_bytes / theirs[1]
    print(f"| {len(changes):,} changes | peis | Home Assistant | ratio | target |\n| --- | ---: | ---: | ---: | ---: |")
    print(f"| Changes written a second | {ours[0]:,.0f} | {theirs[0]:,.0f} | {rate:.1f} | at least {RATE:g} |")
    print(f"| Bytes for each value | {our_bytes:.1f} | {theirs[1]:.1f} | {share:.2f} | at most {BYTES:g} |")
    print(f"\n| With {values:,} values kept | values | ms | target, ms |\n| --- | ---: | ---: | ---: |")
    print(f"| A day of one sensor | {day[1]:,} | {day[0] * 1000:.1f} | {A_DAY * 1000:g} |")
    print(f"| A year's plot of one sensor | {year[1]:,} | {year[0] * 1000:.1f} | {A_YEAR * 1000:g} |")
    if rate < RATE or share > BYTES or day[0] > A_DAY or year[0] > A_YEAR:
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
