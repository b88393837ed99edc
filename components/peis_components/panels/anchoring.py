"""Each anchored object on the floor plan, under its thing's name or its category, and what a robot was sent to find."""

from collections.abc import Iterator
from typing import Any

from peis.panels import FLOOR_PLAN, Box, Item, Panel, Ring, Source

_SMALL = 0.25  # metres; unknown objects up to this size come in crowds, so they get no label
_STALE = 5.0  # seconds


def _anchors(source: Source) -> Iterator[Item]:
    for anchor in source.value["anchors"]:
        yield Box(
            anchor["place"][:2],
            anchor["size"][:2],
            anchor["heading"],
            anchor["colour"],
            label=_label(anchor),
            opens=anchor["thing"] or "",
            faded=anchor["unseen_for"] > _STALE,
            meaning="object, in its own colour",
            title=anchor["thing"] or f"{anchor.get('category') or anchor['shape']} {anchor['id']}",
            details=_details(anchor),
        )


def _details(anchor: dict[str, Any]) -> dict[str, str]:
    known = {"unknown": "no known thing looks like it"}.get(anchor["state"], anchor["state"])
    return {
        "Which thing": anchor["thing"] or (" or ".join(anchor["candidates"]) or known),
        "Size": " by ".join(f"{100 * each:.0f}" for each in anchor["size"]) + " cm",
        "Colour": "red {:.0f}, green {:.0f}, blue {:.0f}".format(*anchor["colour"]),
        "Seen": f"{anchor['looks']} times by {', '.join(anchor['observers'])}, last {anchor['unseen_for']:.0f} s ago",
    }


def _label(anchor: dict[str, Any]) -> str:
    if anchor["state"] == "unknown" and max(anchor["size"][:2]) <= _SMALL:
        return ""
    return str(anchor["thing"] or anchor.get("category") or anchor["state"])


def _find(source: Source) -> Iterator[Item]:
    find = source.value
    yield Ring(find["place"], meaning=f"found for {find['act']}", title=find["called"], details={"Why": find["why"]})


PANELS = [Panel("Anchors", _anchors, [FLOOR_PLAN]), Panel("Find", _find, [FLOOR_PLAN], lasts=True)]
