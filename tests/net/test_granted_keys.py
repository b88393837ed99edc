"""Granted keys, with real processes on several hosts."""

import json
import shutil
import signal
import subprocess
import time

import pytest
from lab import ROOT, wait_for
from lan import Lan

SEEDED = {"mdns": False, "seeds": ["10.77.0.1"]}
HOME = """
ecology: default
network: {mdns: false, seeds: [10.77.0.1]}
components:
  lamp:     {use: guarded:Lamp, host: hub, device: hall}
  door:     {use: guarded:Door, host: hub, device: hall}
  bedroom:  {use: guarded:Bedroom, host: hub, device: hall}
  spare:    {use: guarded:Thermometer, host: hub, device: hall, cost: 5}
  %s
tasks:
  watch:  {want: [{type: Occupancy, room: bedroom}], start: true}
  lab:    {want: [{type: Temperature, room: lab}], start: true}
  let-in: {set: {door/state: false}}
  light:  {want: [Lighting]}
roles:
  student: {read: [lamp/**, Temperature], command: [Light, "Temperature(room=lab)"], tasks: ["l*"]}
  sensor:  {provide: ["Temperature(room=lab)", Lighting], read: [Light], command: [Light], uses: [socket]}
"""
FAR = """far-lamp:    {use: guarded:Lamp, host: attic, device: loft}
  far-door:    {use: guarded:Door, host: attic, device: loft}
  far-bedroom: {use: guarded:Bedroom, host: attic, device: loft, cost: 9}"""
PI = """wall:     {use: guarded:Thermometer, host: pi}
  switcher: {use: guarded:Switcher, host: pi}
resources: {socket: hall}"""
REFUSAL = """
async def refusal(request):
    try:
        await request
    except peis.Refused as error:
        return str(error)
"""


@pytest.fixture
def lan(lab):
    shutil.copy(ROOT / "tests" / "support" / "guarded.py", lab.folder)
    return Lan(lab)


def granted(lan, hub, name, role, *options):
    """Add a host whose only key is a granted one."""
    host, key = lan.host(key=False, **SEEDED), lan.lab.folder / f"{name}-{len(lan.hosts)}.key"
    made = hub.peis("key", "grant", name, "--role", role, "--to", key, "--file", "home.yaml", *options)
    assert made.returncode == 0, made.stderr
    host.environment["PEIS_KEY"] = str(key)
    return host


def uses(member, task, *components):
    member.do(f"""
        async with me.view("*/@task/{task}") as reports:
            await reports.until(lambda: any(each["components"] == {list(components)} for each in reports.values()))
    """)


def audit(host):
    return json.loads(host.peis("audit", "--json").stdout)


