"""The one way in which pages and the API reach the ecology, so that read-only holds for both."""

from typing import Any

from peis.errors import Error
from peis.operate import commands
from peis.operate.overview import Overview
from peis.reasons import Reason
from peis.runtime.member.member import Member
from peis.runtime.member.tasks import Want
from peis.runtime.reports import Report
from peis.runtime.system import Verb


class ReadOnly(Error):
    pass


class Desk:
    def __init__(self, overview: Overview, read_only: bool, is_demo: bool) -> None:
        self.overview = overview
        self.me = overview.me
        self.read_only = read_only
        self.is_demo = is_demo

    @property
    def _writer(self) -> Member:
        if self.read_only:
            raise ReadOnly("this console is read-only")
        return self.me

    async def start_task(self, name: str, *wants: Want, **options: Any) -> Report:
        await self._writer.tasks.start(name, *wants, **options)
        return await commands.outcome(self.me, name)

    async def stop_task(self, name: str) -> Reason | None:
        """Return why the stop is not saved, if it isn't."""
        return await self._writer.tasks.stop(name)

    async def control(self, name: str, verb: Verb) -> Reason | None:
        return await commands.control(self._writer, name, verb)

    async def restart_process(self, name: str) -> Reason | None:
        return await commands.restart_process(self._writer, name)

    async def set(self, address: str, value: Any, **options: Any) -> int:
        address = await commands.requestable(self._writer, address, is_set=True)
        return await self.me.set(address, value, **options)

    async def call(self, address: str, arguments: Any, **options: Any) -> Any:
        address = await commands.requestable(self._writer, address, is_set=False)
        return await self.me.call(address, arguments, **options)
