"""Commands and the console's API take addresses as people know them, and patterns take partial wildcards."""

import subprocess
import sys

import pytest
from lab import ROOT, until
from showroom import Console

import peis
from peis.space import limits
from peis.testing import in_memory


@pytest.fixture
def devices(lab):
    def device(name):
        me = lab.cleanups.enter_context(peis.connect(peis.escape(name)))
        me.put("state", False)
        me.allow_set("state", bool)
        me.serve("Name", lambda: name)
        return me

    return {name: device(name) for name in ("kitchen", "kitchen/lamp", "50% dimmer", "hall", "Hall")}


def test_commands(lab, devices):
    lab.peis("set", "Kitchen/Lamp/STATE", "true")
    assert [lab.json("get", each)["value"] for each in ("kitchen/lamp/state", "kitchen/state")] == [True, False]
    assert lab.peis("call", "50% dimmer/name") == "50% dimmer\n"
    assert lab.json("watch", "kitchen/lamp/*", "-n", 1)["owner"] == "kitchen%2Flamp"
    assert [each["owner"] for each in lab.json("get", "kitchen*/st*")] == ["kitchen%2Flamp", "kitchen"]
    assert 'Did you mean "state"' in lab.peis("set", "50% Dimmer/stat", "true", code=1)
    devices["hall"].put("light.desk", True)
    assert 'as in "hall/light.desk"' in lab.peis("set", "light.desk", "false", code=1)
    assert "50%25 dimmer is a plain member" in lab.peis("stop", "50% Dimmer", code=1)


def test_a_miss_says_what_to_type(lab):
    store = lab.cleanups.enter_context(peis.connect("store"))
    store.put("shelf/bin", 1)
    empty = subprocess.run([sys.executable, "-m", "peis", "get", "store/*"], capture_output=True, text=True, check=True)
    assert "no tuple matches store/*. `*` matches within one level" in empty.stderr
    assert "ask for 'store/shelf/**'" in lab.peis("get", "store/shelf", "--timeout", 0.01, code=1)
    assert "write * and **" in lab.peis("get", "store/#", "--timeout", 0.01, code=1)
    assert '"store" is a component, not a file' in lab.peis("reload", "store", code=1)
    with pytest.raises(peis.Timeout, match=f'nobody is named "wall" in the ecology "{store.member.ecology}"'):
        store.get("wall/reading", timeout=0.01)
    with pytest.raises(peis.Timeout, match=f'joined the ecology "{store.member.ecology}"'):
        store.call("wall/reset", timeout=0.01)


def test_no_command_goes_to_a_guess_between_two(lab, devices):
    assert '"Hall/state" or "hall/state"' in lab.peis("set", "HALL/state", "true", code=1)
    devices["Hall"].allow_set("only")
    assert "hall/only was refused" in lab.peis("set", "hall/only", "true", code=1)
    assert [each.value for each in devices["hall"].find("*all/*")] == [False, False]


def test_the_console(lab, devices):
    console = Console(lab)
    console.json("PUT", "/tuples/kitchen/lamp/state", {"value": True})
    assert console.json("GET", "/tuples/KITCHEN%2Flamp/state")["value"] is True
    assert console.json("POST", "/actions/50%25%20dimmer/name") == {"reply": "50% dimmer"}
    assert console.json("GET", "/components/50%25%20Dimmer")["name"] == "50%25 dimmer"
    assert len(console.json("GET", "/tuples?pattern=kitchen*/state")) == 2
    assert "could mean" in console.json("PUT", "/tuples/HALL/state", {"value": True}, status=400)["error"]


@in_memory
async def test_a_partial_wildcard_follows_what_comes_and_goes(ecology):
    async with ecology.me.view("kitchen*/temp*") as view:
        async with peis.join("kitchen wall") as wall, peis.join("hall") as hall:
            for owner in (wall, hall):
                owner.put("temperature", 20)
                owner.put("battery", 90)
            assert dict(view) == {"kitchen wall/temperature": 20}
        assert not view


async def test_only_what_matches_is_sent(lab, me):
    async with me.subscribe("talk*/d*e") as updates:
        lab.member(
            "talker", "await me.get('probe/go')\nfor n in range(5000): await me.emit('noise')\nme.put('done', 1)"
        )
        me.put("go", True)
        assert (await anext(updates)).address == "talker/done"
    assert me.node.space.counters.received < limits.READER_EVENTS


async def test_a_peer_that_knows_only_whole_levels_serves_a_partial_wildcard(lab, me):
    socket = f"ipc://{me.node._rendezvous.socket_path(me.node.space.node)}"
    async with me.subscribe("ti*/up*") as early:
        for name in ("tiny", "other"):
            lab.start(sys.executable, ROOT / "examples" / "client.py", "default", name, socket, "no/thing")
            await until(me, f"{name}/uptime")
        assert [each.address for each in await me.find("ti*/up*")] == ["tiny/uptime"]
        await until(me, "other/uptime", lambda seconds: seconds >= 2)
        assert {each.address for each in iter(early.take, None)} == {"tiny/uptime"}
    with pytest.raises(peis.Refused, match="no actions"):
        await me.call("tiny/work", progress=print)
