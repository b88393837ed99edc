"""`peis get`, `set`, `watch`, `call` and `link`."""

import re
import sys
import time
from typing import Annotated, Any

import typer

from peis.cli.client import (
    EcologyOption,
    ForceOption,
    JsonOption,
    as_client,
    parse_pairs,
    show,
    show_json,
    show_table,
    warn,
)
from peis.configurator.explain.narrate import port_of
from peis.errors import Error, Timeout, suggest
from peis.ontology.builtin import with_types
from peis.ontology.functionality import Port
from peis.ontology.types import Ontology, Type
from peis.operate.commands import readable, requestable, require_owner, runner_of
from peis.operate.text import as_json, fields, parse_value, printable, spell
from peis.runtime import system
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Tuple
from peis.runtime.system import Advert, Status
from peis.space.address import check_address
from peis.space.spelling import resolve

Address = Annotated[str, typer.Argument(help="owner/key")]
TimeoutOption = Annotated[float, typer.Option(help="Seconds to wait.", metavar="SECONDS")]


async def read_ontology(me: Member) -> Ontology:
    added = await me.read(f"*/{system.TYPES}", dict[str, Type])
    ontology = with_types(added[address] for address in sorted(added))
    for _, advert in sorted((await me.read(f"*/{system.FUNCTIONALITY}", Advert)).items()):
        ontology = ontology.with_classes(advert.functionality.types)
    return ontology


async def _ports(me: Member, side: str) -> dict[str, Port]:
    adverts = (await me.read(f"*/{system.FUNCTIONALITY}", Advert)).values()
    return {f"{each.name}/{port.key}": port for each in adverts for port in getattr(each.functionality, side)}


