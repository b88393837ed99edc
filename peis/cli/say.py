"""`peis say`: a command in words, for whichever component takes those."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer

from peis.cli.client import EcologyOption, JsonOption, as_client, show, show_json
from peis.errors import Error, Invalid, Refused
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.system import Advert

_START_UP = 3.0
_PATIENCE = 40.0


def say(
    text: Annotated[list[str], typer.Argument(help="Such as: go to the box left of the chair.", metavar="TEXT")],
    speaker: Annotated[str, typer.Option("--as", help='The person whom "me" stands for.', metavar="PERSON")] = "",
    to: Annotated[str | None, typer.Option(help="The interpreter, if there are several.", metavar="NAME")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Give a command in words, or answer the question that the last one led to."""

    async def work(me: Member) -> None:
        address = f"{to or await _interpreter(me)}/say"
        try:
            reply = await me.call(address, {"text": " ".join(text), "speaker": speaker}, timeout=_PATIENCE)
        except Refused as error:
            if json:
                show_json({"outcome": "refused", "text": error.detail or str(error)})
            raise Error(f"refused: {error.detail or error}") from None
        if json:
            show_json(reply)
        else:
            show(reply["text"])

    as_client(ecology, work)


async def _interpreter(me: Member) -> str:
    async with me.view(f"*/{system.FUNCTIONALITY}", type=Advert) as adverts:

        def found() -> list[str]:
            takes_words = (
                each for each in adverts.values() for port in each.functionality.outputs if port.type == "Phrases"
            )
            return sorted(each.name for each in takes_words)

        with suppress(TimeoutError):
            await asyncio.wait_for(adverts.until(found), _START_UP)
        names = found()
    if not names:
        raise Error("nothing here takes words. Add `words: {use: interpreter}` to the file's components, and reload.")
    if len(names) > 1:
        raise Invalid(f"there are several interpreters: {', '.join(names)}. Choose one with --to.")
    return names[0]
