import json
import shutil

import jsonschema
import pytest
from lab import ROOT
from ruamel.yaml import YAML

import peis
from peis.ecology.file.load import load

HOME = """\
ecology: home
components:
  wall: {use: parts:Thermometer, with: {room: Küche}}
  stat:
    use: parts:Thermostat
tasks:
  warm: {want: [{type: Heating, room: Küche}], start: true}
"""


@pytest.fixture(autouse=True)
def parts(lab):
    shutil.copy(ROOT / "tests" / "support" / "parts.py", lab.folder)


def problems(path):
    with pytest.raises(peis.Error) as caught:
        load(path)
    return [line.removeprefix(f"{path}:") for line in str(caught.value).splitlines()]


def test_every_mistake_is_told_at_once_with_its_line(lab):
    lab.write(
        "home.yaml",
        """
        ecology: home
        types: {Radiator: Haeting}
        components:
          wall:
            use: parts:Thermometer
            with: {rom: kitchen, value: warm}
          stat: {use: parts:Thermostatt}
          spare: {use: parts:Thermometer, cots: 5}
          legacy:
            run: [./missing]
            needs: [Temprature]
            when: {ups/battery: {abve: 20}}
          wall: {}
          me: {use: hots}
        task: {}
        tasks:
          warm: {want: [{room: hall}], start: maybe}
        """,
    )
    assert lab.peis("up", "home.yaml", code=1).splitlines() == [
        'home.yaml:2: type "Radiator": unknown type "Haeting". Did you mean "Heating"?',
        'home.yaml:6: component "wall": unknown setting "rom". Did you mean "room"?',
        'home.yaml:6: component "wall": the setting "value" cannot be \'warm\': expected float, got str',
        'home.yaml:7: component "stat": parts has no class "Thermostatt". Did you mean "Thermostat"?',
        'home.yaml:8: component "spare": unknown key "cots". Did you mean "cost"?',
        'home.yaml:10: component "legacy": the program "./missing" was not found.',
        'home.yaml:11: component "legacy": unknown type "Temprature". Did you mean "Temperature"?',
        'home.yaml:12: component "legacy": unknown comparison "abve". Did you mean "above"?',
        'home.yaml:13: "wall" is given twice; the first is on line 4',
        'home.yaml:14: component "me": there is no plug-in "hots". Did you mean "host"? For a class of your own, '
        "write module:Class.",
        'home.yaml:15: unknown key "task". Did you mean "tasks"?',
        'home.yaml:17: task "warm": "start" cannot be \'maybe\': expected bool, got str',
        "home.yaml:17: task \"warm\": the port {'room': 'hall'} has no `type`",
    ]
    assert not (lab.folder.parent / "home").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("components:\n\twall: {}", "2: this is not YAML.*not tabs"),
        ("", "the file is empty"),
        ("[1]", "expected keys such as ecology"),
        ("types: {A: B, B: A}", "descends from itself"),
        ("types: {Heat: {parent: Temperature, unit: K}}", "its unit must be °C"),
        ("ecology: ${NO_SUCH_NAME}", "NO_SUCH_NAME is not set"),
        ("ecology: !secret name", "not supported"),
        ("components: {a: {run: ls -l}}", r"is a list.*\[ls, -l\]"),
        ("components: {a: {use: 'nowhere:Thing'}}", 'no module "nowhere"'),
        ("components: {a/b: {}}", "may not hold /"),
        ("components: {configurator: {}}", "reserved"),
        ("components: {a: {cost: -1}}", ">= 0"),
        ("components: {a: {cost: 2}}", "no `provides`"),
        ("components: {a: {needs: [VelocityCommand], provides: [Mass]}}", "needs a max_age"),
        ("components: {a: {needs: [{type: Mass, max-age: 1}], provides: [Mass]}}", 'mean "max_age"'),
        ("components: {a: {provides: [{type: Mass, of: x}, {type: Mass, of: y}]}}", "two different ports"),
        ("components: {a: {provides: [Mass], when: {<room>/open: true}}}", "<room> is neither"),
        ("components: {s: {use: 'parts:Thermostat'}, a: {provides: [Mass], when: {s/heating: true}}}", "only once"),
        ("components: {s: {use: 'parts:Thermostat'}}\nlinks: {s/temprature: s/heating}", 'mean "temperature"'),
        ("components: {s: {use: 'parts:Thermostat'}}\nlinks: {s/temperature: s/heating}", "needs a Temperature"),
        ("a: " + "[" * 200 + "]" * 200, "nested more than"),
        ("network: {seed: [pi]}", 'mean "seeds"'),
        ("network: {seeds: ['pi:0']}", "not HOST or HOST:PORT"),
        ("network: {listen: eth0}", "an IP address"),
        ("components: {a: {use: host, host: pi}}", "needs a `network:` section"),
        ("network:\ncomponents: {a: {use: host, host: pi}, b: {use: host}}", "needs one too"),
        ("network:\ncomponents: {a: {use: host, host: pi}, b: {use: host, device: a, host: hub}}", "already on"),
        ("components: {boiler: {use: host}}\nresources: {gas: bolier}", 'mean "boiler"'),
        ("components: {a: {provides: [{type: Mass, evnt: true}]}}", 'mean "event"'),
        ("components: {a: {provides: [], needs: [{type: MotionCommand, max_age: 1, optional: true}]}}", "optional"),
        ("a: &a [*a]", "nested more than"),
    ],
)
def test_a_mistake_names_its_cause(lab, text, complaint):
    with pytest.raises(peis.Error, match=complaint):
        load(lab.write("home.yaml", text))