def get(
    address: Annotated[str, typer.Argument(help="owner/key, or a pattern such as '*/temperature'")],
    timeout: TimeoutOption = 2,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Print a tuple, or all that match a pattern."""

    async def work(me: Member) -> None:
        meant = await readable(me, address)
        is_pattern = "*" in meant
        found = await me.find(meant) if is_pattern else [await _get_one(me, meant, timeout)]
        if json:
            show_json([fields(each) for each in found] if is_pattern else fields(found[0]))
            return
        outputs, ontology = await _ports(me, "outputs"), await read_ontology(me)

        def with_unit(update: Tuple) -> str:
            port = outputs.get(update.address)
            unit = port and isinstance(update.value, int | float) and port.unit(ontology)
            return f"{spell(update.value)} {unit}" if unit else spell(update.value)

        if not found:
            advice = "" if "**" in meant else " `*` matches within one level, and `**` any number of levels."
            warn(f"no tuple matches {meant}.{advice}")
        if is_pattern:
            show_table(["ADDRESS", "AGE", "VALUE"], ([t.address, f"{t.age:.1f} s", with_unit(t)] for t in found))
        else:
            show(with_unit(found[0]))

    as_client(ecology, work)


async def _get_one(me: Member, address: str, timeout: float) -> Tuple:
    try:
        return await me.get(address, timeout=timeout)
    except Timeout as error:
        require_owner(me, address)
        owner, _, key = address.partition("/")
        if await me.find(f"{owner}/{system.EMITS}/{key}"):
            raise Error(f"{address} is an event, which is never stored. Follow it with `peis watch`.") from None
        for status in (await me.read(f"{owner}/{system.STATUS}", Status)).values():
            if status.outage:
                raise Error(f"{error}: {status.outage}") from None
        if {"+", "#"} & set(key.split("/")):
            raise Error(f"{error}. For MQTT's wildcards + and #, write * and **.") from None
        keys = [each.key for each in await me.find(f"{owner}/**")]
        if any(each.startswith(f"{key}/") for each in keys):
            raise Error(f"{error}. For the tuples below it, ask for '{address}/**'.") from None
        raise Error(f"{error}.{suggest(key, keys)}") from None


def set_(
    address: Address,
    value: Annotated[str, typer.Argument(help="JSON, or else text")],
    if_seq: Annotated[int | None, typer.Option(help="Only if the tuple still has this seq.")] = None,
    timeout: TimeoutOption = 10,
    force: ForceOption = False,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Change a writable tuple."""

    async def work(me: Member) -> None:
        meant = await requestable(me, address, is_set=True)
        seq = await me.set(meant, parse_value(value), if_seq=if_seq, timeout=timeout, force=force)
        warn(await me.unsaved(meant.partition("/")[0]))
        if json:
            show_json({"seq": seq})

    as_client(ecology, work)


def call(
    address: Address,
    arguments: Annotated[list[str] | None, typer.Argument(help="NAME=VALUE pairs, or one JSON value")] = None,
    timeout: TimeoutOption = 10,
    force: ForceOption = False,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Run an action and print its reply, and its progress on standard error. Ctrl-C cancels the action."""
    value = None
    if arguments and len(arguments) == 1 and not re.match(r"\w+=", arguments[0]):
        value = parse_value(arguments[0])
    elif arguments:
        value = {name: parse_value(text) for name, text in parse_pairs(arguments).items()}

    def report(progress: Any) -> None:
        text = progress if isinstance(progress, str) else spell(progress)
        print(as_json({"progress": progress}).decode() if json else printable(text), file=sys.stderr, flush=True)

    async def work(me: Member) -> None:
        meant = await requestable(me, address, is_set=False)
        reply = await me.call(meant, value, timeout=timeout, force=force, progress=report)
        if json:
            show_json(reply)
        elif reply is not None:
            show(reply if isinstance(reply, str) else spell(reply))

    as_client(ecology, work)


def watch(
    pattern: Annotated[str, typer.Argument(help="* is a level or part of one, and ** any number")] = "**",
    count: Annotated[int | None, typer.Option("--count", "-n", min=1, help="Stop after this many updates.")] = None,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """Print current state, then each change and event. It never slows the ecology."""

    async def work(me: Member) -> None:
        shown = 0
        async with me.subscribe(await readable(me, pattern), lossy=True) as updates:
            async for t in updates:
                if json:
                    flags = {"is_event": t.is_event, "deleted": t.deleted, "lost": t.lost, "missed": t.missed}
                    show_json(fields(t) | flags)
                else:
                    show(f"{time.strftime('%H:%M:%S')}  {t.address}  {_change(t)}")
                if (shown := shown + 1) == count:
                    return

    as_client(ecology, work, endless=True)


def _change(update: Tuple) -> str:
    if update.deleted:
        return "(its owner is gone)" if update.lost else "(deleted)"
    if update.is_state:
        return spell(update.value)
    event = f"{spell(update.value)}  (event)" if update.is_event else ""
    return f"{event}  ({update.missed} missed)".strip() if update.missed else event


def link(
    consumer: Annotated[str | None, typer.Argument(help="component/input")] = None,
    source: Annotated[str | None, typer.Argument(help="component/output")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Hand the input back to the configurator.")] = False,
    force: ForceOption = False,
    ecology: EcologyOption = None,
    json: JsonOption = False,
) -> None:
    """List links, or wire an input by hand so that it is never rewired."""

    async def work(me: Member) -> None:
        nonlocal consumer, source
        inputs = await _ports(me, "inputs")
        consumer = consumer and resolve(consumer, inputs)
        source = source and await readable(me, source)
        if consumer and consumer not in inputs:
            raise Error(f'there is no input "{consumer}".{suggest(consumer, inputs)}')
        if consumer and (source or remove):
            if source:
                await _check_source(me, source, inputs[consumer])
            name, _, key = consumer.partition("/")
            await me.set(f"{runner_of(me, name)}/{system.LINK}/{key}", None if remove else source, force=force)
        links = {
            f"{each.owner.removesuffix(system.PROXY)}/{each.key.partition('/')[2]}": each.value
            for each in await me.find(f"*/{system.LINK}/**")
        }
        links = {key: linked for key, linked in links.items() if consumer in (None, key, port_of(key, linked))}
        if json:
            show_json(links)
        else:
            show_table(["INPUT", "SOURCE"], ((port_of(key, linked), linked) for key, linked in links.items()))

    as_client(ecology, work)


async def _check_source(me: Member, source: str, need: Port) -> None:
    check_address(source)
    outputs, owner = await _ports(me, "outputs"), source.partition("/")[0]
    if source in outputs:
        if not (await read_ontology(me)).is_a(outputs[source].type, need.type):
            raise Error(f"{source} is a {outputs[source].type}, and the input needs a {need.type}")
    elif (own := [each for each in outputs if each.startswith(f"{owner}/")]) and not await me.find(source):
        raise Error(f'there is no output "{source}".{suggest(source, own)}')
    else:
        require_owner(me, source)
