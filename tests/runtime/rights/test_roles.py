"""What a role covers, as the file writes it and as an owner enforces it."""

import asyncio

import guarded
import pytest

import peis
from peis.ecology.file.load import load
from peis.ontology.functionality import Port
from peis.runtime import system
from peis.runtime.rights.role import Policy
from peis.testing import in_memory

TASKS = """
components: {lamp: {use: guarded:Lamp}, door: {use: guarded:Door}}
tasks:
  light:  {each: room, want: [{type: Lighting, room: <room>}]}
  look:   {want: [Temperature]}
  lock:   {set: {door/state: true}}
  listen: {want: [Occupancy]}
"""


def roles(lab, section):
    return load(lab.write("home.yaml", f"{TASKS}roles: {section}\n")).roles


def role(lab, **rights):
    return peis.Role("r", (roles(lab, {"r": rights})["r"],))


def test_a_type_covers_its_subtypes_and_only_the_properties_that_it_names(lab):
    student = role(lab, read=["Presence(room=lab)", {"type": "Temperature"}, "lab*/state"])
    assert student.may_read("a/b", Port("b", "Motion", {"room": "lab", "device": "pir"}))
    assert not student.may_read("a/b", Port("b", "Motion", {"room": "bedroom"}))
    assert not student.may_read("a/b", Port("b", "Detection", {"room": "lab"}))
    assert student.may_read("a/b", Port("b", "Temperature")) and not student.may_read("a/b")
    assert student.may_read("lab lamp/state") and not student.may_command("lab lamp/state")


def test_no_wildcard_reaches_what_runs_the_ecology(lab):
    anyone = role(lab, read="*", command="**", tasks="l*")
    assert anyone.may_read("a/b/c") and anyone.may_read("a/@functionality") and anyone.may_command("a/b")
    assert not any(map(anyone.may_read, ["a/@status", "supervisor/@log/a/1", "configurator/@task/lock"]))
    assert not any(map(anyone.may_command, ["a/@cost", "configurator/start", "wheels@keeper/release"]))
    assert role(lab, read=["*/@status"]).may_read("a/@status")


def test_a_wildcard_fits_only_tasks_that_give_nothing_more(lab):
    names = ["light", "light.lab", "light.bath", "look", "lock", "listen"]
    for rights, allowed in [
        ({"tasks": "l*", "read": ["Temperature", "Lighting"], "command": ["Temperature", "Occupancy"]}, ["look"]),
        ({"tasks": ["lock", "light"]}, ["light", "light.lab", "light.bath", "lock"]),
        ({"tasks": "light.l*"}, ["light.lab"]),
    ]:
        assert list(filter(role(lab, **rights).may_start, names)) == allowed


@pytest.mark.parametrize(
    ("rights", "message"),
    [
        ({"read": ["Temprature"]}, 'Did you mean "Temperature"'),
        ({"command": ["lamp"]}, 'write "lamp/\\*\\*"'),
        ({"command": ["lamp/@cost"]}, "no role may command a system tuple"),
        ({"tasks": ["lisen"]}, 'Did you mean "listen"'),
        ({"raed": []}, 'Did you mean "read"'),
    ],
)
def test_a_wrong_role_is_named_with_its_line(lab, rights, message):
    with pytest.raises(peis.Invalid, match=rf'home.yaml:7: role "r": .*{message}'):
        role(lab, **rights)


@in_memory
async def test_the_files_of_all_hosts_must_give_a_right(ecology, lab):
    me = ecology.me
    me.put(system.ROLES, Policy(roles(lab, {"a": {"read": ["x/*", "y/*"]}, "b": {"read": "*"}})))
    async with peis.join("bare") as bare:
        bare.put(system.ROLES, Policy())
        async with peis.join("other") as other:
            other.put(system.ROLES, Policy(roles(lab, {"a": {"read": ["y/*", "z/*"]}})))
            await me.roles.synced()
        await asyncio.sleep(1)  # its loss widens nothing
        assert [each for each in "xyz" if me.roles["a"].may_read(f"{each}/k")] == ["y"]
        assert list(me.roles) == ["a"] and not me.roles["b"].may_read("x/k")


