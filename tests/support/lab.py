"""A user's folder with its processes, and ways to wait for what they do."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
SOAK = bool(os.environ.get("PEIS_SOAK"))
PATIENCE = 30  # seconds after which a condition is taken never to come


def sized(full):
    return full if SOAK else max(1, full // 10)


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs {what}")


def need_program(name):
    if not shutil.which(name):
        missing(f"the program {name}")


def data_file(name):
    folder = Path(os.environ.get("PEIS_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("there is no folder of public data; set PEIS_DATA")
    assert (folder / name).exists()
    return folder / name


def wait_for(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


async def until(me, address, condition=lambda value: True):
    """Return the first value at an address that meets a condition."""
    last = None
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE), me.subscribe(address) as updates:
            async for last in updates:
                if not last.deleted and condition(last.value):
                    return last.value
    pytest.fail(f"{address} never met the condition; last: {last}")


async def is_value(me, address, wanted):
    await until(me, address, lambda value: value == wanted and isinstance(value, bool) == isinstance(wanted, bool))


async def is_gone(me, pattern):
    async with asyncio.timeout(PATIENCE):
        while await me.find(pattern):
            await asyncio.sleep(0.02)


async def state_is(me, name, state="running"):
    return await until(me, f"{name}/@status", lambda status: status["state"] == state)


async def ports_of(me, name):
    return {
        port["key"]: port for port in (await until(me, f"{name}/@functionality"))["functionality"].get("outputs", [])
    }


async def eventually(condition):
    """As `wait_for`, while this process goes on being a member."""
    return await asyncio.to_thread(wait_for, condition)


async def task_is(me, name, state, using=None):
    def settled(report):
        return report["state"] == state and not report["settling"] and using in (None, *report["components"])

    return await until(me, f"*/@task/{name}", settled)


async def pid_of(me, name):
    return (await until(me, f"{name}/@member"))["pid"]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Lab:
    """A user's folder, and the processes started from it."""

    def __init__(self, folder):
        self.folder = folder
        self.cleanups = ExitStack()
        self._started = []

    def write(self, name, text, executable=False):
        path = self.folder / name
        path.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
        if executable:
            path.chmod(0o755)
        return path

    def start(self, *command, **options):
        log = self.folder / f"output-{len(self._started)}.txt"
        with log.open("w") as file:
            process = subprocess.Popen(command, cwd=self.folder, stdout=file, stderr=subprocess.STDOUT, **options)
        process.output = log.read_text
        self._started.append(process)
        return process

    def member(self, name, body, prefix=()):
        """Start a process that joins as `me`, runs the body, and stays."""
        lines = textwrap.indent(textwrap.dedent(body), " " * 8)
        program = (
            f"import asyncio, os, time, peis\nasync def main():\n    async with peis.join({name!r}) as me:\n{lines}\n"
            "        await asyncio.sleep(600)\nasyncio.run(main())"
        )
        return self.start(*prefix, sys.executable, "-c", program)

    def spawn(self, *arguments):
        return self.start(sys.executable, "-m", "peis", *arguments)

    def peis(self, *arguments, code=0):
        command = [sys.executable, "-P", "-m", "peis", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout if code == 0 else done.stderr

    def json(self, *arguments):
        return json.loads(self.peis(*arguments, "--json"))

    def close(self):
        for process in self._started:
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self._started:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            print(process.output()[-6000:])
        self.cleanups.close()