def test_a_student_switches_a_lamp_and_nothing_else_directly_or_through_a_relay(lan, lab):
    hub, attic = lan.host(**SEEDED), lan.host(**SEEDED)
    lab.write("home.yaml", HOME % FAR)
    laptop = granted(lan, hub, "ada", "student")
    attic.drop(f"ip saddr {laptop.address}")
    for name, host in (("hub", hub), ("attic", attic)):
        host.up("home.yaml", "--host", name)
    judge, student = hub.member("judge"), laptop.member("probe")
    student.do(REFUSAL + "everything = await follow('**')")
    student.do("await me.get('far-bedroom/temperature')")
    assert student.do("me.node.space.directory.holders['far-door'].peer.route.relay is not None")

    for near in ("", "far-"):
        student.do(f"await me.set('{near}lamp/state', True)")
        assert judge.do(f"[(await me.get('{near}lamp/' + key)).value for key in ('state', 'by')]") == [True, "ada"]
        for request, lacking in [
            (f"me.set('{near}door/state', False)", f"`command` for {near}door/state (Locked)"),
            (f"me.call('{near}door/unlock')", f"`command` for {near}door/unlock"),
            (f"me.set('{near}lamp/state', False, force=True)", "may not use force"),
            (f"me.get('{near}bedroom/occupancy')", f"`read` for {near}bedroom/occupancy (Occupancy)"),
            (f"me.get('{near}bedroom/@status')", "`read`"),
            (f"me.call('{near}door/@describe')", "`read`"),
            (f"me.set('{near}lamp/@cost', 0)", "only the ecology's key may"),
            (f"me.set('{near}lamp/@link/x', 'bedroom/occupancy')", "only the ecology's key may"),
            (f"me.call('{near}door/@control', 'stop')", "only the ecology's key may"),
        ]:
            assert lacking in student.do(f"await refusal({request})")
    for request, lacking in [
        ("me.tasks.start('let-in')", "`tasks` for the task let-in"),  # though `l*` fits its name
        ("me.tasks.stop('watch')", "`tasks` for the task watch"),
        ("me.tasks.start('lab', 'Occupancy')", "only as the file has it"),
        ("me.tasks.start('lab', priority=9)", "only as the file has it"),
        ("me.call('supervisor-on-hub/@restart', 'hall')", "only the ecology's key may"),
    ]:
        assert lacking in student.do(f"await refusal({request})")
    assert student.do("await me.tasks.stop('lab')\n(await me.tasks.wait('lab', 'stopped')).state") == "stopped"

    assert "18 °C" in laptop.peis("get", "bedroom/temperature").stdout
    assert laptop.peis("set", "lamp/state", "true").returncode == 0
    assert "lacks the right `read`" in laptop.peis("get", "bedroom/occupancy").stderr
    assert "lamp" in laptop.peis("ls").stdout
    # On a host that has the ecology's key, too.
    beside = hub.run("env", f"PEIS_KEY={laptop.environment['PEIS_KEY']}", "peis", "call", "door/unlock", check=False)
    assert "lacks the right `command`" in beside.stderr

    # It ignores the checks of its own process, as a holder may.
    student.do("""
        from peis.runtime.member.member import Member
        me.node.space.directory.is_taken = lambda name: False
        me.node.space._random.getrandbits = lambda bits: 0  # the incarnation that wins a name
        for name in ("door", "far-door", "configurator-on-a", "supervisor-on-a", "socket@keeper", "ada"):
            fake = Member(me.node, name, name, lambda: None)
            fake.put("state", "fake")
            fake.put("@types", {})
            fake.put("@wish/door/state", {"serial": "1", "value": False})
            fake.put("@wish/far-door/state", {"serial": "1", "value": False})
        await me.node.settle()
    """)
    fake = laptop.start("peis", "run", "guarded:Fake", "--name", "ada.fake")
    wait_for(lambda: "ignore it" in fake.output() and "`provide` for ada.fake/occupancy" in fake.output())
    wait_for(lambda: any(each["verb"] == "provide" for each in audit(hub)))
    uses(judge, "watch", "bedroom")
    states = judge.do("{t.address: t.value for t in await me.find('*/state')}")
    assert states == {f"{near}{name}/state": True for near in ("", "far-") for name in ("lamp", "door")}
    assert judge.do("[t.owner for t in await me.find('*/@types')]") == ["configurator-on-attic", "configurator-on-hub"]
    assert judge.do("[t.owner for t in await me.find('*/occupancy')]") == ["bedroom", "far-bedroom"]

    seen = set(student.do("[t.address for t in everything if t.value != 'fake' and not t.owner.startswith('ada')]"))
    temperatures = {"bedroom/temperature", "far-bedroom/temperature", "spare/reading"}
    assert {each for each in seen if "door" not in each and "-on-a" not in each and "@" not in each} == temperatures | {
        "lamp/state",
        "lamp/by",
    }
    private = "['*/@status', '*/@log/**', '*/@audit/*', '*/@task/watch', '*/@request/*', '*/@in-force', '*/@rules']"
    assert student.do(f"[t.address for each in {private} for t in await me.find(each) if 'ada' not in t.owner]") == []

    def refused():
        acts = [each for each in audit(hub) if each["who"] == "ada" and "refused" in each["outcome"]]
        return {(each["verb"], each["address"]) for each in acts}

    tried = {("set", "far-door/state"), ("call", "door/unlock"), ("read", "bedroom/occupancy"), ("start", "let-in")}
    wait_for(lambda: refused() >= tried)


def test_a_device_with_a_granted_key_serves_tasks_until_it_is_revoked(lan, lab):
    hub = lan.host(**SEEDED)
    lab.write("home.yaml", HOME % PI)
    pi, laptop = granted(lan, hub, "pi", "sensor"), granted(lan, hub, "ada", "student")
    hub.up("home.yaml", "--host", "hub")
    up = pi.start("peis", "up", "home.yaml", "--host", "pi")
    judge, student = hub.member("judge"), laptop.member("probe")
    uses(judge, "lab", "wall")
    assert student.do("(await me.get('wall/reading')).value") == 19
    judge.do("seen = await follow('lamp/state')\nawait me.tasks.start('light')")
    judge.do("await until(lambda: state(seen) == {'lamp/state': True})")
    assert "warning" not in up.output() and "configurator-on-pi" not in up.output()
    lab.write("kept.yaml", HOME % PI + "history: {}")  # which only hosts with the ecology's key keep
    assert "changed the section history" in pi.peis("reload", "kept.yaml").stdout

    hub.peis("key", "revoke", "pi")
    uses(judge, "lab", "spare")
    judge.do("await until(lambda: state(seen) == {'lamp/state': False})")
    assert student.do("await me.find('wall/reading')") == []
    wait_for(lambda: 'the key of "pi" is revoked' in up.output())
    rows = json.loads(hub.peis("key", "ls", "--json").stdout)
    assert [(each["name"], each["role"], each["state"]) for each in rows] == [
        ("ada", "student", "valid"),
        ("pi", "sensor", "revoked"),
    ]


