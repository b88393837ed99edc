"""`peis replay`."""

import asyncio
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from peis import paths
from peis.cli.client import JsonOption, SinceOption, UntilOption, as_client, show, show_json
from peis.cli.record import checked
from peis.cli.tuples import read_ontology
from peis.errors import Error, Invalid, suggest
from peis.net import settings
from peis.net.local import running_ecologies
from peis.ontology import durations
from peis.operate.text import as_json, printable
from peis.recording.entry import Source
from peis.recording.pacer import check_free, pacing
from peis.recording.player import Command, Player
from peis.recording.real_things import real_things
from peis.runtime.member.member import Member
from peis.runtime.system import DECLARED, FUNCTIONALITY, Advert


def replay(
    context: typer.Context,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE] [PATTERN]...",
            help="What `peis record` wrote, unless --since is given. Then patterns, such as 'robot/**'.",
        ),
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    origin: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="The ecology whose history to play.")
    ] = None,
    trial: Annotated[
        Path | None, typer.Option("--try", metavar="FILE", help="Show what this ecology file would have commanded.")
    ] = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="With --try: record all that happens.")] = None,
    lockstep: Annotated[bool, typer.Option("--lockstep", help="Wait for all readers after each value.")] = False,
    patience: Annotated[str, typer.Option(metavar="DURATION", help="How long lockstep waits for one reader.")] = "30s",
    speed: Annotated[float, typer.Option(help="Times real time; inf is as fast as it can.")] = 1,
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
    """Play a recording, or a span of history, under its owners' names. It never calls or sets anything."""
    # Old readings can switch real things, so neither $PEIS_ECOLOGY nor being the only one makes an ecology the default.
    named = ecology or context.find_root().params.get("ecology")
    mistakes = {
        "give a recording, or --since for a span of history": not (arguments or since),
        "--since plays history, so give no recording with it": since and arguments and Path(arguments[0]).is_file(),
        "--until and --from go with --since": (until or origin) and not since,
        "--record goes with --try": record and not trial,
        "--try runs its file by itself, on a clock of its own. Leave out --ecology, --loop and --lockstep.": (
            trial and (named or loop or lockstep)
        ),
        "--lockstep plays once. Leave out --loop.": lockstep and loop,
        "--speed must be above 0": not speed > 0,
        "--patience must be above 0": not durations.seconds(patience),
    }
    for mistake in (text for text, is_made in mistakes.items() if is_made):
        raise Invalid(mistake)
    arguments = arguments or []
    patterns = checked(arguments if since else arguments[1:])
    source = _history(origin, named, since, until) if since else _recording(Path(arguments[0]))
    outcome = _Outcome(json)
    if trial:
        from peis.cli.trial import try_file

        outcome.messages = try_file(trial, source, patterns, record, outcome.note, _say)
        outcome.show(with_commands=True)
        return

    async def work(me: Member) -> None:
        # To list the addresses of some recordings takes a pass over the whole file.
        player = await asyncio.to_thread(Player, source, patterns, await read_ontology(me), _say)
        if not named:
            _say(f'playing into a new ecology, "{me.ecology}". To play into one of yours, name it with --ecology.')
        if not commands:
            await player.leave_out_motion(me)
        if since or (lockstep and not commands):
            await _check_nothing_is_real(me, is_history=bool(since))
        check_free(me)
        player.check_names(me)
        async with AsyncExitStack() as stack:
            pacer = None
            if lockstep:
                pacer = await stack.enter_async_context(
                    pacing(me.ecology, source.length, durations.seconds(patience), _say)
                )
                outcome.left_behind = pacer.left_behind
                outcome.is_noting = False  # whether a wish from before the replay still arrives is a matter of timing
            await stack.enter_async_context(player.joined(me, outcome.note if since or lockstep else None))
            await asyncio.sleep(delay)
            if pacer:
                await pacer.rest()
                outcome.is_noting = True
            while await player.play(speed, pacer) and loop:
                await asyncio.sleep(0.01)
            await me.node.settle()
            await asyncio.sleep(delay)
            outcome.messages = player.count
            outcome.show(with_commands=bool(since or lockstep))

    if named and (running := running_ecologies()) and named not in running:
        _say(f'nothing of the ecology "{named}" runs on this machine.{suggest(named, running)}')
    with nullcontext(named) if named else _private_ecology() as chosen_ecology:
        as_client(chosen_ecology, work, endless=loop)
    if outcome.left_behind:
        raise Error(f"the result may differ from run to run, as {', '.join(outcome.left_behind)} did not keep up")


@dataclass
class _Outcome:
    json: bool
    messages: int = 0
    commands: list[Command] = field(default_factory=list)
    left_behind: list[str] | None = None
    is_noting: bool = True

    def note(self, command: Command) -> None:
        if not self.is_noting:
            return
        self.commands.append(command)
        if not self.json:
            when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(command.time))
            value = "" if command.value is None else as_json(command.value).decode()
            show(f"{when}  {command.verb:4}  {command.address} {value}".rstrip())

    def show(self, with_commands: bool) -> None:
        if not self.json:
            taken = f", and took {len(self.commands):,} commands" if with_commands else ""
            show(f"played {self.messages:,} messages{taken}")
            return
        fields: dict[str, Any] = {"messages": self.messages}
        if with_commands:
            fields["commands"] = [each._asdict() for each in self.commands]
        if self.left_behind is not None:
            fields["left_behind"] = self.left_behind
        show_json(fields)


def _say(line: str) -> None:
    typer.echo(printable(line), err=True)


def _recording(path: Path) -> Source:
    from peis.recording.playback import Playback

    return Playback(path, _say)


def _history(origin: str | None, target: str | None, since: str, until: str | None) -> Source:
    from peis.history.moments import span
    from peis.recording.span import Span

    origin = origin or _default_origin(target)
    if origin == target:
        raise Invalid(f'the history of "{origin}" is never played into it. Use --try FILE, or another ecology.')
    return Span(origin, *span(since, until), say=_say)


def _default_origin(target: str | None) -> str:
    # `peis --ecology NAME replay` has put the target into the environment.
    if (usual := os.environ.get("PEIS_ECOLOGY")) and usual != target:
        return usual
    known = [name for name in paths.ecologies() if paths.history(name).exists()]
    if len(known) > 1:
        raise Invalid(f"several ecologies have history here: {', '.join(known)}. Choose one with --from.")
    if not known:
        raise Invalid("no ecology has history here. Add `history: {keep: 90d}` to the ecology file.")
    return known[0]


async def _check_nothing_is_real(me: Member, is_history: bool) -> None:
    """Lockstep stops the clock that a `max_age` goes by, so it too must be kept away from what could come to harm."""
    adverts = list((await me.read(f"*/{FUNCTIONALITY}", Advert)).values())
    for declared in (await me.read(f"*/{DECLARED}", list[Advert])).values():  # which may be asleep, or about to return
        adverts += declared
    for name, why in real_things(adverts, await read_ontology(me), or_writable=is_history).items():
        what = "history is never played" if is_history else "--lockstep needs --commands to play"
        advice = " Use --try FILE, or take it out of that ecology." if is_history else ""
        raise Invalid(f'{what} into an ecology with real devices, and "{name}" in "{me.ecology}" {why}.{advice}')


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
