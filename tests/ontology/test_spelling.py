"""Wants and conditions in text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import peis
from peis.ontology.conditions import quantified
from peis.ontology.functionality import Port, bind_conditions
from peis.runtime.notation import parse_want, parse_wants


@pytest.mark.parametrize(
    ("written", "room"),
    [
        ("room=hall", "hall"),
        (' room = "hall" , ', "hall"),
        ("room='hall'", "hall"),
        ('"room"="hall"', "hall"),
        ("room=“living room”", "living room"),
        ("room=Tom's room", "Tom's room"),
        ("room=bath (upstairs, left)", "bath (upstairs, left)"),
        ('room="a, b) ""c"""', 'a, b) "c"'),
        ("room=a=b", "a=b"),
    ],
)
def test_a_value_means_the_same_in_a_want_and_in_a_condition(written, room):
    assert parse_want(f"Light({written})").properties == {"room": room}
    assert quantified(f"all Light({written})").properties == {"room": room}


def test_commas_separate_wants():
    wants = parse_wants(" Heating(room=hall, of=me),Smoke , Light (room='a, b'), Open(),")
    assert list(map(str, wants)) == ["Heating(room=hall, of=me)", "Smoke", 'Light(room="a, b")', "Open"]
    with pytest.raises(peis.Invalid, match="several wants"):
        parse_want("Smoke, Leak")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "expected a type at the end"),
        ("Light Smoke", "expected a comma at 'Smoke'"),
        ("Light(hall)", "expected property=value at 'hall"),
        ("Light(=hall)", "expected property=value"),
        ("Light(room=)", "expected a value"),
        ("Light(room=hall", 'expected a comma or "\\)" at the end'),
        ("Light(room=hall))", "expected a comma"),
        ('Light(room="hall)', "not closed"),
        ('Light(room="hall"way)', "expected a comma or"),
        ("Light(room=a, room=b)", '"room" is given twice'),
        ("Light(room=hall, max_age=5)", '"max_age" is an option.*ecology file'),
        ("Smoke, Light(Optional=true)", '"Optional" is an option'),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(peis.Invalid, match=words):
        parse_wants(text)


VALUES = st.text("ab ,()=\"'“”%<\n", max_size=8)


@given(st.lists(st.dictionaries(st.sampled_from(["room", "of"]), VALUES), min_size=1, max_size=3))
def test_wants_are_read_as_they_are_printed(properties):
    wants = [Port("Light", "Light", each) for each in properties]
    assert parse_wants(", ".join(map(str, wants))) == wants


@given(VALUES.filter(bool))
def test_any_room_can_be_put_into_a_condition(room):
    [subject] = bind_conditions({"all Open(room=<room>)": True}, {"room": room})
    assert quantified(subject).properties == {"room": room}
