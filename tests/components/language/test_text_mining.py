"""The sentences here are model-written."""

import pytest
from lab import data_file
from peis_components.language.mining import TextMiner, as_yaml, propose

import peis
from peis.testing import in_memory


def verdicts(text, **options):
    return {(each.thing, each.action): each.afforded for each in TextMiner().add(text, **options).affordances()}


@pytest.mark.parametrize(
    ("sentence", "thing", "action", "afforded"),
    [
        ("Please don't smoke on the balcony.", "balcony", "smoke", False),
        ("Smoking is permitted in the garden.", "gardens", "smoking", True),
        ("NO RUNNING ON THE STAIRS", "stairs", "run", False),
        ("Eating and drinking are prohibited in the lab.", "lab", "drink", False),
        ("The lid must not be microwaved.", "lid", "microwave", False),
        ("Never sit, stand or lean on the oven door.", "oven door", "stand", False),
        ("Never sit on the oven door.", "door", "sit", None),
        ("Close the oven door.", "door", "close", True),
        ("Swimmers must not be in the harbour.", "harbour", "swim", False),
        ("You can sit on the sofa, but you can't eat on it.", "sofa", "eat", False),
        ("Don't forget to lock the door.", "door", "lock", True),
        ("You do not have to clean the oven.", "oven", "clean", None),
        ("If you cannot open the door, ring the bell.", "door", "open", None),
        ("Do not use a knife to open the tin.", "tin", "open", None),
        ("Do not close the door too quickly.", "door", "close", None),
        ("Do not use the kettle outdoors.", "kettle", "use", None),
        ("Do not run when crossing the yard.", "yard", "cross", True),
        ("Guests must not open the safe. Open the safe with the key.", "safe", "open", True),
        ("Neither guests nor staff may enter the vault.", "vault", "enter", False),
        ("It is dangerous to touch the blade.", "blade", "touch", False),
        ("No need to close the door.", "door", "close", None),
        ("Can I use the printer?", "printer", "use", None),
        ("Do not sit on any part of the ladder.", "ladder", "sit", False),
        ("Do not lean on the oven or freezer door.", "oven", "lean", None),
        ("Close the gate, not the door.", "door", "close", False),
        ("Notes on cleaning the oven", "oven", "clean", None),
    ],
)
def test_what_is_banned_is_told_from_what_is_allowed_and_from_the_unknown(sentence, thing, action, afforded):
    assert TextMiner().add(sentence).affords(thing, action) is afforded


def test_strength_is_the_share_of_the_things_sentences():
    text = "Open the window. Never paint the window. The window is old. You may open the windows at noon."
    opening, painting = TextMiner().add(text).affordances("window")
    assert (opening.action, opening.strength, len(opening.sentences)) == ("open", 0.5, 2)
    assert (painting.strength, painting.sentences) == (0, ["Never paint the window."])


@pytest.mark.parametrize(
    "text",
    [
        "You **must not**:\n\n* feed the [cat](cat.md)\n* sit on the table\n\nWater the plants.",
        "You must not:\r\n    • Feed the cat\r\n    • Sit on the\r\n      table\r\n\r\nWater the plants",
        "DON'TS\n1) Feed the cat\n2) Sit on the table\n\nWater the plants.",
        "Don\u2019t feed the cat\nDon\u2019t sit on\nthe table\nWater the plants",
        "<html><script>Open the door.</script><p>Never:<ul><li>feed the <b>cat</b><li>sit on&nbsp;the\ntable</ul>"
        "<p>Water the plants.",
        "| Do | Don't |\n|---|---|\n| Water the plants | Feed the cat |\n| | Sit on the table |",
        "✗ Feed the cat\n❌ Sit on the table\n✅ Water the plants",
    ],
    ids=["markdown", "bullets", "heading", "lines", "html", "table", "crosses"],
)
def test_every_layout_reads_the_same(text):
    expected = {("cat", "feed"): False, ("table", "sit"): False, ("plant", "water"): True}
    assert verdicts(text, is_html=text.startswith("<")) == expected


def test_sequences_and_nested_actions():
    miner = TextMiner().add(
        "Unplug the kettle before cleaning it. After rinsing the filter, dry it.\n\n"
        "To descale the kettle:\n\n1. Fill it with vinegar.\n2. Boil the vinegar.\n\nReset it by pressing the button."
        " Dents, chips or scratches can limit the flow when pouring."
    )
    sequences, nested = ({(e.first, e.second) for e in found} for found in (miner.sequences(), miner.nestings()))
    assert sequences == {("unplug", "clean"), ("rinse", "dry"), ("fill", "boil")}
    assert nested == {("descale", "fill"), ("descale", "boil"), ("reset", "press")}


