"""A misspelt name in a rule would forbid nothing, so it is refused, doubted or logged."""

import asyncio

import pytest

import peis
from peis.cli.files import check
from peis.ecology.file.doubts import doubts
from peis.ecology.file.load import load
from peis.runtime.typed import convert
from peis.testing import in_memory

HOME = """
components:
  rooms: {use: rooms, with: {outlines: {bedroom: [[0, 0], [1, 1]], kitchen: [[1, 0], [2, 1]]}}}
  goto: {use: goto, with: {robot: rover, places: {kitchen door: [1, 0.5]}}}
  cart: {provides: [{type: Pose, of: cart1}, {type: Heating, room: hall}]}
"""
BRIDGE = "  broker: {use: mqtt}\n"


def banning(properties, more="", type="Going"):
    return f"{HOME}{more}rules: {{private: {{forbid: [{{type: {type}, {properties}}}]}}}}"


def going(to):
    return f"{HOME}tasks: {{visit: {{each: {{place: [{to}]}}, want: [{{type: Going, to: <place>}}]}}}}"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (banning("of: rovr, to: bedroom"), "rover"),
        (banning("of: Rover, to: bedroom"), "rover"),
        (banning("to: bedrom"), "bedroom"),
        (banning("to: bedrom", BRIDGE), "bedroom"),
        (banning("room: hal", type="Heating"), "hall"),
        (going("kitchn"), "kitchen"),
    ],
    ids=range(6),
)
def test_a_near_miss_that_the_file_shows_is_refused(lab, text, meant):
    with pytest.raises(peis.Invalid, match=rf'home.yaml:\d+: (rule|task) .* Did you mean "{meant}"'):
        load(lab.write("home.yaml", text))


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (banning("of: rover, to: bedroom"), ""),
        (banning("to: kitchen door"), ""),
        (banning("of: rovr", "  rovr:\n"), ""),
        (banning("of: vacuum", BRIDGE), ""),
        (going("1 2, kitchen"), ""),
        (banning("of: rovr", BRIDGE), 'Did you mean "rover"?'),
        (banning("of: cart2"), 'Did you mean "cart1"?'),
        (banning("of: vacuum"), "The choices are: cart1, rover."),
        (banning("to: attic"), 'no room or place "attic"'),
    ],
    ids=range(9),
)
def test_a_name_that_may_be_right_is_at_most_doubted(lab, text, doubt):
    found = doubts(load(lab.write("home.yaml", text)))
    assert [doubt in each for each in found] == ([True] if doubt else [])


class Base(peis.Component):
    robot: str
    pose = peis.Output("Pose", of="<robot>")


@in_memory
async def test_a_near_miss_of_what_joins_later_is_logged_once_though_the_rule_is_off(ecology, lab, caplog):
    ecology.me.put("night", False)
    rule = "{forbid: [{type: Going, of: rovr, to: bedroom}], when: {test/night: true}}"
    await ecology.load(lab.write("home.yaml", f"rules: {{private: {rule}}}"))
    for robot in ("rover", "vacuum"):
        await ecology.add(robot, Base(robot=robot))
        await asyncio.sleep(1)
    assert caplog.text.count('rule "private": no component has "of: rovr". Did you mean "rover"?') == 1


@pytest.mark.parametrize("entry", ["rules: {a: {forbid: [PORT]}}", "tasks: {a: {want: [PORT]}}"])
def test_a_list_as_a_property_gets_one_error_that_says_what_to_write(lab, entry):
    with pytest.raises(peis.Invalid) as raised:
        load(lab.write("home.yaml", entry.replace("PORT", "{type: Going, to: [bedroom, closet]}")))
    (line,) = str(raised.value).splitlines()
    assert line.endswith("as in [{type: Going, to: bedroom}, {type: Going, to: closet}]")


def test_a_mapping_that_is_no_json_is_told_to_be():
    with pytest.raises(peis.Invalid, match="write JSON, with keys and text in double quotes"):
        convert("{/scan: LaserScan}", dict[str, str], "topics")


HUB = """
import peis
class Wheels(peis.Component):
    velocity = peis.Output("Velocity", of="rover")
class Hub(peis.Component):
    finds_devices = True
    def expected_guests(self, name):
        return {f"{name}-wheels": Wheels()}
"""


def test_check_counts_on_expected_guests_and_says_that_a_bridge_may_find_others(lab, capsys):
    lab.write("expecting.py", HUB)
    text = "components: {hub: {use: expecting:Hub}}\ntasks: {drive: {want: [Velocity]}, warm: {want: [Heating]}}"
    check(lab.folder / lab.write("home.yaml", text))
    said = capsys.readouterr().out
    assert "drive" not in said
    assert "A bridge's devices are known only once it runs. Then ask `peis task why warm`." in said
