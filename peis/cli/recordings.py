"""`peis record` and `peis replay`."""

import asyncio
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

from peis import paths
from peis.cli.client import EcologyOption, JsonOption, as_client, show, show_json
from peis.cli.tuples import read_ontology
from peis.errors import Invalid
from peis.net import settings
from peis.operate.commands import readable
from peis.runtime.groups import task_group
from peis.runtime.member.member import Member
from peis.space.address import check_pattern

Patterns = Annotated[list[str] | None, typer.Argument(help="Such as 'robot/**'. Default: everything.")]


def _checked(patterns: list[str] | None) -> list[str]:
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
    chosen = _checked(patterns)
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

    as_client(ecology, work, endless=True)


@contextmanager
def _private_ecology() -> Iterator[str]:
    """Make up one that nothing else is in, on this machine alone."""
    name = f"replay-{secrets.token_hex(3)}"
    for variable in (settings.VARIABLE, "PEIS_KEY", "PEIS_SEEDS"):
        os.environ.pop(variable, None)
    try:
        yield name
    finally:
        if not any(paths.folder(name).glob("run/*.sock")):  # unless someone has followed us there
            shutil.rmtree(paths.folder(name), ignore_errors=True)


def replay(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="What `peis record` wrote.")],
    patterns: Patterns = None,
    speed: Annotated[float, typer.Option(help="Times real time; inf is as fast as readers take it.")] = 1,
    delay: Annotated[float, typer.Option(min=0, help="Seconds before and after, for tasks to be wired.")] = 1,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    commands: Annotated[bool, typer.Option("--commands", help="Play motion commands too.")] = False,
    ecology: Annotated[
        str | None,
        typer.Option(
            "--ecology", "-e", help="Play into this one, whose actuators may react. Default: a new one.", metavar="NAME"
        ),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Play a recording under its owners' names. It never calls an action or sets another's tuple."""
    chosen = _checked(patterns)
    from peis.recording.playback import Playback
    from peis.recording.player import Player

    if not speed > 0:
        raise Invalid("--speed must be above 0")
    # Old readings can switch real things, so neither $PEIS_ECOLOGY nor being the only one makes an ecology the default.
    named = ecology or context.find_root().params.get("ecology")

    async def work(me: Member) -> None:
        def say(line: str) -> None:
            typer.echo(line, err=True)

        player = Player(await asyncio.to_thread(Playback, file, say), chosen, await read_ontology(me), say)
        if not named:
            say(f'playing into a new ecology, "{me.ecology}". To play into one of yours, name it with --ecology.')
        if not commands:
            await player.leave_out_motion(me)
        await player.play(me, speed, delay, loop)
        show_json({"messages": player.count}) if json else show(f"played {player.count:,} messages")

    with nullcontext(named) if named else _private_ecology() as chosen_ecology:
        as_client(chosen_ecology, work, endless=loop)
