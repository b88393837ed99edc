"""Loads a file in a process of its own. Python imports a module only once, and a user's module may crash or hang."""

import asyncio
import importlib.util
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

import msgspec
from msgspec import Struct

from peis.ecology.file.declaration import Ecology
from peis.ecology.file.fingerprints import fingerprint, trace
from peis.ecology.file.load import load
from peis.errors import Error, Invalid, describe

_PATIENCE = 60


class _Request(Struct):
    path: Path
    host: str | None
    variables: dict[str, str]
    sources: list[str]  # that may have been edited


class _Reply(Struct):
    ecology: Ecology | None = None
    error: str = ""


def _encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_as_text)


def _as_text(value: Any) -> str:
    if not isinstance(value, Path):
        raise TypeError(f"a {type(value).__name__} cannot be sent to another process")
    return str(value)


def _decode(data: bytes, type: Any) -> Any:
    return msgspec.msgpack.decode(data, type=type, dec_hook=lambda _, text: Path(text))


def as_if_afresh(ecology: Ecology) -> Ecology:
    """Give this host's part of a file that this process has loaded, in the form that `load_afresh` would."""
    here = ecology.here()
    trace(here)
    restated: Ecology = _decode(_encode(here), Ecology)
    return restated


async def load_afresh(
    path: Path, running: Ecology, environment: Mapping[str, str], variables: Mapping[str, str]
) -> Ecology:
    """Return this host's part of a file. `variables` beat the environment, but only where the file names them."""
    folder = f"{running.path.parent}{os.sep}"
    code = {source: known for each in running.components.values() for source, known in each.code.items()}
    sources = [source for source, known in code.items() if source.startswith(folder) or fingerprint(source) != known]
    request = _Request(path, running.host, dict(variables), sources)
    try:
        output, ending = await _ask(request, environment)
    except TimeoutError:
        raise Invalid(f"{path}: importing and setting up its components took more than {_PATIENCE} s") from None
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}") from None
    try:
        reply: _Reply = _decode(output, _Reply)
    except msgspec.DecodeError:
        raise Invalid(f"{path}: importing its components ended the process with {ending}") from None
    if not reply.ecology:
        raise Invalid(reply.error)
    return reply.ecology


async def _ask(request: _Request, environment: Mapping[str, str]) -> tuple[bytes, str]:
    """Return the reply, and how its process ended. Nothing that a module has started outlives this."""
    command = [sys.executable, "-P", "-m", __name__]
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=request.path.parent, env=environment, start_new_session=True
    )
    try:
        output, printed = await asyncio.wait_for(process.communicate(_encode(request)), _PATIENCE)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
    last = printed.decode(errors="replace").strip().rpartition("\n")[2]
    return output, f"code {process.returncode}: {last}".removesuffix(": ")


def main() -> None:
    signal.alarm(2 * _PATIENCE)  # in case the supervisor is killed meanwhile
    request: _Request = _decode(sys.stdin.buffer.read(), _Request)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a module prints must not spoil the reply
    for source in request.sources:
        # Bytecode goes by a source's size and its date in whole seconds, so it can outlast a quick edit.
        with suppress(OSError):
            os.unlink(importlib.util.cache_from_source(source))
    try:
        here = load(request.path, request.host, os.environ | request.variables).here()
        trace(here)
        reply = _encode(_Reply(here))
    except (Error, TypeError, OverflowError) as error:
        reply = _encode(_Reply(error=str(error) if isinstance(error, Error) else f"{request.path}: {describe(error)}"))
    replies.write(reply)
    replies.close()
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # with any threads and processes that a module has started


if __name__ == "__main__":
    main()
