import json
import subprocess
import sys
from pathlib import Path

import pytest
from lab import wait_for
from packages import install

from peis.ontology.builtin import BUILTIN, with_types
from peis.ontology.types import Type

GARDEN = """
TYPES = {
    "Rainfall": {"parent": "Quantity", "unit": "mm/h", "about": "rain that falls"},
    "Drizzle": "Rainfall",
    "Watering": "Act",
}
"""
GAUGE = """
import peis

class Gauge(peis.Component):
    rain = peis.Output("Drizzle")

    async def run(self):
        self.rain.put(0.4)
        await super().run()
"""


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True, timeout=100)


def test_every_released_type_keeps_its_parent_shape_and_unit():
    adopted = {"Holding": "Manipulator", "Stroke": "Manipulator", "Triples": "Predictor"}  # they fit what they did
    for name, parent, shape, unit in json.loads(Path(__file__).with_name("types-0.1.0.json").read_text("utf-8")):
        assert (BUILTIN.types[name].parent, BUILTIN.unit(name)) == (parent or adopted.get(name), unit), name
        now = BUILTIN.shape(name)
        if name in ("ObjectFeatures", "EffectFeatures"):  # besides a row, they now take named features
            shape["features?"] = "any"
        if isinstance(shape, dict):  # it may gain optional fields
            assert shape.items() <= now.items() and all(each.endswith("?") for each in now.keys() - shape), name
        else:
            assert now == shape, name


def test_a_file_replaces_a_plug_ins_type_and_it_keeps_its_place_in_the_tree():
    ontology = with_types([{"Lifting": Type(about="ours"), "Widget": Type("Flag")}])
    ontology = ontology.extended({"Widget": Type(shape="text")})
    assert ontology.lineage("Lifting") == ("Lifting", "Act")
    assert ontology.types["Lifting"].about == "ours"
    assert (ontology.lineage("Widget"), ontology.shape("Widget")) == (("Widget", "Flag"), "text")


def test_a_package_adds_types_that_tasks_and_commands_know(lab, monkeypatch):
    entries = "[peis.types]\ngarden = garden:TYPES\n[peis.components]\ngauge = gauge:Gauge"
    install(lab, monkeypatch, {"garden": GARDEN, "gauge": GAUGE}, entries)
    lab.write("ecology.yaml", "components: {roof: {use: gauge}}\ntasks: {watch: {want: [Rainfall], start: true}}")
    ecology = lab.spawn("up")
    wait_for(lambda: "watch is running" in ecology.output())
    assert lab.peis("get", "roof/rain") == "0.4 mm/h\n"
    assert {row["name"]: row["shape"] for row in lab.json("types")}["Watering"] == "boolean"


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import no_such_module", "No module named"),
        ("print('noise'); raise SystemExit(3)", "SystemExit"),
        ("TYPES = ['Frost']", "it must be a dict"),
        ("TYPES = {'Frost': {'units': 'K'}}", "unknown field `units`"),
        ("TYPES = {'Frost': 'Temprature'}", 'Did you mean "Temperature"?'),
        ("TYPES = {'Frost': {'shape': {'depth': 'float'}}}", 'unknown shape "float"'),
        ("TYPES = {'Frost': {'parent': 'Temperature', 'unit': 'K'}}", "its unit must be °C"),
        ("TYPES = {'Frost': 'Ice', 'Ice': 'Frost'}", "descends from itself"),
        ("TYPES = {'Frost': None, 'VelocityCommand': 'Data'}", 'a type "VelocityCommand" already'),
        ("TYPES = {'Frost': None, 'Act': 'Text'}", 'a type "Act" already'),
    ],
)
def test_a_broken_plug_in_costs_only_itself(lab, monkeypatch, source, problem):
    entries = "[peis.types]\nabominable = abominable:TYPES\ngarden = garden:TYPES"
    install(lab, monkeypatch, {"garden": GARDEN, "abominable": source}, entries)
    done = run("-m", "peis", "types", "--json")
    parents = {row["name"]: row["parent"] for row in json.loads(done.stdout)}
    assert "Frost" not in parents
    assert [parents[name] for name in ("Watering", "VelocityCommand", "Act")] == ["Act", "MotionCommand", None]
    assert 'the plug-in "abominable" in peis.types is left out' in done.stderr
    assert problem in done.stderr


def test_plug_ins_are_loaded_only_for_a_type_that_the_core_lacks_and_bring_no_library():
    run(
        "-c",
        """if True:
        import sys, peis
        from peis.ontology.builtin import with_types
        from peis.ontology.types import Type

        ontology = with_types([{"Widget": Type(), "Warmth": Type("Temperature")}])
        assert ontology.unit("Warmth") == "°C" and ontology.moves("VelocityCommand")
        assert not {"importlib.metadata", "peis_components"} & set(sys.modules)
        assert ontology.is_a("Lifting", "Act") and "numpy" not in sys.modules
        loaded = {name.split(".")[1] for name in sys.modules if name.startswith("peis_components.")}
        assert loaded == {"types"}, loaded
        """,
    )
