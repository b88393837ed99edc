"""Real processes on several hosts."""

import json
import os
import shutil
import signal
import stat
import sys
import time
from pathlib import Path

import psutil
import pytest
from lab import ROOT, missing, need_program, sized, wait_for
from lan import Lan, all_exchange
from zmq.utils import z85

from peis.net.keys import Key

FIRST = "10.77.0.1"
SEEDED = {"mdns": False, "seeds": [FIRST]}
HOME = """
ecology: default
network:
components:
  wall: {use: parts:Thermometer, host: pi}
  spare: {use: parts:Thermometer, host: hub, cost: 5}
  stat: {use: parts:Thermostat, host: hub}
tasks:
  warm: {want: [{type: Heating, room: kitchen}], start: true}
"""


@pytest.fixture
def lan(lab):
    shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)
    return Lan(lab)


def wait_until_chosen(member, source):
    member.do(f"""
        seen = await follow("stat/source")
        await until(lambda: state(seen) == {{"stat/source": {source!r}}})
    """)


def test_the_key_is_all_that_another_host_needs_and_it_never_shows(lan, lab):
    hub, pi, laptop = lan.host(), lan.host(), lan.host()
    lab.write("home.yaml", HOME)
    assert "--host hub or pi" in hub.peis("up", "home.yaml").stderr
    ups = [host.start("peis", "up", "home.yaml", "--host", name) for host, name in ((hub, "hub"), (pi, "pi"))]
    probe = hub.member("probe")

    def wait_until_moved(source):
        wait_until_chosen(probe, source)
        assert probe.do('(await me.get("stat/starts")).value') == 1

    wait_until_moved("wall")
    assert json.loads(laptop.peis("get", "wall/reading", "--json").stdout)["value"] == 19
    assert "wall, stat" in laptop.peis("task", "ls").stdout
    daemon = laptop.start("peis", "run", "parts:Thermometer", "--name", "new", "--cost", "0")
    wait_until_moved("new")

    doctor = laptop.peis("doctor", "--json")
    report = json.loads(doctor.stdout)
    assert (doctor.returncode, report["problems"]) == (0, [])
    assert {"mDNS", "gossip"} == {each["found_by"] for each in report["discovered"]}
    assert all(0 < each["round_trip"] < 1 for each in report["connected"])

    shown = probe.do("""
        patterns = ["**", *(f"*/@{k}/**" for k in "member status functionality device log types task request".split())]
        repr([await me.find(pattern) for pattern in patterns])
    """)
    assert "kitchen" in shown
    shown += doctor.stdout + "".join(each.output() for each in (*ups, daemon))
    for process in (child for up in ups for child in psutil.Process(up.pid).children(recursive=True)):
        shown += repr((process.cmdline(), process.environ()))
    for secret in (lan.key.read_text().split()[1], Key("default").secret.decode(), Key("default").public.decode()):
        assert secret not in shown
    assert stat.S_IMODE(lan.key.stat().st_mode) == 0o600

    daemon.kill()
    wait_until_moved("wall")
    pi.drop("iif eth0")
    wait_until_moved("spare")
    pi.drop()
    wait_until_moved("wall")
    assert not any("Traceback" in up.output() for up in ups)


def test_a_file_with_no_network_section_stays_closed_though_there_is_a_key(lan, lab):
    host = lan.host()
    lab.write("home.yaml", "components: {wall: {use: parts:Thermometer}}")
    host.up("home.yaml")
    host.member("probe").do('await me.get("wall/reading")')
    assert host.run("ss", "-Hltun").stdout == ""


def test_with_multicast_off_one_seed_finds_everyone_and_may_then_go(lan):
    hosts = [lan.host(**SEEDED) for _ in range(3)]
    members = [host.member(f"m{number}") for number, host in enumerate(hosts[::-1] * 2)]
    all_exchange(members)
    wait_for(lambda: len(hosts[1].connections()) == 2 * 4)  # one for each pair of processes
    members[2].process.kill()  # it held the seed's port, which passes to its neighbour
    all_exchange([lan.host(**SEEDED).member("late"), members[5]])


