"""Real processes on hosts that have IPv6, IPv4 or both."""

import ipaddress
import json
import shutil
import sys

import pytest
from lab import missing, wait_for
from lan import Lan, all_exchange

from peis import Invalid
from peis.net.addresses import Own, split_address, to_dial

ONLY_4, ONLY_6, BOTH, CABLE = ("ipv4",), ("ipv6", "link-local"), ("ipv4", "ipv6", "link-local"), ("link-local",)


@pytest.fixture
def lan(lab):
    return Lan(lab)


def wait_for_addresses(*hosts):
    """While a host's own are tentative, Linux connects from ::1, and no answer ever comes."""
    wait_for(lambda: not any(each.run("ip", "address", "show", "tentative").stdout for each in hosts))


def diagnosis(host):
    return json.loads(host.peis("doctor", "--json").stdout)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("[fd00::7]:9000", ("fd00::7", 9000)),
        ("tcp://[FD00::7]", ("FD00::7", 7440)),
        (" fd00::7 ", ("fd00::7", 7440)),
        ("fe80::7%eth0.5", ("fe80::7%eth0.5", 7440)),
        ("[fe80::7%2]:1", ("fe80::7%2", 1)),
        ("hub.local:1", ("hub.local", 1)),
    ],
)
def test_an_address_is_read_as_people_write_it(written, meant):
    assert split_address(written, 7440) == meant


@pytest.mark.parametrize("written", ["[fd00::7", "[hub]:1", "fd00:::7", "[fd00::7]:0", "[fe80::7%]", "[fd00::7]7440"])
def test_a_wrong_address_is_refused_with_an_example(written):
    with pytest.raises(Invalid, match=r"\[fd00::7\]:7440"):
        split_address(written, 7440)


def test_link_local_addresses_are_dialled_on_our_own_interfaces_unless_we_share_a_subnet():
    def own(text, zone=""):
        return Own(ipaddress.ip_interface(text).ip, ipaddress.ip_interface(text).network, zone)

    ours = own("10.0.0.1/24"), own("172.17.0.1/16"), own("fe80::1/64", "eth0"), own("fe80::1/64", "wlan0")
    assert to_dial(("10.0.0.2:1", "[fe80::2]:1", "hub:1", "]"), ours) == ("10.0.0.2:1",)
    assert to_dial(("172.17.0.1:1", "[fe80::2%theirs]:1"), ours)[1:] == ("[fe80::2%eth0]:1", "[fe80::2%wlan0]:1")


@pytest.mark.parametrize("has", [ONLY_6, CABLE], ids=["ipv6", "link-local"])
def test_hosts_with_no_ipv4_find_each_other_by_multicast(lan, has):
    one, other, laptop = lan.host(has=has, listen=True), lan.host(has=has, listen=True), lan.host(has=has)
    all_exchange([one.member("a"), one.member("b"), other.member("c"), other.member("d")])
    wait_for(lambda: len(one.connections()) == 2 * 2)  # so none is relayed, and none is doubled
    report = diagnosis(laptop)
    assert report["problems"] == []
    assert [each["route"] for each in report["connected"]] == ["direct"] * 4


def test_seeds_are_names_or_addresses_and_a_host_with_both_families_relays_between_them(lan):
    hub = lan.host(has=BOTH, mdns=False)
    old = lan.host(has=ONLY_4, mdns=False, seeds=["hub"])
    old.knows("hub", "fd77::1", "10.77.0.1")
    named = lan.host(has=ONLY_6, mdns=False, seeds=["hub"], listen="[FD77:0::3]")
    named.knows("hub", "fd77::1")
    zoned = lan.host(has=CABLE, mdns=False, seeds=["[fe80::ff:fe00:1%eth0]:7440"], listen="fe80::ff:fe00:4%eth0")
    all_exchange([hub.member("hub"), old.member("old"), named.member("named"), zoned.member("zoned")])
    report = diagnosis(old)
    assert report["problems"] == []
    routes = {each["members"][0]: each["route"].split(" on ")[0] for each in report["connected"]}
    assert routes == {"hub": "direct", "old": "local", "named": "through hub", "zoned": "through hub"}
    assert any("[fd77::3]:7440" in note and "no IPv6 address" in note for note in report["notes"])


def test_a_published_ipv6_port_is_advertised(lan):
    hub = lan.host(has=ONLY_6, mdns=False)
    inner = lan.host(has=ONLY_6, mdns=False, seeds=["fd77::1"], advertise=["[fd77::2]:9000"])
    chain = "chain in {\ntype nat hook prerouting priority -100\ntcp dport 9000 redirect to 7440\n}"
    inner.run("nft", "-f", "-", input=f"table ip6 nat {{\n{chain}\n}}\n")
    members = [hub.member("hub"), inner.member("inner")]
    all_exchange(members)
    assert "[fd77::2]:9000" in {each["address"] for each in diagnosis(hub)["discovered"]}


def test_the_console_answers_at_its_own_addresses_however_they_are_spelt(lan):
    hub, laptop = lan.host(key=False, has=BOTH), lan.host(key=False, has=BOTH)
    console = hub.start("peis", "console", "--listen", "::", "--allow-host", "[FD99:0::1]")
    token = wait_for(lambda: console.output().partition("token=")[2].split()[:1])[0]

    def status(host, named=None):
        """Send a Host header as it is given, which a client would tidy."""
        headers = {"Host": named or f"[{host}]:7441", "Authorization": f"Bearer {token}"}
        client = f"import http.client as h; c = h.HTTPConnection({host!r}, 7441)"
        ask = f"c.request('GET', '/api/links', headers={headers}); print(c.getresponse().status)"
        return laptop.run(sys.executable, "-c", f"{client}; {ask}", check=False).stdout.strip()

    wait_for_addresses(hub, laptop)
    wait_for(lambda: status("fd77::1") == status("fe80::ff:fe00:1%eth0") == "200")
    assert status("10.77.0.1", "10.77.0.1") == status("FD77:0:0::1") == status("fd77::1", "[fd99::1]") == "200"
    assert status("fd77::1", "[fd77::9]:7441") == "403"
    hub.run("ip", "address", "add", "fe80::99/64", "dev", "eth0", "nodad")
    hub.run("ip", "address", "add", "10.77.0.99/24", "dev", "eth0")
    wait_for(lambda: status("fe80::99%eth0") == status("10.77.0.99", "10.77.0.99") == "200")


def test_a_broker_is_reached_over_ipv6(lan, lab):
    broker, hub = lan.host(key=False, has=ONLY_6), lan.host(key=False, has=ONLY_6)
    settings = lab.write("mosquitto.conf", "user root\nlistener 1883\nallow_anonymous true\n")
    broker.start(shutil.which("mosquitto", path="/usr/sbin:/usr/bin") or missing("mosquitto"), "-c", settings)
    wait_for(lambda: "[::]:1883" in broker.run("ss", "-Hltn").stdout)
    wait_for_addresses(broker, hub)
    for folder, address in (("bare", "fd77::1"), ("zoned", "mqtt://[fe80::ff:fe00:1%eth0]:1883")):
        assert "found 0 devices" in hub.peis("init", folder, "--mqtt", address).stdout