def test_aliases_cannot_blow_a_small_file_up(lab):
    levels = "".join(f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    with pytest.raises(peis.TooLarge, match="aliases"):
        load(lab.write("home.yaml", "x-0: &a0 [1]\n" + levels))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"# a title\n---\n\n{text}\n\n".encode(),
    ],
)
def test_a_file_as_editors_save_it_reads_the_same(lab, save):
    path = lab.write("home.yaml", HOME)
    clean = load(path)
    path.write_bytes(save(HOME))
    assert load(path) == clean


def test_json_reads_the_same_and_its_mistakes_have_lines(lab):
    clean = load(lab.write("home.yaml", HOME))
    path = lab.folder / "home.json"
    text = json.dumps(YAML(typ="safe", pure=True).load(HOME), indent="\t")
    path.write_text(text, "utf-8-sig")
    assert (load(path).components, load(path).tasks) == (clean.components, clean.tasks)
    path.write_text(text.replace('"room"', '"rom"', 1))
    assert problems(path) == ['7: component "wall": unknown setting "rom". Did you mean "room"?']


def test_the_environment_fills_values_and_stays_text(lab, monkeypatch):
    monkeypatch.setenv("ROOM", "a: {b}, #c")
    text = "components: {wall: {use: parts:Thermometer, with: {room: '${ROOM}$${X}'}, cost: '${COST:-4}'}}"
    wall = load(lab.write("home.yaml", text)).components["wall"]
    assert (wall.settings["room"], wall.functionality.cost) == ("a: {b}, #c${X}", 4)


def test_on_and_no_stay_text_and_a_port_listed_twice_is_one(lab):
    text = "components: {no: {provides: [Mass, Mass], when: {a/b: on}}}"
    functionality = load(lab.write("home.yaml", text)).components["no"].functionality
    assert (len(functionality.outputs), functionality.when) == (1, {"a/b": "on"})


def test_the_file_overrides_a_class_and_keeps_its_max_age(lab):
    text = """
        types: {RadiatorHeating: Heating}
        components:
          stat: {use: parts:Thermostat, provides: [{type: RadiatorHeating, room: hall}], needs: [Temperature]}
    """
    stat = load(lab.write("home.yaml", text)).components["stat"].functionality
    assert [(port.key, str(port)) for port in stat.outputs] == [("heating", "RadiatorHeating(room=hall)")]
    assert [(port.key, port.max_age) for port in stat.inputs] == [("temperature", 5)]


