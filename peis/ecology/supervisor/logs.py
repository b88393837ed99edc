"""A device's output: bounded on disk, its tail as tuples, and echoed to the terminal."""

import logging
import re
import time
from collections.abc import Callable, Set
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from peis import paths
from peis.runtime.member.member import Member
from peis.runtime.system import LOG

FILE_BYTES = 1 << 20  # and one older file of the same size
TAIL = 200
LINES_PER_SECOND = 1000  # beyond a burst of this many, only the file gets them

_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0a-\x1f\x7f-\x9f]")

Echo = Callable[[str, str], None]


class _File(RotatingFileHandler):
    """A full disk costs the file its lines. The terminal and the tuples still get them."""

    def handleError(self, record: logging.LogRecord) -> None:
        pass

    def close(self) -> None:
        with suppress(OSError):
            super().close()


class Log:
    def __init__(self, me: Member, device: str, echo: Echo) -> None:
        self._me = me
        self._device = device
        self._echo = echo
        self._count = 0
        self._second = self._in_second = 0
        self._path = paths.log(me.ecology, device)
        with suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
        self._file = _File(self._path, maxBytes=FILE_BYTES, backupCount=1, encoding="utf-8", delay=True)

    def write(self, line: str) -> None:
        line = _CONTROL.sub("", line)  # a device's text must not steer the terminal
        stamped = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}"
        self._file.emit(logging.makeLogRecord({"msg": stamped}))
        second = int(self._me.node.now())
        self._second, self._in_second = second, self._in_second + 1 if second == self._second else 1
        if self._in_second == LINES_PER_SECOND:
            line = stamped = f"too many lines to show; the rest of this second's are in {self._path}"
        if self._in_second <= LINES_PER_SECOND:
            self._echo(self._device, line)
            if self._me.present:
                self._count += 1
                self._me.put(f"{LOG}/{self._device}/{self._count}", stamped)
                self._me.delete(f"{LOG}/{self._device}/{self._count - TAIL}")

    def close(self) -> None:
        self._file.close()

    def withdraw(self) -> None:
        for number in range(max(0, self._count - TAIL), self._count):
            self._me.delete(f"{LOG}/{self._device}/{number + 1}")


class Logs(dict[str, Log]):
    """The log of each device and program, which is opened on first use."""

    def __init__(self, me: Member, echo: Echo) -> None:
        self._me, self._echo = me, echo

    def __missing__(self, name: str) -> Log:
        return self.setdefault(name, Log(self._me, name, self._echo))

    def keep_only(self, names: Set[str]) -> None:
        for log in [self.pop(name) for name in self.keys() - names]:
            log.withdraw()
            log.close()

    def close(self) -> None:
        for log in self.values():
            log.close()
