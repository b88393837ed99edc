"""The manual's hub and cluster as it writes them, with each server and each site on a host of its own."""

import json
import re
import shutil
import signal

from lab import ROOT, wait_for
from lan import Lan
from manual import blocks
from nats_servers import PAGE, prepare, start_server
from ruamel.yaml import YAML

STUDENT = {"read": ["Light", "Temperature"], "command": ["Light"]}
LAB = {
    "components": {
        "lamp": {"use": "guarded:Lamp"},
        "door": {"use": "guarded:Door"},
        "bedroom": {"use": "guarded:Bedroom", "cost": 100},
        "thermometer": {"use": "site_parts:Thermometer"},
        "gate": {"use": "site_parts:Door"},
        "heater": {"use": "site_parts:Heater"},
    },
    "roles": {"neighbour": {"read": ["**"], "command": ["**"]}},
}
HOME = {
    "network": {"mdns": False},
    "components": {
        "display": {"use": "site_parts:Display"},
        "heat": {"use": "site_parts:Heat"},
        "spare": {"use": "site_parts:Thermometer", "with": {"reads": 33}, "cost": 50},
    },
    "tasks": {
        "show": {"want": [{"type": "Quantity", "of": "display"}], "start": True},
        "warm": {"want": ["Comfort"], "start": True},
    },
    "roles": {"student": STUDENT},
}
PRELUDE = """
async def shows(address, wanted):
    async with me.view(address) as view:
        await view.until(lambda: view.get(address) == wanted)

async def outcome(request):
    try:
        return await request
    except peis.Error as error:
        return f"{type(error).__name__}: {error}"
"""


class Sites:
    """A lab that exports all it has, and a home whose tasks use that. `there` and `here` are members of each."""

    def __init__(self, lab, config, names):
        for name in ("guarded.py", "site_parts.py"):
            shutil.copy(ROOT / "tests" / "support" / name, lab.folder)
        self.lan, self._lab = Lan(lab), lab
        self.home, self.lab = self.lan.host(mdns=False), self.lan.host(key=False)
        self.machines = {name: self.lan.host(key=False) for name in names}
        for host in self.lan.hosts:
            for name, machine in self.machines.items():
                host.knows(name, machine.address)
        self.passwords, arguments = prepare(lab, config)
        self.servers = {name: start_server(host, *arguments) for name, host in self.machines.items()}
        (written,) = [each.body for each in blocks(PAGE) if each.language == "yaml" and names[0] in each.body]
        self._login = YAML(typ="safe").load(written)["components"]["site"]["with"]
        self.processes = {}
        for name, host, file in (("lab", self.lab, LAB), ("home", self.home, HOME)):
            host.environment |= {"NATS_PASSWORD": self.passwords[name], "SSL_CERT_FILE": str(lab.folder / "hub.crt")}
            self.processes[name] = host.start("peis", "up", self.write(name, file))
        self.there, self.here = self.lab.member("judge"), self.home.member("probe")
        for each in (self.there, self.here):
            each.do(PRELUDE)
        self.here.do("await shows('display/shown', 20)")
        self.there.do("await shows('heater/on', True)")

    def write(self, name, file):
        changes = {"name": "lab", "username": "lab", "import": [], "export": ["*"], "role": "neighbour"}
        site = {"use": "site", "with": self._login | (changes if name == "lab" else {})}
        components = {key: each | {"device": "all"} for key, each in (file["components"] | {"site": site}).items()}
        return self._lab.write(f"{name}.json", json.dumps(file | {"ecology": "default", "components": components}))

    def server_of(self, site):
        return self.servers[re.findall(r"connected to nats://(\S+):4222", self.processes[site].output())[-1]]


def a_cut_link_is_repaired_and_nothing_runs_late(sites):
    here, there, hub = sites.here, sites.there, sites.machines["hub.example.org"]
    sites.home.drop(f"ip saddr {hub.address}")
    hub.drop(f"ip saddr {sites.home.address}")
    assert here.do("await outcome(me.call('lab.gate/knock', 1, timeout=600))").startswith("OutcomeUnknown")
    here.do("await shows('display/shown', 33)")
    there.do("await shows('heater/on', False)")
    assert here.do("await outcome(me.call('lab.gate/knock', 2, timeout=600))").startswith("Refused")
    for host in (sites.home, hub):
        host.drop()
    there.do("await shows('heater/on', True)")
    here.do("await shows('display/shown', 20)")
    here.do("await me.call('lab.gate/knock', 3)")
    assert there.do("(await me.get('gate/knocks')).value") == [3]


def a_local_provider_is_preferred(sites):
    sites.here.do("await me.set('spare/@cost', 1)\nawait shows('display/shown', 33)")  # as the lab's costs


