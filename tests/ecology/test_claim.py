"""Supervisors that start at the same moment."""

import sys

import pytest
from lab import wait_for

# Each has loaded peis before any goes on, so that they do start together.
TOGETHER = """
import pathlib, sys, time
import peis.cli, peis.ecology.supervisor.supervisor
print("loaded", flush=True)
while not pathlib.Path("go").exists():
    time.sleep(0.001)
peis.cli.main()
"""


def start_together(lab, *commands):
    """Return those that came up, and those that exited."""
    ups = [lab.start(sys.executable, "-c", TOGETHER, "up", *command.split()) for command in commands]
    wait_for(lambda: all("loaded" in up.output() for up in ups))
    lab.write("go", "")
    wait_for(lambda: all("are up" in up.output() or up.poll() is not None for up in ups))
    return [up for up in ups if up.poll() is None], [up for up in ups if up.poll() is not None]


@pytest.mark.parametrize(
    ("one", "other", "complaint"),
    [
        ("a: {use: clock}, b: {use: clock}", None, 'already has "a", "b"'),
        ("a: {use: clock}, b: {use: clock}", "b: {use: clock}, a: {use: clock}", "Is it up already?"),
        ("a: {use: clock}, b: {use: clock}", "b: {run: [sleep, '90']}, c: {use: clock}", 'already has "b".'),
        ("", None, "is up already, from"),
    ],
)
def test_of_two_that_share_a_name_one_exits_before_it_starts_anything(lab, one, other, complaint):
    lab.write("one.yaml", f"components: {{{one}}}")
    lab.write("other.yaml", f"components: {{{other}}}")
    (winner,), (loser,) = start_together(lab, "one.yaml", "other.yaml" if other else "one.yaml")
    assert loser.returncode == 1
    assert complaint in loser.output()
    assert "starting" not in loser.output()
    assert "restarting" not in winner.output()


def test_two_files_of_one_ecology_both_come_up(lab):
    for name in "ab":
        lab.write(f"{name}.yaml", f"components: {{{name}: {{use: clock}}}}")
    assert start_together(lab, "a.yaml", "b.yaml")[1] == []
    assert {each["owner"] for each in lab.json("get", "*/@device/*")} == {"supervisor", "supervisor-2"}


def test_one_file_comes_up_once_for_each_host(lab):
    lab.write(
        "ecology.yaml",
        """
        network: {listen: false, mdns: false}
        components: {a: {use: clock, host: hub}, b: {use: clock, host: pi}}
        """,
    )
    lab.peis("key", "new")
    running, (loser,) = start_together(lab, "--host hub", "--host pi", "--host pi")
    assert len(running) == 2
    assert 'already has "b"' in loser.output()
