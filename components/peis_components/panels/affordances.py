"""What the ecology means to do and why: each mission's plan, the affordance maps, and the triples."""

from collections.abc import Iterator
from typing import Any

import peis
from peis.panels import FLOOR_PLAN, Card, Item, Panel, Ring, Row, Source
from peis_components.panels.learning import LEARNING

_VERDICTS = {
    "affords": "yes",
    "failed": "it was tried, and failed",
    "unsure": "perhaps",
    "unseen": "it takes a close look to tell",
    "lacks": "no rule makes it likely",
}


def _plan(source: Source) -> Iterator[Item]:
    progress = source.read("progress")
    if progress is None:
        return
    rows = [Row(each, "!", "warning") for each in progress["surprises"]]
    for index, step in enumerate(progress["steps"]):
        if index < progress["done"]:
            rows.append(Row(step, "✓"))
        elif index == progress["done"]:
            rows.append(Row(step, str(index + 1), "accent", strong=True))
        else:
            rows.append(Row(step, str(index + 1)))
    if progress["problem"]:
        rows.append(Row(progress["problem"], "!", "warning"))
    if rows:
        yield Card(f"Plan for {progress['goal']}", rows=rows)


def _map(source: Source) -> Iterator[Item]:
    things = source.value["things"]
    rows = []
    for room, acts in source.value["rooms"].items():
        seen = ", ".join(f"{act} ({count})" for act, count in acts.items() if count)
        unseen = sum("unseen" in _states(thing) for thing in things if thing["room"] == room)
        words = [seen] if seen else []
        if unseen:
            words.append(f"{unseen} to look at")
        rows.append(Row("; ".join(words) or "none seen", room, "ink" if seen else "muted"))
    if rows:
        yield Card("Affordances by room", rows=rows)
    for thing in things:
        states, place, details = _states(thing), thing["place"][:2], _details(thing)
        if "affords" in states:
            yield Ring(place, "good", "affords an act", details=details)
        elif "failed" in states:
            yield Ring(place, "bad", "did not afford it", details=details)
        elif states & {"unsure", "unseen"}:
            yield Ring(place, "unsure", "may afford an act", dashed=True, details=details)
        elif states:
            yield Ring(place, "muted", "affords no known act", dashed=True, details=details)


def _details(thing: dict[str, Any]) -> dict[str, str]:
    details, measured = {}, thing.get("afar", {}) | (thing.get("close") or {})
    for name, act in thing["acts"].items():
        details[name] = _VERDICTS.get(act["state"], act["state"])
        triple = act.get("triple")
        if triple and not triple["cue"] and triple.get("why"):
            chance = "" if triple["probability"] is None else f", {triple['probability']:.0%}"
            details[f"Why {name}"] = triple["why"] + chance
        elif act.get("why"):
            details[f"Why not {name}"] = act["why"]
        elif triple:
            rule = _rule(triple)
            chance = "" if triple["probability"] is None else f", {rule.label}"
            details[f"Rule for {name}"] = rule.text + chance
            details |= {cue: _spelled(measured[cue]) for cue in triple["cue"] if cue in measured}
    return details


def _spelled(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _states(thing: dict[str, Any]) -> set[str]:
    return {act["state"] for act in thing["acts"].values()}


def _triples(source: Source) -> Iterator[Item]:
    triples = sorted(source.value["triples"], key=lambda each: (not each["act"], -(each["probability"] or 0)))
    if triples:
        yield Card("Learned rules", rows=[_rule(each) for each in triples])
    cues = [each for each in source.value["cues"] if each["value"] > 0]
    if cues:
        yield Card("Expected reward", rows=[_cue(each) for each in cues])


def _rule(triple: dict[str, Any]) -> Row:
    outcome = triple["act"] or (peis.spelled(triple["outcome"]) if triple["outcome"] else "the same each time")
    origin = f"{triple['episodes']} episodes" if triple["is_learned"] else f"written; {triple['episodes']} episodes"
    words = f"{triple['behaviour']} on {peis.spelled(triple['cue'])} → {outcome} ({origin})"
    if triple.get("same_as"):
        words += f", as with {', '.join(triple['same_as'])}"
    chance = "unknown" if triple["probability"] is None else f"{triple['probability']:.0%}"
    return Row(words, chance, "ink" if triple["act"] else "muted")


def _cue(cue: dict[str, Any]) -> Row:
    words, reward = f"before {cue['action']}: {peis.spelled(cue['cue'])}", f"{cue['value']:.2f}"
    if cue["is_earliest"]:
        return Row(f"{words} (the earliest cue)", reward, "accent", strong=True)
    return Row(words, reward)


PANELS = [
    Panel("Mission", _plan, [FLOOR_PLAN, LEARNING]),
    Panel("AffordanceMap", _map, [FLOOR_PLAN, LEARNING]),
    Panel("Triples", _triples, [FLOOR_PLAN, LEARNING], lasts=True),
]
