"""Sensor logs, recordings and bags."""

import asyncio
import json
import random
import signal
from datetime import datetime, timedelta
from pathlib import Path

from bags import header, write_bag
from peis_devices.replay import Replay
from peis_devices.rosbag import Rosbag
from recording import HOME, PIPELINE, STAGE, readings

import peis
from peis.recording.playback import read
from peis.testing import in_memory
from sweep import case, command, running

LOG = {"file": "log.csv", "outputs": [{"type": "Temperature", "column": "temperature", "by": "room"}]}


def write_log(size, spelling):
    chance, start = random.Random(0), datetime(2026, 1, 13)
    with open("log.csv", "w") as file:
        file.write("time;room;temperature\n")
        for row in range(size):
            file.write(f"{start + timedelta(minutes=row // 10):{spelling}};r{row % 10};{chance.gauss(20, 2):.2f}\n")


@case("`check` of a sensor log", "command line", 40_000, "rows")
def log(size, meter):
    write_log(size, "%d/%m/%Y %H:%M")
    Path("log.yaml").write_text(json.dumps({"components": {"log": {"use": "replay", "with": LOG}}}))
    with meter:
        command("check", "log.yaml")


@case("reading a sensor log, of 29 bytes a row", "Python", 4000, "rows", "MB")
def log_memory(size, meter):
    write_log(size, "%Y-%m-%d %H:%M:%S")
    with meter:
        Replay(**LOG)


@case("`record`, each event at a key of its own", "command line", 8000, "events")
async def record(size, meter):
    async with peis.join("source") as me:
        with meter, running("record", "a.mcap", "source/seen/*", "--json", until="") as recorder:
            while not me.is_read("seen/0"):
                await asyncio.sleep(0.05)
            for number in range(size):
                await me.emit(f"seen/{number}", number)
            await me.node.settle()
            recorder.send_signal(signal.SIGINT)
            await asyncio.to_thread(recorder.wait)
    with meter("reading that recording", "Python"):
        assert sum(1 for _ in read("a.mcap")) == size
    with meter("`replay` of it", "command line"):
        assert json.loads(command("replay", "a.mcap", "--speed", "inf", "--delay", 0, "--json"))["messages"] == size


def in_lockstep(count, meter):
    readings("steps.mcap", 1, count, 1)
    Path("stage.py").write_text(STAGE)
    with running("up", until="are up"), meter:
        played = command("replay", "steps.mcap", "-e", "sweep", "--lockstep", "--speed", "inf", "--delay", 0, "--json")
    assert json.loads(played) == {"messages": count + 1, "commands": [], "left_behind": []}


@case("`replay --lockstep`, through three processes", "command line", 100, "values")
def lockstep(size, meter):
    Path("ecology.yaml").write_text(PIPELINE.replace("default", "sweep"))
    in_lockstep(size, meter)


@case("`replay --lockstep`, of 50 values through one chain", "command line", 20, "stages")
def stages(size, meter):
    parts = {f"stage{n}": {"use": "stage:Stage", "device": "hub"} for n in range(size)}
    links = {f"stage{n}/given": f"stage{n - 1}/made" if n else "room0/temperature" for n in range(size)}
    file = {"ecology": "sweep", "components": parts | {"room0": {}}, "links": links}
    Path("ecology.yaml").write_text(json.dumps(file))
    in_lockstep(50, meter)


@case("`replay --try`, thermostats on 40 readings", "command line", 5, "rooms")
def trial(size, meter):
    readings("day.mcap", size, 40, 400)
    Path("home.yaml").write_text(HOME)
    with meter:
        assert len(json.loads(command("replay", "day.mcap", "--try", "home.yaml", "--json"))["commands"]) >= size


@case("playing a ROS bag", "Python", 500, "messages")
@in_memory
async def bag(ecology, size, meter):
    messages = [(1 + n, "/air", "sensor_msgs/Temperature", header(1 + n) | {"temperature": n}) for n in range(size)]
    path = write_bag(Path(), messages)
    with meter:
        await ecology.add("bag", Rosbag(file=path))
        await ecology.until("bag/air", size - 1, timeout=2 * size + 10)