@pytest.mark.parametrize(
    ("text", "rule", "period"),
    [
        ("The attic is off limits to robots.", {"forbid": [{"type": "Going", "to": "attic"}]}, None),
        ("Pippi may not enter room 12.", {"forbid": [{"type": "Going", "to": "room 12", "of": "pippi"}]}, None),
        (
            "Never open the front door at night.",
            {"forbid": [{"type": "Opening", "thing": "front door"}]},
            "22:00-07:00",
        ),
        ("Do not run the vacuum after 9 p.m. or before 8am.", {"forbid": ["Cleaning"]}, "21:00-08:00"),
        (
            "No mopping in the hall between 11 and 1 pm.",
            {"forbid": [{"type": "Cleaning", "room": "hall"}]},
            "11:00-13:00",
        ),
        ("Quiet hours are 23:00 to 6:30. No vacuuming during quiet hours.", {"forbid": ["Cleaning"]}, "23:00-06:30"),
        ("Robots must not drive faster than 1.8 km/h.", {"limit": {"speed": 0.5}}, None),
        ("Do not vacuum except between 10:00 and 12:00.", {"forbid": ["Cleaning"]}, "12:00-10:00"),
        ("The vacuum should only run between 9am and 5pm.", {"forbid": ["Cleaning"]}, "17:00-09:00"),
        ("Robots are banned from the nursery.", {"forbid": [{"type": "Going", "to": "nursery"}]}, None),
        ("Robots may enter every room except the nursery.", {"forbid": [{"type": "Going", "to": "nursery"}]}, None),
        (
            "Do not enter the study or living room.",
            {"forbid": [{"type": "Going", "to": "study"}, {"type": "Going", "to": "living room"}]},
            None,
        ),
        ("Please keep the cellar door closed.", {"forbid": [{"type": "Opening", "thing": "cellar door"}]}, None),
        ("The vent must stay open at night.", {"forbid": [{"type": "Closing", "thing": "vent"}]}, "22:00-07:00"),
        ("Do not vacuum after 6 am.", {"forbid": ["Cleaning"]}, "06:00-00:00"),
        (
            "The robot must not enter the study, but may clean the hall between 9 am and 5 pm.",
            {"forbid": [{"type": "Going", "to": "study"}]},
            None,
        ),
    ],
)
def test_a_ban_becomes_a_rule(text, rule, period):
    (proposal,) = propose(TextMiner().add(text), robots=["pippi"])
    assert proposal.is_ready
    assert {key: value for key, value in proposal.rule.items() if key != "when"} == rule
    assert list(proposal.periods.values()) == ([period] if period else [])


@pytest.mark.parametrize(
    "text",
    [
        "Dogs are not allowed in the kitchen.",
        "Guests may enter the hall, but must not enter the study.",
        "Do not vacuum while the baby sleeps.",
        "Do not vacuum before 9 a.m. on Sundays.",
        "Do not vacuum at night except between 22:00 and 23:00.",
        "Do not enter any room but the kitchen.",
        "The attic is off limits to everyone but the robot.",
        "The robot must not enter the bedroom, but it may during the day.",
        "The robot must not enter the bedroom. Except on Sundays.",
        "Do not open the door (when it rains).",
        "On Sundays, do not vacuum.",
        "Guests: do not enter the study.",
        "## Weekends\n\n- No vacuuming",
        "| Room | Rule |\n|---|---|\n| Bedroom | No vacuuming |",
        "Do not heat the oil.",
        "Do not vacuum after 9.",
        "Do not drive when tired.",
        "Robots must not exceed 0.2 m/s near children.",
    ],
)
def test_no_rule_is_ready_that_bans_more_than_the_text(text):
    (proposal,) = propose(TextMiner().add(text))
    assert not proposal.is_ready


@pytest.mark.parametrize(
    "text",
    [
        "No one but the robot may enter the cage.",
        "The robot must not only clean the kitchen but also the hall.",
        "Can't the robot enter the kitchen?",
        "Do not move the robot.",
        "Do not keep the door closed.",
        "You can't not close the door.",
        "No rule says the robot must not enter the study.",
        "Robots must not drive slower than 0.2 m/s.",
        "The robot is not limited to 0.3 m/s.",
        "There is no speed limit, so robots may go at 2 m/s.",
        "The fume hood air speed must not exceed 0.5 m/s.",
        "Robots must not drive faster than 1,000 cm/s.",
    ],
)
def test_no_rule_is_ready_that_the_text_does_not_say(text):
    assert not any(each.is_ready for each in propose(TextMiner().add(text)))


def test_an_unknown_name_gets_a_hint():
    (proposal,) = propose(TextMiner().add("Robbie must stay out of the nursery."))
    assert proposal.problem.endswith("--robot robbie")


def test_a_speed_limit_hides_no_other_ban():
    proposals = propose(TextMiner().add("Robots must not enter the bedroom or exceed 0.3 m/s."))
    assert [each.name for each in proposals if each.is_ready] == ["speed limit", "keep out of bedroom"]


class Vacuum(peis.Component):
    cleaning = peis.Output("Cleaning", of="robi")
    on_demand = True


@in_memory
async def test_a_proposed_rule_binds_in_its_hours(ecology, lab):
    proposed = as_yaml(propose(TextMiner().add('No vacuuming between 10 pm and 7 am. Do not feed the "cat": #1.')))
    ecology.set_time("2027-03-01 06:59")
    await ecology.load(lab.write("home.yaml", proposed))
    await ecology.add("vacuum", Vacuum())
    await ecology.start("clean", "Cleaning")
    (vacuum,) = (await ecology.task("clean", "waiting")).alternatives
    assert 'the rule "do not vacuum" forbids Cleaning' in vacuum.reason
    await ecology.task("clean", "running", timeout=120)


def test_motorways_afford_driving_and_not_walking(lab):
    found = lab.json("mine", data_file("highway-code/motorways-253-to-273.md").parent)["affordances"]
    motorway = {each["action"]: each for each in found if each["thing"] == "motorway"}
    assert (motorway["walk"]["afforded"], motorway["walk"]["strength"]) == (False, 0)
    assert motorway["drive"]["afforded"] and motorway["drive"]["strength"] > 0
    assert motorway["stop"]["afforded"] is False
    assert "swim" not in motorway


@pytest.mark.parametrize(
    ("data", "complaint"),
    [(b"%PDF-1.7", "not plain text"), ("café".encode("cp1252"), "utf-8"), (b"a" * (6 << 20), "5 MiB")],
    ids=["pdf", "encoding", "size"],
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, data, complaint):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(ValueError, match=complaint):
        TextMiner().read(tmp_path / "a.txt")
