"""What a reload would touch, decided from two files alone."""

import json
import shutil
import sys

import pytest
from lab import ROOT
from ruamel.yaml import YAML

from peis.ecology.compare import compare, only_device, refusal
from peis.ecology.file.afresh import as_if_afresh
from peis.ecology.file.load import load
from peis.ontology.functionality import Functionality, Port
from peis.runtime.system import Advert

HOME = """\
ecology: home
types: {Probe: Temperature}
components:
  wall: {use: things:Sensor, with: {type: Probe, value: 1}}
  spare: {use: things:Sensor, device: hub, with: {value: .inf}}
  heat: {use: things:Heat, device: hub, uses: [<room>-boiler]}
  screen: {use: things:Display, uses: [gas]}
  job: {run: [sleep, "9"]}
links: {screen/shown: wall/state}
resources: {gas: wall}
rules: {cold: {forbid: [Heating], when: {wall/state: {above: 30}}}}
tasks:
  warm: {want: [{type: Heating, room: hall}], start: true}
"""


@pytest.fixture
def read(lab):
    shutil.copy(ROOT / "tests" / "support" / "reloaded_parts.py", lab.folder / "things.py")

    def read(text, name="home.yaml", **variables):
        (lab.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return as_if_afresh(load(lab.folder / name, variables=variables))

    return read


def told(old, new, *more):
    return [
        f"{each.verb} {each.name}: {each.reason}".removesuffix(": ") for each in compare(old, new, *more).differences
    ]


BESIDE_HEAT = 'restarted spare: it shares the process "hub" with heat'


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("value: 1}", "value: 2}", ["restarted wall: its setting value changed"]),
        ("value: 1}", "value: true}", ["restarted wall: its setting value changed"]),
        ("Heat,", "Heat, cost: 3,", [BESIDE_HEAT, "restarted heat: its `cost` changed"]),
        (
            "Heat, device: hub,",
            "Heat,",
            [
                BESIDE_HEAT,
                "restarted heat: it moves from the device hub to heat",
                "changed <>-boiler: it moves from the device hub to heat",
            ],
        ),
        ('"9"', '"8"', ["restarted job: its `run` changed"]),
        ("  job:", "  work:", ["added work", "removed job"]),
        ("shown: wall/", "shown: spare/", ["changed screen/shown: it reads spare/state in place of wall/state"]),
        ("links: {screen/shown: wall/state}", "", ["removed wall/state -> screen/shown"]),
        ("links:", "devices: {screen: {on_demand: true}}\nlinks:", ["restarted screen: its `on_demand` changed"]),
        ("Probe: Temperature", "Probe: Temperature, Other: Open", ["added Other"]),
        ("Probe: Temperature", "Probe: {parent: Temperature, about: new}", ["changed Probe"]),
        (
            "Probe: Temperature",
            "Probe: Mid, Mid: Temperature",
            ["restarted wall: the type Probe changed", "changed Probe", "added Mid"],
        ),
        ("gas: wall", "gas: screen", ["changed gas: it moves from the device wall to screen"]),
        ("gas: wall", "gas: {keeper: wall, preempt: false}", ["changed gas: its `preempt` changed"]),
        (
            "gas: wall",
            "gas: wall, hall-boiler: wall",
            [BESIDE_HEAT, "restarted heat: <room>-boiler now has another keeper"],
        ),
        ("above: 30", "above: 31", ["changed cold"]),
        ("start: true", "at: '7:00'", ["changed warm"]),
        ("tasks:", "configurator: {margin: 0}\ntasks:", ["changed configurator"]),
    ],
)
def test_an_edit_touches_only_what_it_changes(read, old, new, expected):
    assert HOME.count(old) == 1
    assert told(read(HOME), read(HOME.replace(old, new))) == expected


def backwards(data):
    return {key: backwards(data[key]) for key in reversed(data)} if isinstance(data, dict) else data


def test_a_file_that_is_only_saved_in_another_way_changes_nothing(read):
    plain = HOME.replace(".inf", "3")
    data = YAML(typ="safe").load(plain)
    old = read(plain)
    for text in (
        b"\xef\xbb\xbf" + plain.replace("\n", "\r\n").encode(),
        plain.encode("utf-16"),
        "---\n# a comment\n\n" + plain.replace("start: true", "start:   True").replace("room: hall", "room: 'hall'"),
        "x-note: mine\n" + plain,
        json.dumps(backwards(data), indent=2),
    ):
        assert (told(old, new := read(text)), new.digest) == ([], old.digest)
    assert read(json.dumps(data), "home.json").digest == old.digest
    assert read(plain.replace("value: 3", "value: 4")).digest != old.digest


def test_a_variable_counts_by_its_value_which_is_never_told_and_which_hosts_need_not_share(read):
    text = HOME.replace("value: 1}", 'token: "${TOKEN}"}')
    old, new = read(text, TOKEN="first"), read(text, TOKEN="second")
    assert told(old, new) == ["restarted wall: its setting token changed"]
    assert old.digest == new.digest


def test_code_counts_with_all_that_it_imports_from_the_folder_and_with_nothing_else(read, lab):
    (lab.folder / "kit").mkdir()
    lab.write("own.py", "from things import Sensor\ndef later():\n    from kit import maths")
    lab.write("kit/maths.py", "from . import tables")
    lab.write("kit/tables.py", "PI = 3")
    lab.write("job.py", "import kit.maths")
    lab.write("unused.py", "")
    text = HOME.replace("wall: {use: things", "wall: {use: own").replace('sleep, "9"', f"{sys.executable}, job.py")
    old = read(text)
    lab.write("unused.py", "print()")
    assert told(old, read(text)) == []
    lab.write("kit/tables.py", "PI = 4")
    assert told(old, read(text)) == ["restarted wall: tables.py changed", "restarted job: tables.py changed"]


def test_a_bridge_restarts_for_a_type_that_one_of_its_guests_has(read):
    old, new = read(HOME), read(HOME.replace("Probe: Temperature", "Probe: Temperature, Lamp: Light"))
    guest = Advert("lamp", Functionality(outputs=(Port("state", "Lamp"),)), parent="screen")
    assert told(old, new, [guest]) == ["restarted screen: the type Lamp changed", "added Lamp"]


@pytest.mark.parametrize(
    ("old", "new", "what"), [("ecology: home", "ecology: flat", '"flat"'), ("types:", "network:\ntypes:", "`network`")]
)
def test_what_all_processes_share_is_refused(read, old, new, what):
    assert refusal(read(HOME), read(HOME)) is None
    assert what in str(refusal(read(HOME), read(HOME.replace(old, new))))


def test_one_device_can_take_its_own_changes_unless_they_involve_others(read):
    old, new = read(HOME), read(HOME.replace("value: 1}", "value: 2}").replace('"9"', '"8"'))
    assert told(old, only_device("wall", old, new)) == ["restarted wall: its setting value changed"]
    assert only_device("hub", old, read(HOME.replace("Heat, device: hub,", "Heat,"))) is None