@pytest.mark.long
def test_a_dead_address_beside_a_good_one_causes_no_flapping(lan):
    near, far = lan.host(listen=True), lan.host(listen=True)
    far.run("ip", "address", "add", "10.77.0.0/32", "dev", "lo")
    far.run("ip", "address", "add", "10.77.0.102/24", "dev", "eth0")
    far.run("ip", "address", "add", "10.77.0.103/24", "dev", "eth0")
    far.drop("ip daddr { 10.77.0.0, 10.77.0.102 }")
    source, reader = far.member("source"), near.member("reader")
    reader.do('seen = await follow("source/*")\nawait me.get("source/@member")')
    count = 100 * sized(60)
    source.do(
        f'me.put("s", 1)\nfor n in range({count}):\n    await me.emit("e", n)\n    await asyncio.sleep(0.01)', 120
    )
    reader.do(f"await until(lambda: seen[-1].value == {count - 1})")
    assert reader.do("[[t.value, t.missed] for t in seen]") == [[1, 0]] + [[n, 0] for n in range(count)]
    assert len(near.connections()) == 1


def test_a_member_that_can_only_dial_out_sends_and_receives(lan):
    hub, one, other = lan.host(**SEEDED), lan.host(**SEEDED, listen=False), lan.host(**SEEDED)
    other.drop("iif eth0 tcp flags syn / syn,ack")
    all_exchange([hub.member("hub"), one.member("one"), other.member("other")])
    assert one.run("ss", "-Hltn").stdout == ""


def test_members_behind_one_published_port_send_and_receive(lan):
    container = lan.host(mdns=False, advertise=[f"{FIRST}:9000"])
    container.drop("iif eth0 tcp flags syn / syn,ack ct status & dnat == 0")
    publish = (
        "table ip nat {\nchain in {\ntype nat hook prerouting priority -100\ntcp dport 9000 redirect to 7440\n}\n}\n"
    )
    container.run("nft", "-f", "-", input=publish)
    laptop = lan.host(mdns=False, seeds=[f"{FIRST}:9000"], listen=False)
    all_exchange([container.member("door"), container.member("inner"), laptop.member("laptop")])


def test_two_that_cannot_reach_each_other_exchange_through_a_third(lan):
    middle, left, right = (lan.host(**SEEDED) for _ in range(3))
    left.drop(f"ip saddr {right.address}")
    relay, a, b = middle.member("relay"), left.member("a"), right.member("b")
    all_exchange([a, b])
    a.do('me.serve("echo", lambda value: value)')
    assert b.do('big = bytes(range(256)) * 20_000\nawait me.call("a/echo", big) == big')
    relay.do("""
        seen = await follow("relay/@counters")
        await until(lambda: seen and seen[-1].value["relayed"] > 40)
    """)
    report = json.loads(right.peis("doctor", "--json").stdout)
    assert [each["route"].split(" on ")[0] for each in report["connected"] if each["members"] == ["a"]] == [
        "through relay"
    ]

    # The direct route takes over in mid-stream, and nothing is lost or reordered.
    b.do('seen = await follow("a/n")')
    a.do("""
        async def stream():
            for n in range(10**6):
                await me.emit("n", n)
                await asyncio.sleep(0.001)
        spawn(stream())
    """)
    left.drop()
    b.do("await until(lambda: not any(each.relay for each in me.node.space.mesh.connections.values()))")
    assert b.do("len(seen) > 100 and [(t.value, t.missed) for t in seen] == [(n, 0) for n in range(len(seen))]")


