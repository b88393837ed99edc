"""The history and the journal of a home that is restarted every night, and their backup."""

import json
import random
import time

from peis import paths
from peis.history.journal import store as journal
from peis.history.journal.queries import Journal
from peis.history.journal.store import Item, Topic
from peis.history.settings import DAY, Bounds, Keeping
from peis.history.timeline import SECOND, Era
from peis.history.values import rows, store
from peis.history.values.queries import History
from peis.operate.text import as_json
from peis.runtime.reports import Report
from peis.runtime.system import Act
from sweep import case, command, console

RUN = int(DAY - 60) * SECOND


def days_of(days):
    """Yield the era of each day's run. The last has just ended."""
    paths.private_folder("sweep")
    for day in range(days):
        yield Era(0, RUN, int((time.time() - (days - day) * DAY) * SECOND), 0)


def keep_values(days, sensors, each_day):
    series, chance = [store.Series(f"sensor {number}/temperature") for number in range(sensors)], random.Random(0)
    for era in days_of(days):
        ticks = range(1, RUN, RUN // each_day + 1)
        items = [(tick, series[n % sensors], rows.STATE, chance.gauss(20, 1)) for n, tick in enumerate(ticks)]
        file = store.Store("sweep", Keeping(keep=900 * DAY, thin_after=900 * DAY))
        file.write(items, [era])
        file.tidy(RUN)
        file.close()


def keep_entries(days, each_day):
    for era in days_of(days):
        items = []
        for number, tick in enumerate(range(1, RUN, RUN // each_day + 1)):
            address = f"lamp {number % 50}/state"
            entries = [(Topic.AUDIT, address, Act("anna", "set", address, True)), (Topic.LOG, "hub", f"line {number}")]
            if number % 10 == 0:
                entries.append((Topic.TASK, "warm", Report("warm", ("running", "waiting")[number % 20 > 0], number)))
            items += [Item(tick, era.time(tick), *names, as_json(data).decode()) for *names, data in entries]
        file = journal.Store("sweep", Bounds(keep=900 * DAY))
        file.write(items, [era])
        file.close()


@case("keeping 500 values a day of 10 sensors", "Python", 15, "days")
def history(size, meter):
    with meter:
        keep_values(size, 10, 500)
    keep_entries(1, 10)
    with meter("every value", "Python"), History("sweep") as kept:
        assert sum(1 for _ in kept.samples()) == 500 * size
    with meter("`history '**'`", "command line"):
        assert "sensor 9/temperature" in command("history", "**")
    with meter("`history '**' --csv`", "command line"):
        assert command("history", "**", "--csv").count("\n") == 500 * size + 1
    with console() as ask:
        with meter("`/api/history`, the last 20", "HTTP"):
            assert len(json.loads(ask("/api/history?last=20"))) == 20
        with meter("`/api/plots`", "HTTP"):
            assert len(json.loads(ask("/api/plots"))) == 10
    with meter("`backup`", "command line"):
        command("backup", "copy.zip")
    with meter("`restore`", "command line"):
        command("restore", "copy.zip", "--force")


@case("keeping 5,000 values a day of 100 sensors", "Python", 8, "days")
def keeping(size, meter):
    with meter:
        keep_values(size, 100, 5000)
    with History("sweep") as kept:
        assert sum(1 for _ in kept.samples("sensor 99/temperature")) == 50 * size


@case("`history '**'`, over 30 days", "command line", 150, "sensors")
def sensors(size, meter):
    keep_values(30, size, 2 * size)
    with meter:
        assert f"sensor {size - 1}/temperature" in command("history", "**")
    with meter("`replay --since`", "command line"):
        played = command("replay", "--since", "10d", "--speed", "inf", "--delay", 0, "--json")
        assert json.loads(played)["messages"] >= 18 * size


@case("`audit`, of 500 requests a day", "command line", 50, "days")
def audit(size, meter):
    keep_entries(size, 500)
    with meter:
        assert command("audit").count("anna") == 500 * size
    with meter("`logs --since`, all of it", "command line"):
        assert command("logs", "--since", "900d").count("line") == 500 * size
    with meter("`task why --at`", "command line"):
        assert "warm" in command("task", "why", "warm", "--at", "5h")
    with meter("the last day's requests", "Python"), Journal("sweep") as kept:
        assert list(kept.audit(time.time() - DAY))
    with console() as ask:
        with meter("`/api/audit`, the last 20", "HTTP"):
            assert len(json.loads(ask("/api/audit?last=20"))) == 20
        with meter("`/api/past`", "HTTP"):
            assert "warm" in json.loads(ask("/api/past?at=5h"))["tasks"]
