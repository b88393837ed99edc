"""What a member tells the journals of the requests that reach it."""

import asyncio
from contextlib import suppress

import pytest

import peis
from peis.runtime.member.trail import BURST
from peis.testing import in_memory


class Lock(peis.Component):
    state = peis.Output("Light", writable=True)
    pin = peis.Writable(str, default="")

    async def run(self):
        self.me.allow_set("state", bool)
        self.state.put(False)

    @peis.action
    async def unlock(self, code: str, note: str = "") -> None:
        if code != "4711":
            raise peis.Refused(f"{code} is the wrong code")

    @peis.action
    async def jam(self, code: int) -> None:
        raise ValueError(f"stuck at {code}")

    @peis.action
    async def ring(self, times: int) -> None:
        pass


class Commander(peis.Component):
    light = peis.Command("Light", safe=False)
    flag = peis.Output("Flag")

    async def run(self):
        await self.light.set(True)
        self.flag.put(True)
        await asyncio.Future()


async def trail(me, owner):
    await asyncio.sleep(2)
    found = sorted(await me.find(f"{owner}/@audit/*"), key=lambda t: t.seq)
    return [tuple(t.value[key] for key in ("who", "verb", "address", "value", "outcome")) for t in found]


@in_memory
async def test_each_request_is_told_with_who_asked_and_with_no_secret(ecology, caplog):
    await ecology.add("door", Lock())
    me, wrong = ecology.me, "".join(["98", "76"])
    await me.set("door/pin", "4711")
    await me.call("door/unlock", "4711")
    await me.call("door/ring", 3)
    for address, arguments in [
        ("door/unlock", {"code": wrong, "note": "by the cleaner"}),
        ("door/unlock", int(wrong)),
        ("door/unlok", wrong),
        ("door/jam", int(wrong)),
        ("gate/unlock", wrong),
    ]:
        with pytest.raises(peis.Error) as error:
            await me.call(address, arguments)
        assert wrong not in str(error.value), "the caller may log it, as a task's report does"
    await me.call("door/@control", "stop")

    told, own = await trail(me, "door"), await trail(me, "test")
    assert told[:4] == [
        ("test", "set", "door/pin", "(hidden)", "done"),
        ("test", "call", "door/unlock", "(hidden)", "done"),
        ("test", "call", "door/ring", 3, "done"),
        (
            "test",
            "call",
            "door/unlock",
            {"code": "(hidden)", "note": "by the cleaner"},
            "refused: (hidden) is the wrong code",
        ),
    ]
    assert [each[4].partition(":")[0] for each in told[4:7]] == ["refused", "refused", "failed"]
    assert told[7:] == [("test", "stop", "door", None, "done")]
    assert [(each[2], each[4].partition(":")[0]) for each in own] == [("gate/unlock", "timed out")]
    assert "stuck at" in caplog.text
    assert not any(secret in f"{told} {own} {caplog.text}" for secret in ("4711", wrong))


@in_memory
async def test_a_command_and_its_safe_value_are_told_with_the_commander(ecology):
    await ecology.add("lamp", Lock())
    await ecology.add("lights", Commander())
    await ecology.start("glow", "Flag")
    await ecology.until("lamp/state", True)
    with pytest.raises(peis.Refused):
        await ecology.me.set("lamp/state", False)
    await ecology.stop("glow")
    told = [(who, value, outcome.partition(":")[0]) for who, _, _, value, outcome in await trail(ecology.me, "lamp")]
    assert told[:3] == [("lights", True, "done"), ("test", False, "refused"), ("lights", False, "done")]
    assert [each[:3] for each in await trail(ecology.me, "configurator")] == [
        ("test", "start", "glow"),
        ("test", "stop", "glow"),
    ]


@in_memory
async def test_a_control_loop_is_counted_and_hides_no_refusal(ecology):
    await ecology.add("door", Lock())
    for number in range(1000):
        with suppress(peis.Refused):
            await ecology.me.call("door/ring", "loudly" if number == 500 else number)
    await asyncio.sleep(2)
    acts = [t.value for t in sorted(await ecology.me.find("door/@audit/*"), key=lambda t: t.seq)]
    assert len(acts) <= BURST + 3
    assert (sum(each["times"] for each in acts), acts[-1]["value"]) == (1000, 999)
    assert [each["value"] for each in acts if each["outcome"] != "done"] == ["loudly"]
