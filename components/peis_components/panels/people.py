"""A card for each person, with their tasks, their words and what they were told, and one for their requests."""

from collections.abc import Iterator
from typing import Any

from peis.panels import EVERYWHERE, FLOOR_PLAN, HOME, TASKS, Button, Card, Item, Panel, Row, Source


def _person(source: Source) -> Iterator[Item]:
    offers = source.value
    rows = []
    if offers["tasks"]:
        rows.append(Row(buttons=[Button(task, "choose", {"task": task}) for task in offers["tasks"]]))
    if conversation := source.output("Conversation"):
        rows += _conversation(conversation)
    messages = source.output("Messages") or []
    for message in messages:
        if message["state"] == "failed" or message["problem"]:
            label = "partly sent" if message["state"] == "sent" else "not sent"
            rows.append(Row(f"{message['text']} {message['problem']}".strip(), label, colour="bad"))
        elif message in messages[-3:]:
            rows.append(Row(message["text"], message["state"]))
    if rows:
        yield Card(source.owner, offers["context"], rows)


def _conversation(turn: dict[str, Any]) -> Iterator[Row]:
    yield Row(buttons=[Button("Say", "say", primary=True, typed={"text": "A command in words"})])
    if turn["options"]:
        answers = [Button(option, "say", {"text": option, "question": turn["question"]}) for option in turn["options"]]
        yield Row(turn["reply"], title=f"“{turn['said']}”")
        yield Row(buttons=answers)
    elif turn["reply"]:
        yield Row(turn["reply"], title=f"“{turn['said']}”")


def _requests(source: Source) -> Iterator[Item]:
    rows = []
    for request in source.value:
        accept = Button("Accept", "answer", {"id": request["id"], "accept": True}, primary=True)
        decline = Button("Decline", "answer", {"id": request["id"], "accept": False})
        rows.append(Row(request["text"], strong=True, buttons=[accept, decline]))
    if rows:
        yield Card(f"For {source.owner}", rows=rows)


PANELS = [Panel("Offers", _person, [HOME, TASKS, FLOOR_PLAN]), Panel("Requests", _requests, [EVERYWHERE])]
