import asyncio
import csv
import itertools
import json

import psutil
import pytest
from lab import data_file, task_is, until
from peis_devices.host import Computer
from peis_devices.replay import Replay

import peis
from peis.testing import in_memory

LOG = "Time,Room,Temp,Door\n2024-03-01 23:59:50,hall,20.5,open\n2024-03-02 00:00:10,hall,21.25,closed\n"
OUTPUTS = [{"type": "Temperature", "column": "temp", "by": "room"}, {"type": "Open", "column": "door"}]
PLAYED = [(0, "temp/hall", 20.5), (0, "door", True), (2, "temp/hall", 21.25), (2, "door", False)]


@in_memory
async def play(ecology, path, text, seconds=60, **settings):
    path.write_bytes(text.encode())
    played = []
    async with ecology.me.subscribe("log/**") as updates:
        await ecology.add("log", Replay(**{"file": path, "outputs": OUTPUTS, "speed": 10} | settings))
        try:
            async with asyncio.timeout(seconds):
                async for t in updates:
                    played.append((round(ecology.now, 3), t.key, t.value))
        except TimeoutError:
            return played


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (LOG, {}),
        ("\ufeff" + LOG.replace("\n", "\r\n"), {}),
        ("Sensor log, March\n\n" + LOG.replace("open\n", "open\n,,,\n\n"), {}),
        ("sep=;\n" + LOG.replace(",", ";").replace(".", ","), {}),
        (LOG.replace(",", "\t").replace("Temp", " TEMP ").replace("open", "ON").replace("closed", "0"), {}),
        (LOG.replace("2024-03-01", "1.3.2024").replace("2024-03-02", "2.3.2024"), {}),
        (LOG.replace("2024-03-01 23:59:50", "3/14/24 11:59:50 PM").replace("2024-03-02 00", "3/15/24 0"), {}),
        (LOG.replace("2024-03-01", "01/03/2024").replace("2024-03-02", "02/03/2024"), {"date_order": "dmy"}),
        (LOG.replace("2024-03-01 ", "").replace("2024-03-02 ", ""), {}),
        (LOG.replace("2024-03-01 23:59:50", "1709337590000").replace("2024-03-02 00:00:10", "1709337610000"), {}),
        (LOG.replace("20.5", "68.9 °F").replace("21.25", "21.25°C"), {}),
        (LOG.replace("hall,21", "Hall,21"), {}),
        (LOG + "2024-03-02 00:00:20,hall,N/A,\n", {}),
        ("\n".join(LOG.splitlines()[index] for index in (0, 2, 1)), {}),
        (LOG.partition("\n")[2], {"columns": ["time", "room", "temp", "door"]}),
    ],
)
def test_a_log_as_people_save_it_plays_the_same(tmp_path, text, settings):
    assert play(tmp_path / "log.csv", text, **settings) == PLAYED


def test_json_lines_play_the_same(tmp_path):
    rows = [{"ts": 5, "room": "hall", "temp": 20.5, "door": True}, {"ts": 25, "Room": "hall", "temp": 21.25, "door": 0}]
    assert play(tmp_path / "log.jsonl", "\n\n".join(map(json.dumps, rows))) == PLAYED


def test_a_log_can_loop(tmp_path):
    assert [value for _, key, value in play(tmp_path / "log.csv", LOG, 6, loop=True) if key == "door"][:4] == [
        1,
        0,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (LOG.replace("2024-03-01", "01/03/2024").replace("2024-03-02", "02/03/2024"), ":2: .*Set `date_order`"),
        (LOG.replace("20.5", '"1,234"').replace("21.25", "7"), ":2: .*Set `decimal`"),
        (LOG.replace("21.25", "warm"), ":3: 'warm' is not a number"),
        (LOG.replace("21.25", "21,25"), ":3: the row has more cells"),
        (LOG.replace("21.25", "21 kg"), ':3: cannot convert "kg"'),
        (LOG.replace("closed", "ajar"), ":3: 'ajar' is neither"),
        (LOG.replace("2024-03-02 00:00:10", "later"), ":3: 'later' is not a time"),
        (LOG.replace("Temp", "Tmp"), "no header that names temp"),
        (LOG.replace("Time", "When"), "no column of times"),
    ],
)
def test_a_bad_or_ambiguous_log_is_refused_with_its_line(tmp_path, text, complaint):
    with pytest.raises(peis.Invalid, match=complaint):
        play(tmp_path / "log.csv", text)


async def test_a_real_homes_motion_log_gives_the_occupied_room(lab, me):
    log = data_file("casas-hh101.csv")
    with log.open() as file:
        visited = [room for room, _ in itertools.groupby(row[2] for row in csv.reader(file) if row[3] == "ON")]
    lab.write(
        "casas.yaml",
        f"""
        ecology: default
        components:
          motion:
            use: replay
            on_demand: true
            with:
              file: {json.dumps(str(log))}
              columns: [date, time, room, state]
              speed: .inf
              outputs: [{{type: Motion, column: state, by: room, event: true}}]
          where: {{use: occupancy, with: {{rooms: {sorted(set(visited))}}}}}
        tasks:
          locate: {{want: [OccupiedRoom], start: true}}
        """,
    )
    lab.spawn("up", "casas.yaml")
    assert (await task_is(me, "locate", "running"))["components"] == ["motion", "where"]
    await until(me, f"*/@log/where/{len(visited)}")
    lines = sorted(await me.find("*/@log/where/*"), key=lambda t: t.seq)
    assert [t.value.split()[-1] for t in lines] == visited
    assert await until(me, "where/room") == visited[-1] == "Bathroom"


@in_memory
async def test_the_host_reports_this_machine(ecology, tmp_path):
    await ecology.add("computer", Computer(folder=tmp_path))
    await ecology.start("watch", "MemoryUsage", "Load")
    await ecology.task("watch", "running")
    assert await ecology.until("computer/memory", bool) == pytest.approx(psutil.virtual_memory().percent, abs=5)
    assert await ecology.until("computer/disk", bool) == pytest.approx(psutil.disk_usage(str(tmp_path)).percent, abs=2)


@in_memory
async def test_the_host_has_ports_for_the_battery_and_thermometers_that_it_finds(ecology, monkeypatch):
    class Reading:
        percent, label, current = 81, "Core 0", 47.0

    monkeypatch.setattr(psutil, "sensors_battery", Reading)
    monkeypatch.setattr(psutil, "sensors_temperatures", lambda: {"coretemp": [Reading, Reading]}, raising=False)
    await ecology.add("computer", Computer())
    await ecology.until("computer/battery", 81)
    assert len(await ecology.me.find("computer/temperature/coretemp/*")) == 2