@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.parametrize("deaf", ["both", "owner", "reader"])
def test_state_converges_after_a_cut_and_no_action_runs_late_or_twice(lan, deaf):
    hosts = {"owner": lan.host(**SEEDED), "reader": lan.host(**SEEDED)}
    owner, reader = (host.member(name) for name, host in hosts.items())
    owner.do('runs = []\nme.serve("act", lambda id, deadline: runs.append([id, deadline - time.monotonic()]))')
    reader.do("""
        seen, outcomes = await follow("owner/*"), {}
        async def act(id, timeout):
            try:
                await me.call("owner/act", {"id": id, "deadline": time.monotonic() + timeout}, timeout=timeout)
                outcomes[id] = "done"
            except peis.Error as error:
                outcomes[id] = type(error).__name__
        async def keep_calling():
            for id in range(10**6):
                spawn(act(id, [0.2, 1, 3, 8][id % 4]))
                await asyncio.sleep(0.05)
        spawn(keep_calling())
    """)
    for round in range(sized(10)):
        owner.do('me.put("kept", 0)\nme.put("deleted", 0)\nme.put("changed", -1)')
        reader.do('await until(lambda: "owner/deleted" in state(seen))')
        for name, host in hosts.items():
            host.drop(*["iif eth0"] * (deaf in ("both", name)))
        owner.do(f'me.delete("deleted")\nme.put("changed", {round})')
        time.sleep(5)  # the length of the cut
        assert reader.do("state(seen)") == {}
        for host in hosts.values():
            host.drop()
        reader.do(f'await until(lambda: state(seen) == {{"owner/kept": 0, "owner/changed": {round}}})', patience=5)
    outcomes = reader.do('await me.call("owner/act", {"id": -1, "deadline": 1e18})\noutcomes')
    runs = owner.do("runs")
    assert len({id for id, _ in runs}) == len(runs)
    assert min(to_spare for _, to_spare in runs) > 0
    assert {"done", "OutcomeUnknown", "Timeout"} == set(outcomes.values())
    for id, outcome in outcomes.items():
        assert outcome == "OutcomeUnknown" or (outcome == "done") == (int(id) in dict(runs))


