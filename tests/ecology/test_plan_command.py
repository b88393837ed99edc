"""`peis plan`, and the parts of the file that are for the configurator."""

import pytest

import peis
from peis.ecology.file.load import load

FLAT = """
types: {Fix: null, Frame: null, Go: null, Moved: null, Clean: null}
components:
  camera: {provides: [Frame]}
  detector: {needs: [Frame], provides: [Mass]}
  tracker: {needs: [Frame], provides: [Fix], when: {ups/ok: true}}
  odometry: {provides: [Fix], cost: 9, when: {detector/Mass: 1}}
  'nav"<b>': {needs: [Fix, {type: Moved, feedback: true}], provides: [Go, Clean]}
  left: {use: drives:Drive, uses: [wheels]}
  right: {use: drives:Drive, uses: [wheels], cost: 2}
links: {detector/Frame: camera/Frame}
tasks:
  clean: {want: [Clean]}
  round: {steps: [{want: [Frame]}, {want: [Fix]}]}
  never: {steps: [{want: [Frame]}, {want: [Heating]}]}
"""


@pytest.fixture
def flat(lab):
    lab.write(
        "drives.py", "import peis\nclass Drive(peis.Component):\n go = peis.Input('Go')\n out = peis.Output('Moved')"
    )
    return lab.write("flat.yaml", FLAT)


def test_weak_points_follow_conditions_links_by_hand_and_keepers(lab, flat):
    plan = lab.json("plan", flat, "clean", "--weak-points")
    assert (plan["weak_points"], plan["weak_devices"]) == (["camera", 'nav"<b>'], ["left"])
    assert "the device left   it keeps wheels" in lab.peis("plan", flat, "clean", "--weak-points")


def test_mermaid_keeps_names_as_text(lab, flat):
    chart = lab.peis("plan", flat, "clean", "--mermaid").splitlines()
    assert chart[0] == "flowchart LR"
    assert '  s1c2["nav#34;#60;b#62;<br>cost 1"]' in chart
    assert '  s1c3 -.->|"Moved"| s1c2' in chart


def test_each_step_is_planned(lab, flat):
    plan = lab.json("plan", flat, "round")
    assert (plan["cost"], [step["components"] for step in plan["steps"]]) == (3, [["camera"], ["camera", "tracker"]])
    assert "never, step 2 of 2, cannot run" in lab.peis("plan", flat, "never", code=1)
    assert "the choices are 'hybrid'" in lab.peis("plan", flat, "clean", "--strategy", "fast", code=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tasks:\n  t: {want: [Mass], steps: [{want: [Mass]}]}", ':2: task "t": it has `steps`'),
        (
            "tasks:\n  t:\n    steps:\n    - want: [Mass]\n    - {wnat: [Mass]}",
            ':5: task "t", step 2: unknown key "wnat"',
        ),
        ("tasks:\n  t: {steps: []}", '"steps" cannot be'),
        ("tasks:\n  t: {priority: 1}", '"want" is missing'),
        ("tasks:\n  t: {want: [Mass], until: {door: true}}", "needs an owner and a key"),
        ("tasks:\n  t: {want: [Mass], until: {a/b: {abvoe: 1}}}", 'Did you mean "above"'),
        ("configurator:\n  margin: 1", ':2: configurator: "margin" cannot be 1'),
        ("components: {arm: {provides: [Mass]}}\ndevices: {amr: {on_demand: true}}", 'Did you mean "arm"'),
    ],
)
def test_a_mistake_is_told_once_with_its_line(lab, text, message):
    with pytest.raises(peis.Invalid) as raised:
        load(lab.write("bad.yaml", text))
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_what_a_task_sets_and_calls_is_shown_and_has_no_spare(lab):
    file = lab.write("night.yaml", "tasks: {t: {set: {front door/state: true}, call: {carer/tell: Locked.}}}")
    assert lab.json("plan", file, "t", "--weak-points")["weak_points"] == ["front door", "carer"]
    assert lab.peis("plan", file, "t").splitlines() == [
        "t costs 0, the least possible",
        "  it sets front door/state",
        "  it calls carer/tell",
    ]


def test_an_instance_is_planned_and_the_sensors_behind_all_are_its_weak_points(lab):
    file = lab.write(
        "home.yaml",
        """
        components:
          air:    {each: {room: [bath, hall]}, provides: [{type: Temperature, room: <room>}]}
          window: {each: {room: [bath, hall]}, provides: [{type: Open, room: <room>}]}
          plug:   {each: {room: [bath, hall]}, provides: [{type: Heating, room: <room>, writable: true}]}
          heat:   {use: thermostat, each: {room: [bath, hall]}, when: {"all Open(room=<room>)": false}}
        tasks:
          warm: {each: room, want: [{type: Comfort, room: <room>}]}
        """,
    )
    plan = lab.json("plan", file, "warm.hall", "--weak-points")
    assert sorted(plan["components"]) == ["air.hall", "heat.hall", "plug.hall"]
    assert sorted(plan["weak_points"]) == ["air.hall", "heat.hall", "plug.hall", "window.hall"]
