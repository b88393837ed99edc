"""`peis record`."""

import asyncio
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from peis.cli.client import EcologyOption, JsonOption, as_client, show, show_json, warn
from peis.operate.commands import readable
from peis.runtime.groups import task_group
from peis.runtime.member.member import Member
from peis.space.address import check_pattern

Patterns = Annotated[list[str] | None, typer.Argument(help="Such as 'robot/**'. Default: everything.")]


def checked(patterns: list[str] | None) -> list[str]:
    for each in patterns or ():
        check_pattern(each)
    return patterns or ["**"]


def record(
    file: Annotated[Path, typer.Argument(help="A new MCAP file.")],
    patterns: Patterns = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Record state and events, until interrupted."""
    chosen = checked(patterns)
    from peis.recording.file import Recording
    from peis.recording.recorder import Recorder

    async def work(me: Member) -> None:
        recorder, started = Recorder(me, [await readable(me, each) for each in chosen]), asyncio.Event()
        recording = Recording(file)
        try:
            with closing(recording):
                async with task_group() as group:
                    running = group.create_task(recorder.run(recording, started))
                    await started.wait()
                    if not json:
                        show(f"recording to {file}. Ctrl-C stops it.")
                    with suppress(TimeoutError):
                        await asyncio.wait_for(asyncio.Future(), seconds)
                    running.cancel()
        finally:
            if json:
                show_json({"messages": recording.kept, "missed": recorder.missed})
            else:
                missed = f", and missed {recorder.missed:,} events" if recorder.missed else ""
                show(f"recorded {recording.kept:,} messages{missed}")
        if not recording.kept:
            warn(f"nothing matched {' or '.join(chosen)}. `peis get '**'` lists the addresses.")

    as_client(ecology, work, endless=True)
