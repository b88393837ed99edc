"""A card for each person: the tasks that fit their context, what they are being asked for, and what they were told."""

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
    messages = source.output("Messages") or []
    for message in messages:
        if message["state"] == "failed" or message["problem"]:
            label = "partly sent" if message["state"] == "sent" else "not sent"
            rows.append(Row(f"{message['text']} {message['problem']}".strip(), label, colour="bad"))
        elif message in messages[-3:]:
            rows.append(Row(message["text"], message["state"]))
    if rows:
        yield Card(source.owner, offers["context"], rows)


PANELS = [Panel("Offers", _person, [TASKS, FLOOR_PLAN])]
