"""Templates are outside input, so they run in a sandbox that can be killed."""

import asyncio
import pickle
import sys
from contextlib import suppress
from typing import Any

import msgspec

import peis

_START = 20.0
_PATIENCE = 1.0  # for one that the sandbox cannot interrupt by itself, such as a huge power


class Templates:
    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def render(self, template: str, variables: dict[str, Any]) -> str | None:
        """Return None if the template reads something that is not there."""
        try:
            request = pickle.dumps((template, variables))
        except RecursionError:
            raise peis.Invalid("it is nested too deeply") from None
        async with self._one_at_a_time:
            try:
                answer = await self._ask(request)
            except (OSError, RuntimeError, ValueError):  # a timeout too
                await self.aclose()
                raise peis.Invalid("its template took too long, or too much memory") from None
            except asyncio.CancelledError:  # its answer would be taken for the next one's
                await self.aclose()
                raise
        if "error" in answer:
            raise peis.Invalid(answer["error"])
        return answer.get("text")

    async def _ask(self, request: bytes) -> dict[str, str]:
        is_new, pipe = self._process is None, asyncio.subprocess.PIPE
        if self._process is None:
            program = sys.executable, "-P", "-m", "peis_devices.template_sandbox"
            self._process = await asyncio.create_subprocess_exec(
                *program, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL, limit=1 << 20
            )
        assert self._process.stdin and self._process.stdout
        if is_new:
            async with asyncio.timeout(_START):
                await self._process.stdout.readline()
        self._process.stdin.write(request)
        async with asyncio.timeout(_PATIENCE):
            return msgspec.json.decode(await self._process.stdout.readline(), type=dict[str, str])

    async def aclose(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
