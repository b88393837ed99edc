"""`peis mine`. It imports the miner late, so that `peis --help` stays quick."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import peis

if TYPE_CHECKING:
    from peis_components.language.mining import Affordance, Proposal, Relation, TextMiner

_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".html", ".htm", ".xhtml")
_THINGS = 40  # in the summary
_ACTIONS = 6
_RELATIONS = 8


def mine(
    files: Annotated[list[Path], typer.Argument(help="English text, Markdown or HTML, or folders of them.")],
    thing: Annotated[str | None, typer.Option(help="Show only this thing, with the sentences.", metavar="NOUN")] = None,
    rules: Annotated[bool, typer.Option("--rules", help="Print the proposed rules, as YAML.")] = False,
    robot: Annotated[list[str] | None, typer.Option(help="A robot that the text names.", metavar="NAME")] = None,
    encoding: str = "utf-8-sig",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Find what things afford in house rules or a manual, and propose rules. It applies none."""
    from peis_components.language.mining import as_yaml, propose

    miner = _read(files, encoding)
    found = miner.affordances(thing)
    proposals = propose(miner, robot or ())
    if as_json:
        print(json.dumps(_facts(miner, found, proposals)))
    elif rules:
        print(as_yaml(proposals), end="")
    elif not found:
        print(f"found no action that goes with {f'a {thing!r}' if thing else 'a thing'}. The text must be in English.")
    elif thing:
        _show_sentences(found)
    else:
        _show_things(found)
        _show_relations("In sequence", "{} then {}", miner.sequences())
        _show_relations("Nested", "{} includes {}", miner.nestings())
        print("\nWhat is not listed is unknown. --thing NOUN shows the sentences.")
    if not (as_json or rules or thing) and (ready := sum(each.is_ready for each in proposals)):
        print(f"--rules prints the {'proposed rule' if ready == 1 else f'{ready} proposed rules'}.")


def _read(paths: list[Path], encoding: str) -> TextMiner:
    from peis_components.language.mining import TextMiner

    miner = TextMiner()
    for given in paths:
        files = (
            sorted(each for each in given.glob("*") if each.suffix.lower() in _SUFFIXES) if given.is_dir() else [given]
        )
        if not files:
            raise peis.Invalid(f"{given} holds no .txt, .md or .html file")
        for path in files:
            try:
                miner.read(path, encoding)
            except OSError as error:
                raise peis.Invalid(f"cannot read {path}: {error.strerror}") from None
            except UnicodeError:
                raise peis.Invalid(f"{path} is not {encoding} text. Save it as UTF-8, or set --encoding.") from None
            except ValueError as error:
                raise peis.Invalid(f"{path}: {error}") from None
    if miner.skipped:
        print(f"note: sentences that were skipped, as they are too long: {miner.skipped}", file=sys.stderr)
    return miner


def _facts(miner: TextMiner, found: list[Affordance], proposals: list[Proposal]) -> dict[str, Any]:
    from peis_components.language.mining import as_entries

    return {
        "affordances": [asdict(each) for each in found if each.afforded is not None],
        "restrictions": [asdict(each) for each in found if each.afforded is None],
        "sequences": [asdict(each) for each in miner.sequences()],
        "nested": [
            {"whole": each.first, "part": each.second, "sentences": each.sentences} for each in miner.nestings()
        ],
        "proposals": [asdict(each) for each in proposals],
    } | as_entries(proposals)


def _show_things(found: list[Affordance]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    things = [(name, list(own)) for name, own in groupby(found, lambda each: each.thing)]
    table = Table("THING", "AFFORDS", "DOES NOT AFFORD", "RESTRICTED", box=None, pad_edge=False)
    for name, own in things[:_THINGS]:
        afforded = [f"{each.action} {each.strength:.2f}" for each in own if each.afforded]
        more = [f"and {len(afforded) - _ACTIONS} more"] if len(afforded) > _ACTIONS else []
        denied = [each.action + ("*" if each.limits else "") for each in own if each.afforded is False]
        restricted = [each.action for each in own if each.afforded is None]
        table.add_row(*(Text(", ".join(cell)) for cell in ([name], afforded[:_ACTIONS] + more, denied, restricted)))
    Console().print(table)
    if any(each.limits and each.afforded is False for _, own in things[:_THINGS] for each in own):
        print("* for some, or under a condition")
    if len(things) > _THINGS:
        print(f"These are the {_THINGS} most mentioned of {len(things):,} things. --json gives all.")


def _show_sentences(found: list[Affordance]) -> None:
    for each in found:
        verdict = {True: "affords", False: "does not afford", None: "restricts"}[each.afforded]
        print(f"{each.thing} {verdict} {each.action}" + (f", strength {each.strength:.3f}" if each.afforded else ""))
        for sentence in each.sentences:
            print(f"    {sentence}")
        for sentence in each.contrary:
            print(f"    but: {sentence}")


def _show_relations(title: str, form: str, relations: list[Relation]) -> None:
    if relations:
        print(f"\n{title}: {'; '.join(form.format(each.first, each.second) for each in relations[:_RELATIONS])}")
