"""A card for each person: the tasks that fit their context, and what they are being asked for."""

from collections.abc import Iterator

from peis.panels import FLOOR_PLAN, TASKS, Button, Card, Item, Panel, Row, Source


def _person(source: Source) -> Iterator[Item]:
    offers = source.value
    rows = []
    if offers["tasks"]:
        rows.append(Row(buttons=[Button(task, "choose", {"task": task}) for task in offers["tasks"]]))
    for request in source.output("Requests") or []:
        accept = Button("Accept", "answer", {"id": request["id"], "accept": True}, primary=True)
        decline = Button("Decline", "answer", {"id": request["id"], "accept": False})
        rows.append(Row(request["text"], colour="warning", buttons=[accept, decline]))
    if rows:
        yield Card(source.owner, offers["context"], rows)


PANELS = [Panel("Offers", _person, [TASKS, FLOOR_PLAN])]
