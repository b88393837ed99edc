"""Prints each device's lines under its name."""

import os
import queue
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Self


class Terminal:
    """Writes from a thread: a paused terminal or a full pipe must not stall the supervisor."""

    def __init__(self, devices: Iterable[str]) -> None:
        self._width = min(20, max(map(len, ["configurator", *devices])))
        self._coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        self._lines: queue.Queue[str | None] = queue.Queue(10_000)
        self._thread = threading.Thread(target=self._write, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._offer(None)
        self._thread.join(0.5)

    def echo(self, device: str, line: str) -> None:
        name = device.ljust(self._width)
        if self._coloured:
            name = f"\x1b[{31 + sum(device.encode()) % 6}m{name}\x1b[0m"
        self._offer(f"{time.strftime('%H:%M:%S')} {name} | {line}\n")

    def _offer(self, line: str | None) -> None:
        with suppress(queue.Full):  # the log files get everything
            self._lines.put_nowait(line)

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            with suppress(OSError):
                os.write(sys.stdout.fileno(), line.encode(errors="replace"))
