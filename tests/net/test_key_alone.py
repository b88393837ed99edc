"""A key with no `network:` section lets a process find others, and lets nobody find it."""

import sys

import pytest
from lab import need_program, wait_for
from lan import Lan

ASK = """
import time, zeroconf
with zeroconf.Zeroconf() as multicast:
    zeroconf.ServiceBrowser(multicast, "_peis._tcp.local.", handlers=[lambda name, **_: print(name, flush=True)])
    time.sleep(90)
"""


@pytest.mark.parametrize("environment", [{}, {"PEIS_SEEDS": "10.77.0.1"}], ids=["multicast", "seed"])
def test_it_takes_part_but_neither_listens_nor_announces(lab, environment):
    need_program("tcpdump")
    lan = Lan(lab)
    hub, laptop, stranger = lan.host(mdns=not environment), lan.host(), lan.host(key=False)
    # In DNS, the first bit of the third byte marks an answer.
    answers = f"udp src port 5353 and src {laptop.address} and udp[10] & 0x80 != 0"
    capture = stranger.start("tcpdump", "-i", "eth0", "-lnq", "--immediate-mode", "-Z", "root", answers)
    wait_for(lambda: "listening" in capture.output())
    members = [laptop.member(name, **environment) for name in ("first", "second")]
    for member in members:
        member.do('me.serve("ring", lambda: me.name)')
    for _ in range(2):  # the hub starts later, and then again
        door = hub.member("door")
        assert door.do('[await me.call(f"{name}/ring", timeout=25) for name in ("first", "second")]', 60) == [
            "first",
            "second",
        ]
        door.process.terminate()
        door.process.wait()

    lan.host(listen=True).member("control")
    asker = stranger.start(sys.executable, "-c", ASK)
    wait_for(lambda: "_peis" in asker.output())
    assert laptop.run("ss", "-Hltn").stdout == ""
    assert {line.split()[3].rpartition(":")[2] for line in laptop.run("ss", "-Hlun").stdout.splitlines()} <= {"5353"}
    capture.terminate()
    capture.wait()
    assert "0 packets captured" in capture.output().splitlines()


def test_the_doctor_says_why_two_such_hosts_do_not_meet(lab):
    lan = Lan(lab)
    lan.host().member("door")
    doctor = lan.host().peis("doctor")
    assert doctor.returncode == 1
    assert "only dials out" in doctor.stdout