@in_memory
async def test_an_owner_holds_a_request_to_the_role_that_it_is_made_for(ecology, lab):
    me = ecology.me
    await ecology.add("lamp", guarded.Lamp())
    await ecology.add("door", guarded.Door())
    await ecology.until("lamp/state", False)

    async def deputy():
        await me.call("door/unlock")
        return peis.caller().name

    me.serve("deputy", deputy)
    with peis.on_behalf_of(peis.Caller("ada", role(lab, command=["Light", "test/deputy"]))):
        await me.set("lamp/state", True)
        for request in (me.set("door/state", False), me.call("door/unlock"), me.set("lamp/state", True, force=True)):
            with pytest.raises(peis.Refused, match='the role "r"'):
                await request
        assert (await me.get("door/state")).value is True
        assert await me.call("test/deputy") == "ada"  # an action works with its own rights
    assert (await me.get("lamp/by")).value == "ada"
    await me.set("lamp/state", False)
    assert (await me.get("lamp/by")).value == "test"


@in_memory
async def test_a_claim_to_be_a_device_s_commander_is_struck_out(ecology, lab):
    me = ecology.me
    await ecology.add("lamp", guarded.Lamp())
    switcher = await ecology.add("switcher", guarded.Switcher())
    await ecology.start("light", "Lighting")
    await ecology.until("lamp/state", True)
    with peis.on_behalf_of(peis.Caller("ada", role(lab, command="Light"))), pytest.raises(peis.Refused):
        await switcher.me.set("lamp/state", False)
    await switcher.me.set("lamp/state", False)
    assert (await me.get("lamp/by")).value == "switcher"


@in_memory
async def test_a_command_has_no_caller_even_if_an_action_set_it_off(ecology):
    await ecology.add("lamp", guarded.Lamp())
    switcher = await ecology.add("switcher", guarded.Switcher())
    await ecology.start("light", "Lighting")
    await ecology.until("lamp/state", True)

    async def dim():
        await switcher.lamp.set(False)

    switcher.me.serve("dim", dim)
    await ecology.me.call("switcher/dim", force=True)
    await ecology.until("lamp/state", False)
    assert (await ecology.me.get("lamp/by")).value == "a component"


class Shutter(peis.Component):
    @peis.action
    async def wind(self):
        await asyncio.sleep(10)


@pytest.mark.parametrize(
    ("when", "read", "told"),
    [
        ({"bedroom/occupancy": False}, [], "the role may not read why"),
        ({"no Occupancy": True}, ["Temperature"], "the role may not read why"),
        ({"bedroom/occupancy": True, "bedroom/temperature": {"above": 20}}, ["Temperature"], "may not read why"),
        ({"bedroom/occupancy": False}, ["Occupancy"], "bedroom/occupancy is true"),
        ({"no Occupancy": True}, ["Occupancy"], "bedroom/occupancy is true"),
        ({"bedroom/temperature": {"above": 20}}, ["bedroom/**"], "bedroom/temperature is not above 20"),
        ({"bedroom/temperature": 1234}, ["bedroom/**"], "bedroom/temperature is not (hidden)"),
    ],
)
@in_memory
async def test_an_interlock_names_its_condition_only_to_a_role_that_may_read_them_all(ecology, lab, when, read, told):
    await ecology.add("bedroom", guarded.Bedroom())
    await ecology.add("shutter", Shutter(), when=when)
    await asyncio.sleep(1)
    with pytest.raises(peis.Refused, match="bedroom/"):
        await ecology.me.call("shutter/wind")
    guest = peis.Caller("guest", role(lab, command=["shutter/**"], read=read))
    with peis.on_behalf_of(guest), pytest.raises(peis.Refused) as refusal:
        await ecology.me.call("shutter/wind")
    assert str(refusal.value).endswith(told)
    assert ("bedroom" in str(refusal.value)) == ("bedroom" in told)


@in_memory
async def test_nor_does_it_name_one_that_cancels_an_action(ecology, lab):
    ecology.me.put("asleep", False)
    await ecology.add("shutter", Shutter(), when={"test/asleep": False})
    asyncio.get_running_loop().call_later(2, ecology.me.put, "asleep", True)
    guest = peis.Caller("guest", role(lab, command=["shutter/**"]))
    with peis.on_behalf_of(guest), pytest.raises(peis.OutcomeUnknown, match="may not read why") as outcome:
        await ecology.me.call("shutter/wind", timeout=20)
    assert "asleep" not in str(outcome.value)