@pytest.mark.long
@pytest.mark.timeout(300)
@pytest.mark.parametrize("remote", [False, True])
def test_a_frozen_subscriber_costs_little_and_wakes_to_an_exact_count(lan, remote):
    here = lan.host(**SEEDED)
    source, healthy = here.member("source"), here.member("healthy")
    frozen = (lan.host(**SEEDED) if remote else here).member("frozen")
    for reader in (healthy, frozen):
        reader.do("""
            got = missed = 0
            latest = None
            await me.get("source/@member")
            updates = await me.subscribe("source/*").__aenter__()
            async def read():
                global got, missed, latest
                async for t in updates:
                    got, missed = got + t.is_event, missed + t.missed
                    latest = t.value if t.is_state else latest
            spawn(read())
        """)
    source.do("""
        sent, going = 0, True
        async def stream():
            global sent
            while going:
                await me.emit("e", bytes(500))
                sent += 1
                me.put("sent", sent)
        spawn(stream())
    """)
    frozen.do("await until(lambda: got > 1000)")
    memory = psutil.Process(source.process.pid).memory_info
    before = most = memory().rss
    frozen.process.send_signal(signal.SIGSTOP)
    progress = []
    for _ in range(sized(60) // 3):
        time.sleep(3)  # the length of the freeze
        most = max(most, memory().rss)
        progress.append(healthy.do("got"))
    sent = source.do("going = False\nawait asyncio.wait(tasks)\nsent")
    frozen.process.send_signal(signal.SIGCONT)
    assert most - before < 100e6
    assert progress == sorted(set(progress))
    assert healthy.do(f"await until(lambda: latest == {sent})\n[got, missed]") == [sent, 0]
    got, missed = frozen.do(f"await until(lambda: latest == {sent})\n[got, missed]")
    assert got + missed == sent
    assert missed > 0


def test_stepping_a_hosts_clock_by_a_day_changes_no_order_age_or_expiry(lan, lab):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or missing("libfaketime")
    offset = lab.write("offset", "+0")
    faked = {"FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    faked["FAKETIME_FORCE_MONOTONIC_FIX"] = "0"  # or a thread that waits for the GIL would spin
    stepped = lan.host(**SEEDED).member("stepped", LD_PRELOAD=str(library), **faked)
    steady = lan.host(**SEEDED).member("steady")
    began = time.monotonic()
    for member, other in ((stepped, "steady"), (steady, "stepped")):
        member.do(f'me.put("lasting", 1, ttl=600)\nme.serve("act", lambda: 1)\nseen = await follow("{other}/*")')
    for step, (text, days) in enumerate([("+1d", 1), ("-1d", -1)]):
        for member in (stepped, steady):
            member.do(f'me.put("brief", {step}, ttl=1)\nawait me.emit("e", {step})')
        lab.write("next", text).replace(offset)
        assert round((stepped.do("time.time()") - time.time()) / 86400) == days
        for member, other in ((stepped, "steady"), (steady, "stepped")):
            member.do(f'await me.call("{other}/act")\nawait until(lambda: seen[-1].deleted)')
            age = member.do(f'(await me.get("{other}/lasting")).age')
            assert 0.9 < age < time.monotonic() - began + 0.5
    for member in (stepped, steady):
        story = [["brief", 0], ["e", 0], ["brief", None], ["brief", 1], ["e", 1], ["brief", None]]
        assert member.do("[[t.key, t.value] for t in seen]") == [["lasting", 1], *story]


def test_a_large_value_on_a_slow_link_does_not_pass_for_silence(lan):
    near, far = lan.host(**SEEDED), lan.host(**SEEDED)
    far.run("tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "16mbit", "burst", "32k", "limit", "2m")
    reader, source = near.member("reader"), far.member("source")
    reader.do('await me.get("source/@member")\nseen = await follow("source/*")')
    source.do('me.serve("ping", lambda: 1)\nme.put("small", 1)\nme.put("map", bytes(8_000_000))')
    assert reader.do('await me.call("source/ping")\n[t.key for t in seen]') == ["small"]
    assert reader.do("await until(lambda: len(seen) > 1)\nlen(seen[1].value)") == 8_000_000


INTRUDER = """
import sys, msgpack, zmq
socket = zmq.Context().socket(zmq.DEALER)
if sys.argv[2:]:
    socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
    socket.curve_serverkey = sys.argv[2].encode()
socket.linger = 0
socket.connect(sys.argv[1])
socket.send(msgpack.packb([100, 1, "default", "intruder"]))
socket.send(msgpack.packb([101, 0, 0, 0.0, 0.0, 0, [[1, {"intruder": 1}], [4, 0, "**", True]]]))
got = b""
while socket.poll(1500):
    got += socket.recv()  # ZeroMQ's probe is empty
print("got something" if got else "got nothing")
"""


def test_without_the_key_nothing_is_read_or_written(lan, lab):
    need_program("tcpdump")
    home, friend, thief = lan.host(listen=True), lan.host(), lan.host(key=False, seeds=[FIRST])
    capture = home.start("tcpdump", "-i", "eth0", "--immediate-mode", "-U", "-Z", "root", "-w", "capture", "tcp or udp")
    wait_for(lambda: "listening" in capture.output())
    door = home.member("front-door")
    door.do('me.put("lock-code", "open sesame")\nseen = await follow("*/@member")')
    assert friend.member("friend").do('(await me.get("front-door/lock-code")).value') == "open sesame"

    assert "needs its key" in thief.peis("ls", "--ecology", "default").stderr
    thief.peis("key", "new")
    assert thief.member("thief").do('me.put("x", 1)\nawait me.find("front-door/**")') == []
    # With no encryption, and even knowing the public half of the right key.
    for public in ([], [Key("default").public.decode()]):
        assert thief.run(sys.executable, "-c", INTRUDER, f"tcp://{FIRST}:7440", *public).stdout == "got nothing\n"
    assert door.do("sorted(me.node.space.directory.holders)") == ["friend", "front-door"]
    assert door.do("[t.owner for t in seen]") == ["front-door", "friend"]

    capture.terminate()
    capture.wait()
    packets = (lab.folder / "capture").read_bytes()
    assert b"CURVE" in packets
    assert b"_peis" in packets
    key = Key("default")
    for secret in ("front-door", "lock-code", "sesame", "friend", "default", lan.key.read_text().split()[1]):
        assert secret.encode() not in packets
    assert not {key.public, key.secret, *map(z85.decode, (key.public, key.secret))} & {
        packets[start : start + size] for size in (32, 40) for start in range(len(packets))
    }


def test_two_ecologies_on_one_network_do_not_mix_even_with_one_key(lan):
    one, other = lan.host(listen=True), lan.host(seeds=[FIRST])
    shutil.copy(lan.key, other.home / "keys" / "other.key")
    ours, theirs = one.member("door"), other.member("door", PEIS_ECOLOGY="other")
    ours.do('me.put("of", "ours")')
    theirs.do('me.put("of", "theirs")')
    assert other.member("probe").do('await me.get("door/of")\n[t.value for t in await me.find("**")]') == ["ours"]
    assert theirs.do('[t.value for t in await me.find("**")]') == ["theirs"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("key", "wrong key"),
        ("port", "a blocked port"),
        ("multicast", "no multicast"),
        ("version", "protocol version 99"),
        ("absent", "nothing listens"),
    ],
)
def test_the_doctor_names_the_likely_cause(lan, fault, cause):
    far, near = lan.host(listen=True), lan.host(**{"seeds": [FIRST]} if fault == "absent" else {})
    if fault != "absent":
        far.member("door").do(
            "import peis.space.wire\npeis.space.wire.VERSION = " + ("99" if fault == "version" else "1")
        )
    if fault == "key":
        near.peis("key", "new", "--force")
    far.drop(*{"port": ["tcp dport 7440"], "multicast": ["udp dport 5353"]}.get(fault, []))
    near.drop(*["udp dport 5353"] * (fault == "multicast"))
    done = near.peis("doctor")
    assert done.returncode == 1
    assert cause in "".join(line for line in done.stdout.splitlines() if line.startswith("problem:")), done.stdout


def test_a_resource_never_has_two_drivers_across_a_cut(lan, lab):
    lab.write(
        "arms.py",
        """
        import asyncio, time, peis
        class Driver(peis.Component):
            grip = peis.Output("Switch")
            uses = ["arm"]
            on_demand = True
            def note(self, what):
                with open("history", "a") as file:
                    print(self.name, what, self.leases["arm"], file=file)
            async def run(self):
                self.note("on")
                try:
                    self.grip.put(True)
                    await asyncio.Future()
                finally:
                    await asyncio.sleep(0.5)
                    self.note("off")
        """,
    )
    lab.write(
        "arm.yaml",
        """
        network: {mdns: false, seeds: [10.77.0.1]}
        components:
          cheap: {use: arms:Driver, host: far}
          dear: {use: arms:Driver, host: near, cost: 5}
        resources: {arm: dear}
        tasks: {hold: {want: [Switch]}}
        """,
    )
    near, far = lan.host(listen=True), lan.host(listen=True)
    for host, name in ((near, "near"), (far, "far")):
        host.up("arm.yaml", "--host", name)
    history = lab.write("history", "")
    wait_for(lambda: "cheap" in near.peis("ls").stdout)
    near.peis("task", "start", "hold")
    wait_for(history.read_text)
    far.drop("iif eth0")
    wait_for(lambda: "dear on" in history.read_text())
    assert "the keeper of arm is out of reach" in far.peis("task", "why", "hold").stdout
    far.drop()
    wait_for(lambda: history.read_text().count("cheap on") == 2)
    assert history.read_text().splitlines() == ["cheap on 1", "cheap off 1", "dear on 2", "dear off 2", "cheap on 3"]


@pytest.mark.parametrize("remote", [False, True])
def test_a_client_with_no_peis_joins_publishes_and_subscribes(lan, remote):
    host = lan.host(mdns=False)
    door = host.member("door")
    door.do('me.put("open", False)')
    if remote:
        host, reach = lan.host(), [f"tcp://{FIRST}:7440", "door/*", str(lan.key)]
    else:
        reach = ["ipc://" + door.do("me.node._rendezvous.socket_path(me.node.space.node)"), "door/*"]
    no_peis = (
        "import runpy, sys; sys.modules['peis'] = None; sys.argv.pop(0); runpy.run_path(sys.argv[0], None, '__main__')"
    )
    client = host.start(sys.executable, "-c", no_peis, ROOT / "examples" / "client.py", "default", "tiny", *reach)
    door.do('seen = await follow("tiny/*")\nawait until(lambda: seen)\nawait me.emit("bell", {"rings": 2})')
    wait_for(lambda: client.output() == "door/open False\ndoor/bell {'rings': 2}\n")
    door.do("await until(lambda: seen[-1].value == 3)")
    assert door.do('not any(t.deleted for t in seen) and (await me.get("tiny/uptime")).age < 5')
    os.kill(client.pid, signal.SIGKILL)
    door.do("await until(lambda: seen[-1].lost)")


def test_a_host_that_listens_on_one_address_may_be_its_own_seed(lan):
    first = lan.host(**SEEDED, listen=FIRST).member("first")
    first.do("await asyncio.sleep(3)  # long enough to dial itself and hang up")
    all_exchange([first, lan.host(**SEEDED, listen=False).member("second")])


def test_a_frozen_doorkeeper_does_not_hide_its_host(lan):
    far, near = lan.host(listen=True), lan.host()
    far.member("debugged").process.send_signal(signal.SIGSTOP)
    all_exchange([far.member("healthy"), near.member("newcomer")])


def test_seeds_are_dialled_whoever_holds_the_door(lan):
    hub, pi = lan.host(mdns=False), lan.host(mdns=False)
    all_exchange([hub.member("hub"), pi.member("early"), pi.member("seeded", PEIS_SEEDS=FIRST)])


def test_commands_on_a_host_with_no_daemon_each_find_the_ecology(lan):
    lan.host(listen=True).member("door").do('me.put("open", True)')
    laptop = lan.host()
    commands = [laptop.start("peis", "get", "door/open", "--timeout", "10") for _ in range(4)]
    assert [(each.wait(), each.output()) for each in commands] == [(0, "true\n")] * 4


def test_a_daemon_with_no_file_never_takes_a_cut_off_keepers_place(lan, lab):
    lab.write("extra.py", "import parts\nclass Heater(parts.Thermostat):\n    uses = ['boiler']")
    host = lan.host(mdns=False)
    daemon = host.start("peis", "run", "extra:Heater")
    wait_for(lambda: "has joined" in daemon.output())
    assert "nobody in reach keeps boiler" in daemon.output()
    assert host.member("probe").do('await me.find("boiler@keeper/@member")') == []


def test_a_stop_survives_another_hosts_older_file_and_a_start_made_apart(lan, lab):
    hosts = {"hub": lan.host(**SEEDED), "pi": lan.host(**SEEDED)}
    for name in hosts:
        lab.write(f"{name}.yaml", HOME.replace("network:", f"network: {json.dumps(SEEDED)}"))

    def up(name):
        return hosts[name].up(f"{name}.yaml", "--host", name)

    def down(*processes):
        for process in processes:
            process.terminate()
            process.wait()

    def wishes():
        found = json.loads(hosts["hub"].peis("get", "*/@request/warm", "--json").stdout)
        return len(found) == 2 and found[0]["value"] == found[1]["value"] and found[0]["value"]["wish"]

    down(up("hub"), up("pi"))
    lab.write("hub.yaml", (lab.folder / "hub.yaml").read_text().replace("start:", "priority: 3, start:"))
    hub = up("hub")
    hosts["hub"].peis("task", "stop", "warm")
    pi = up("pi")
    assert wait_for(wishes) == "stopped"

    down(pi)
    for command in ("start", "stop", "start"):
        hosts["hub"].peis("task", command, "warm")
    down(hub)
    up("pi")
    hosts["pi"].peis("task", "stop", "warm")
    up("hub")
    assert wait_for(wishes) == "stopped"