def only_the_lamp_obeys(sites, member, role):
    sites.there.do("await me.set('lamp/state', False)")
    member.do("everything = await follow('**')\nawait me.set('lab.lamp/state', True)")
    assert sites.there.do("[(await me.get('lamp/' + key)).value for key in ('state', 'by')]") == [True, "site home"]
    for request in (
        "set('lab.door/state', False)",
        "call('lab.door/unlock')",
        "set('lab.door/state', False, force=True)",
    ):
        assert f'the role "{role}"' in member.do(f"await outcome(me.{request})")
    member.do("""
        me.put('@wish/lab.door/state', {'serial': '1', 'value': False, 'safe': False})
        await me.get('lab.bedroom/temperature')
    """)
    assert member.do("await outcome(me.get('lab.bedroom/occupancy', timeout=0.6))").startswith(("Refused", "Timeout"))
    seen = member.do("sorted({t.key for t in everything if t.owner == 'lab.bedroom'})")
    assert seen == ["temperature"]
    assert sites.there.do("(await me.get('door/state')).value") is True


def a_student_gets_none_of_its_sites_rights(sites, key):
    laptop = sites.lan.host(key=False, mdns=False, seeds=[sites.home.address])
    assert (
        sites.home.peis("key", "grant", "ada", "--role", "student", "--to", key, "--file", "home.json").returncode == 0
    )
    student = laptop.member("laptop", PEIS_KEY=str(key))
    student.do(PRELUDE)
    sites.here.do("bedroom = await follow('lab.bedroom/**')\nawait me.get('lab.bedroom/occupancy')")
    only_the_lamp_obeys(sites, student, "student")


def a_site_gets_none_of_the_bridges_rights(sites):
    narrowed = {"neighbour": STUDENT | {"read": [*STUDENT["read"], "Locked"]}}
    sites.lab.run("peis", "reload", sites.write("lab", LAB | {"roles": narrowed}))
    sites.here.do("await shows('site/links/lab', {'up': True, 'problem': '', 'components': 4, 'missing': []})")
    only_the_lamp_obeys(sites, sites.here, "neighbour")

    def refused():
        audit = json.loads(sites.lab.peis("audit", "--json").stdout)
        return {(each["who"], each["address"]) for each in audit if each["outcome"].startswith("refused")}

    wait_for(lambda: refused() == {("site home", "door/state"), ("site home", "door/unlock")})


def a_login_that_is_removed_is_cut_off_and_no_password_is_ever_shown(sites, lab):
    file = lab.folder / "sites.conf"
    file.write_text(re.sub(r"user: home,", "user: other,", file.read_text()))
    sites.servers["hub.example.org"].send_signal(signal.SIGHUP)
    wait_for(lambda: "Authorization Violation" in sites.processes["home"].output())
    shown = sites.here.do("""
        patterns = "**", "*/@status", "*/@functionality", "*/@device/*", "*/@log/**", "*/@task/*"
        repr([await me.call("site/@describe"), *[await me.find(each) for each in patterns]])
    """)
    assert "'username': 'home'" in shown and "Authorization Violation" in shown
    kept = [each for host in (sites.home, sites.lab) for each in host.home.rglob("*") if each.is_file()]
    texts = [shown, *(each.output() for each in sites.processes.values()), *(e.read_text("latin-1") for e in kept)]
    assert not [each for each in texts for password in sites.passwords.values() if password in each]


def test_a_hub(lab):
    sites = Sites(lab, "hub.conf", ["hub.example.org"])
    assert sites.here.do("""
        image = bytes(range(256)) * 12_000  # NATS takes 1 MiB at most
        await me.call("lab.gate/echo", image, timeout=30) == image
    """)
    a_cut_link_is_repaired_and_nothing_runs_late(sites)
    a_local_provider_is_preferred(sites)
    a_student_gets_none_of_its_sites_rights(sites, lab.folder / "ada.key")
    a_site_gets_none_of_the_bridges_rights(sites)
    a_login_that_is_removed_is_cut_off_and_no_password_is_ever_shown(sites, lab)


def test_a_task_and_its_calls_carry_on_when_a_server_of_a_cluster_is_killed_and_another_frozen(lab):
    sites = Sites(lab, "cluster.conf", [f"{letter}.example.org" for letter in "abc"])
    here, there = sites.here, sites.there
    life = here.do("(await me.get('lab.thermometer/temperature')).incarnation")
    there.do("heater = await follow('heater/on')")
    here.do("""
        replies, is_over = [], asyncio.Event()
        async def knock():
            while not is_over.is_set():
                replies.append(await me.call("lab.gate/knock", {"number": len(replies), "takes": 0.01}))
        knocking = asyncio.create_task(knock())
    """)
    for site, blow in (("lab", signal.SIGKILL), ("home", signal.SIGSTOP), (None, None)):
        here.do("enough = len(replies) + 20\nawait until(lambda: knocking.done() or len(replies) > enough)")
        if site:
            sites.server_of(site).send_signal(blow)
    replies = here.do("is_over.set()\nawait knocking\nreplies")
    assert replies == there.do("(await me.get('gate/knocks')).value") == list(range(len(replies)))
    assert here.do("(await me.get('lab.thermometer/temperature')).incarnation") == life
    assert there.do("[t.value for t in heater]") == [True]
    assert here.do("(await me.tasks.report('warm')).components") == ["heat", "lab.heater"]
    here.do("await shows('display/shown', 20)")