def test_a_revocation_reaches_a_host_that_was_away_and_outlasts_its_restart(lan, lab):
    hub, attic = lan.host(**SEEDED), lan.host(mdns=False, seeds=["10.77.0.1"])
    lab.write("home.yaml", HOME % FAR)
    laptop, other = granted(lan, hub, "ada", "student"), granted(lan, hub, "bo", "student")
    ups = [host.up("home.yaml", "--host", name) for name, host in (("hub", hub), ("attic", attic))]
    student, bystander = laptop.member("probe"), other.member("bystander")
    for each in (student, bystander):
        each.do("seen = await follow('*/temperature')\nawait until(lambda: len(state(seen)) == 2)")

    # A role that one host's file narrows is narrowed on all.
    home = (lab.folder / "home.yaml").read_text()
    student.do("""
        async def follow_one():
            async with me.subscribe("far-bedroom/temperature") as updates:
                async for _ in updates:
                    pass
        following = asyncio.create_task(follow_one())
    """)
    lab.write("narrow.yaml", home.replace("lamp/**, Temperature", "lamp/**"))
    assert hub.peis("reload", "narrow.yaml").returncode == 0
    student.do("await until(lambda: not state(seen) and following.done())")
    assert "lacks the right `read`" in student.do("str(following.exception())")
    assert hub.peis("reload", "home.yaml").returncode == 0
    for each in (student, bystander):
        each.do("await until(lambda: len(state(seen)) == 2)")

    attic.drop(f"ip saddr {hub.address}", f"ip saddr {other.address}")
    bystander.do("await until(lambda: len(state(seen)) == 1)\nseen.clear()")
    student.do("""
        async def note_loss():
            await until(lambda: "bedroom/temperature" not in state(seen))
            return time.time()
        losing = asyncio.create_task(note_loss())
    """)
    assert json.loads(hub.peis("key", "revoke", "ada", "--json").stdout)["told"] == ["hub"]
    returned = time.time()
    assert student.do("await losing") < returned + 1
    wait_for(lambda: ("revoke", "the keys of ada") in [(each["verb"], each["address"]) for each in audit(hub)])
    assert bystander.do("await me.set('lamp/state', True)\nlen(seen)") == 0

    attic.drop()
    student.do("await until(lambda: not state(seen))")
    for each in ups:
        each.send_signal(signal.SIGTERM)
        each.wait(30)
    attic.up("home.yaml", "--host", "attic")
    laptop.environment["PEIS_SEEDS"] = other.environment["PEIS_SEEDS"] = attic.address
    assert 'the key of "ada" is revoked' in laptop.peis("set", "far-lamp/state", "true").stderr
    assert other.peis("set", "far-lamp/state", "true").returncode == 0

    again = granted(lan, hub, "ada", "student", "--expires", "8s")
    again.environment["PEIS_SEEDS"] = attic.address
    brief = again.member("probe")
    brief.do("seen = await follow('far-bedroom/temperature')\nawait until(lambda: seen and not state(seen))")
    assert 'the key of "ada" is expired' in again.peis("ls").stderr


def test_a_member_of_the_first_release_works_beside_granted_keys_and_is_out_of_their_reach(lan, lab):
    archive = subprocess.run(["git", "-C", ROOT, "archive", "002057e", "peis"], capture_output=True)
    if archive.returncode:
        pytest.skip("this copy of the project lacks its history")
    (released := lab.folder / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", released], input=archive.stdout, check=True)
    hub, shed = lan.host(**SEEDED), lan.host(**SEEDED)
    lab.write("home.yaml", (HOME % "").replace("command: [Light, ", "command: [old/**, Light, "))
    laptop = granted(lan, hub, "ada", "student")
    hub.up("home.yaml", "--host", "hub")
    student, judge = laptop.member("probe"), hub.member("judge")
    old = shed.member("old", PYTHONPATH=str(released))
    assert old.do("peis.__file__").startswith(str(released))

    old.do("me.serve('ring', lambda: 'rung')\nawait me.call('door/unlock')")
    assert old.do("(await me.get('bedroom/occupancy')).value") is True
    assert judge.do("[await me.call('old/ring'), (await me.get('door/state')).value]") == ["rung", False]
    # It checks no role, so it must get no request that has one.
    assert old.do("me.node.space.mesh.contacts().keys() <= me.node.space.peers.keys()")
    assert student.do("'old' in me.node.space.directory.holders") is False
    judge.do(REFUSAL + "await me.roles.synced()")
    assert "cannot hold it to the role" in judge.do("""
        with peis.on_behalf_of(peis.Caller("ada", me.roles["student"])):
            refused = await refusal(me.call("old/ring"))
        refused
    """)
