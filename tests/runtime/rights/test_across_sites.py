"""At the site that imports, a granted key gets what both its own role and its site's allow."""

import asyncio
from random import Random

import guarded
import pytest
from intruder import Wires
from two_sites import wired

import peis
from peis.runtime.member.member import Member


@wired
async def test_a_holder_gets_of_an_import_only_what_both_roles_allow(wire):
    neighbour = {"read": ["Light", "Locked", "Occupancy"], "command": ["Light", "latch/**"]}
    student = {"read": ["Light", "Temperature"], "command": ["Light", "lab.door/**"], "provide": "Humidity"}
    lab = await wire.site("lab", {"neighbour": neighbour}, export=["*"], role="neighbour")
    for name in ("lamp", "door", "latch", "bedroom"):
        await lab.add(name, getattr(guarded, name.title())())
    home, wires = await wire.site("home", **{"import": ["lab"]}), Wires(Random(0), "home")
    hub, node = wires.trust(home.me.node), wires.node(wires.grant("ada", "student"))
    await wire.set_roles(home, {"student": student})
    await home.until("lab.bedroom/occupancy", True)
    wires.dial(node, hub)
    await asyncio.sleep(0.1)
    ada = Member(node, "ada", "ada", lambda: None)

    await ada.set("lab.lamp/state", True)
    assert (await lab.me.get("lamp/by")).value == "site home"
    async with ada.view("**") as seen:
        await asyncio.sleep(1)
        assert dict(seen) == {"lab.lamp/state": True}
    with pytest.raises(peis.Refused, match='"student" lacks the right `command`'):
        await ada.set("lab.latch/state", False)
    with pytest.raises(peis.Refused, match='"neighbour" lacks the right `command`'):
        await ada.call("lab.door/unlock")
    with pytest.raises(peis.Refused, match="may not use force"):
        await ada.set("lab.lamp/state", False, force=True)

    for device in ("lab.latch", "lab.lamp"):
        ada.put(f"@wish/{device}/state", {"serial": "1", "value": False})
    await lab.until("lamp/state", False)
    await asyncio.sleep(1)
    assert [(await lab.me.get(f"{each}/state")).value for each in ("latch", "door")] == [True, True]
