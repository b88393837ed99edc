"""Slips in a file that would otherwise show only when a task is due."""

import pytest

import peis
from peis.ecology.file.doubts import doubts
from peis.ecology.file.load import load

DOOR = "components: {door: {provides: [{type: Locked, key: state, writable: true}]}}\n"


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ("door/state: true", []),
        ("dor/state: true", ['t needs "dor", which the file lacks. Did you mean "door"?']),
        ("door/stat: true", ['t depends on door/stat, and door has no output "stat". Did you mean "state"?']),
        (
            "door/state: on",
            ["t sets door/state to a value that is no Locked, so it will never be done. Write true or false."],
        ),
    ],
)
def test_a_set_that_cannot_work_is_doubted(lab, work, expected):
    assert doubts(load(lab.write("home.yaml", DOOR + f"tasks: {{t: {{set: {{{work}}}}}}}"))) == expected


def test_text_in_another_encoding_is_found_at_its_line(tmp_path):
    (file := tmp_path / "home.yaml").write_bytes(f"{DOOR}# dörr\n".encode("cp1252"))
    with pytest.raises(peis.Invalid, match=r"home\.yaml:2: this is not UTF-8"):
        load(file)


def test_a_role_that_names_a_near_miss_of_a_component_is_doubted(lab):
    roles = "roles: {guest: {read: [doorr/**, door/state, lab*/**, far away/**]}}"
    assert doubts(load(lab.write("home.yaml", DOOR + roles))) == [
        'the role "guest" names "doorr", which the file lacks. Did you mean "door"?'
    ]
