"""Telling and asking a person through apprise, against a real HTTP server."""

import asyncio
import json
import os
import signal
import sys
from unittest import mock

import pytest
from lab import eventually, is_value, pid_of, until
from peis_components.people.person import Person
from phone import SECRET, Phone

import peis
from peis.testing import in_memory


@pytest.fixture
def phone(lab):
    return Phone(lab)


async def states(ecology):
    return {each["text"]: each["state"] for each in (await ecology.me.get("carer/messages")).value}


async def test_a_message_outlasts_a_failing_service_and_a_kill_and_the_url_stays_secret(lab, phone, me):
    phone.status = lambda _: 503
    file = {"components": {"carer": {"use": "person", "with": {"notify": [phone.url]}}}}
    up = lab.spawn("up", lab.write("a.json", json.dumps(file)))
    await is_value(me, "carer/unreachable", False)
    await me.call("carer/tell", "Tür <offen> & so")
    await is_value(me, "carer/unreachable", True)
    (shown,) = (await me.get("carer/messages")).value
    assert (shown["state"], shown["problem"]) == ("waiting", "notify 1 (JSON): it answered with HTTP status 503")
    await eventually(lambda: "HTTP status 503" in up.output())
    phone.status = lambda _: None
    await until(me, "carer/messages", lambda messages: "out of reach" in messages[0]["problem"])

    os.kill(await pid_of(me, "carer"), signal.SIGKILL)
    phone.status = lambda _: 200
    await until(me, "carer/messages", lambda messages: messages[0]["state"] == "sent")
    assert phone.got == ["Tür <offen> & so"]
    tuples = [t.value for pattern in ("*/**", "*/@outbox", "*/@status", "*/@log/**") for t in await me.find(pattern)]
    assert SECRET not in repr([tuples, await me.call("carer/@describe"), up.output()])
    assert not [each for each in (lab.folder.parent / "home").rglob("*.db*") if SECRET.encode() in each.read_bytes()]


@pytest.mark.parametrize(
    ("notify", "cause"),
    [
        (f"[jsno://host/{SECRET}]", "entry 1 of `notify` is no URL that apprise knows"),
        (f"['', tgram://{SECRET}]", "entry 2 of `notify` is no URL"),
        (f"{{url: json://host/{SECRET}}}", 'the setting "notify" cannot be as given'),
    ],
)
def test_a_bad_url_is_found_and_not_repeated(lab, notify, cause):
    file = lab.write("a.yaml", f"components: {{carer: {{use: person, with: {{notify: {notify}}}}}}}")
    said = lab.peis("check", file, code=1)
    assert cause in said and SECRET not in said


def test_without_the_extra_only_notify_is_missing():
    with mock.patch.dict(sys.modules, apprise=None):
        Person(notify=[""])
        with pytest.raises(peis.Invalid, match=r"peis-ecology\[notify\]"):
            Person(notify="json://127.0.0.1")


@in_memory
async def test_a_dead_service_holds_up_no_other_and_no_message_comes_twice(ecology, lab, phone):
    dead = Phone(lab)
    dead.status = lambda _: 500
    await ecology.add("carer", Person(notify=[dead.url, phone.url]))
    for text in "abc":
        await ecology.me.call("carer/tell", text)
    await asyncio.sleep(2)
    assert phone.got == list("abc") and (await ecology.me.get("carer/unreachable")).value is True
    await ecology.remove("carer")
    dead.status = lambda _: 200
    await ecology.add("carer", Person(notify=[dead.url, phone.url]))
    await asyncio.sleep(100)
    assert phone.got == dead.got == list("abc")
    assert (await ecology.me.get("carer/unreachable")).value is False


@in_memory
async def test_a_message_that_is_always_refused_lets_later_ones_pass(ecology, phone):
    phone.status = lambda text: 400 if text == "bad" else 200
    await ecology.add("carer", Person(notify=phone.url))
    for text in ("bad", "good"):
        await ecology.me.call("carer/tell", text)
    await asyncio.sleep(60)
    assert await states(ecology) == {"bad": "waiting", "good": "sent"}


@in_memory
async def test_the_queue_and_the_rate_are_bounded(ecology, phone):
    phone.status = lambda _: 500
    await ecology.add("carer", Person(notify=phone.url))
    for number in [*range(100), 7]:
        await ecology.me.call("carer/tell", str(number))
    with pytest.raises(peis.Refused, match="100 messages are waiting"):
        await ecology.me.call("carer/tell", "one more")
    await asyncio.sleep(5)
    assert phone.tries == 3
    phone.status = lambda _: 200
    await asyncio.sleep(50)
    assert phone.tries == 20
    await asyncio.sleep(600)
    assert [text.split()[0] for text in phone.got] == list(map(str, range(100)))
    assert len(await states(ecology)) == 20


@in_memory
async def test_a_late_message_says_when_it_is_from_and_after_a_day_it_has_failed(ecology, phone):
    phone.status = lambda _: 500
    ecology.set_time("2030-01-01 23:10")
    await ecology.add("carer", Person(notify=phone.url))
    await ecology.me.call("carer/tell", "Old.")
    ecology.set_time("2030-01-02 23:15")
    await ecology.until("carer/messages", lambda messages: messages[0]["state"] == "failed")
    await ecology.me.call("carer/tell", "Late.")
    await asyncio.sleep(180)
    phone.status = lambda _: 200
    await asyncio.sleep(61)
    assert phone.got == ["Late. (from 02 Jan 23:15)"]


@in_memory
async def test_a_request_reaches_the_phone_only_while_it_stands(ecology, phone):
    link = "https://hub.local:7441/?token=abc"
    await ecology.add("carer", Person(can={"Emptying": {}}, notify=phone.url, answer_at=link, patience=20))
    await ecology.until("carer/requests", [])
    asking = asyncio.create_task(ecology.me.call("carer/ask", {"act": "Emptying", "text": "Empty it?"}, timeout=60))
    await asyncio.sleep(1)
    assert phone.got == [f"Empty it?\nAnswer at {link}"]
    assert "token=abc" not in repr([await ecology.me.find("carer/**"), await ecology.me.call("carer/@describe")])
    (request,) = await ecology.until("carer/requests", bool)
    await ecology.me.call("carer/answer", {"id": request["id"], "accept": True})
    assert await asking is True

    phone.status = lambda _: 500
    assert await ecology.me.call("carer/ask", {"act": "Emptying", "text": "And now?"}, timeout=60) is None
    phone.status = lambda _: 200
    await asyncio.sleep(200)
    assert len(phone.got) == 1


@in_memory
async def test_with_no_service_a_message_is_shown_and_a_stopped_person_refuses_it(ecology):
    await ecology.add("carer", Person())
    await ecology.me.call("carer/tell", "Hello.")
    assert await states(ecology) == {"Hello.": "shown"}
    await ecology.me.call("carer/@control", "stop")
    await asyncio.sleep(1)
    with pytest.raises(peis.Refused, match="it is stopped"):
        await ecology.me.call("carer/tell", "Again.")