def test_the_schema_takes_the_shipped_files_and_refuses_a_typo(lab):
    schema = json.loads(lab.peis("schema"))
    jsonschema.Draft202012Validator.check_schema(schema)
    for path in (ROOT / "configs").rglob("*.yaml"):
        jsonschema.validate(YAML(typ="safe", pure=True).load(path), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"components": {"wall": {"cots": 1}}}, schema)


def test_plan_prints_the_configuration_or_the_reason(lab):
    lab.write("home.yaml", HOME + "  cold: {want: [{type: Heating, room: Kuche}]}\n")
    plan = lab.json("plan", "home.yaml", "warm")
    assert plan.pop("seconds") > 0
    links = {"stat/temperature": "wall/reading"}
    assert plan == {"cost": 3, "optimal": True, "components": ["wall", "stat"], "links": links}
    reason = lab.peis("plan", "home.yaml", "cold", code=1)
    assert "stat needs Temperature(room=Kuche), which nothing provides" in reason
    assert 'Did you mean "Küche"?' in reason
    assert "warning: cold cannot run" in lab.peis("check", "home.yaml")


def test_init_writes_a_valid_ecology_and_overwrites_nothing(lab):
    lab.peis("init")
    assert "is valid" in lab.peis("check", "ecology.yaml")
    lab.write("myhome.py", "# mine")
    assert "exists already" in lab.peis("init", code=1)
    assert (lab.folder / "myhome.py").read_text() == "# mine"


def test_a_programs_arguments_stay_as_typed(lab):
    text = "components: {a: {run: [echo, 1.10, 0042, 0x48, 1e3, True, null]}}"
    assert load(lab.write("home.yaml", text)).components["a"].run[1:] == ["1.10", "0042", "0x48", "1e3", "True", "null"]


def test_a_module_that_exits_or_prints_on_import_spoils_nothing(lab):
    lab.write("home.yaml", "components: {a: {use: './loud.py:Thermometer'}}")
    lab.write("loud.py", "print('hello')\nfrom parts import Thermometer")
    assert lab.json("check", "home.yaml")["ok"]
    lab.write("loud.py", "import sys\nsys.exit(0)")
    assert "raised SystemExit: 0 (loud.py:2)" in lab.peis("check", "home.yaml", code=1)


def test_a_host_need_not_load_others_components_unless_a_keeper_depends_on_it(lab):
    text = """
        network:
        components:
          arm: {use: only_on_the_robot:Arm, host: robot}
          wall: {use: parts:Thermometer, host: hub}
    """
    assert list(load(lab.write("home.yaml", text), "hub").components) == ["wall"]
    text = text.replace("host: hub", "host: hub, uses: [bus]")
    with pytest.raises(peis.Invalid, match='name the keeper of "bus"'):
        load(lab.write("home.yaml", text), "hub")
    assert load(lab.write("home.yaml", text + "    resources: {bus: arm}"), "hub").keepers == {"bus@keeper": "arm"}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("components: {a: {use: parts:Thermometer, room: hall}}", "A setting goes under `with`"),
        ("components: {a: {use: clock, uses: duct}}", "`uses` is a list"),
        ("tasks: {t: {want: {type: Light}}}", "`want` is a list"),
        ("tasks: {t: {want: [Light(room=hall)]}}", "as in {type: Light, room: hall}"),
        ("tasks: {t: {want: [CO2]}}", "`peis types` lists"),
        ("components: {a: {use: own_init:Meter}}", "`Meter.__init__` must call `super().__init__(**settings)`"),
    ],
)
def test_a_first_mistake_is_told_what_to_write(lab, text, advice):
    lab.write("own_init.py", "import peis\nclass Meter(peis.Component):\n    def __init__(self): self.bus = 1")
    lab.write("home.yaml", text)
    assert advice in problems(lab.folder / "home.yaml")[0]
