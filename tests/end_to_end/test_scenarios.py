"""The home's scenarios, and what changes when a part is taken away."""

import pytest
from demos import run
from lab import SOAK


@pytest.mark.long
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("name", ["parcel", "odour", "evening", "aisles"])
def test_a_scenario_passes(lab, name):
    verdicts = {seed: run(lab, name, "--seed", seed) for seed in range(1, 21 if SOAK else 2)}
    print(*verdicts.items(), sep="\n")
    faults = {seed: verdict["faults"] for seed, verdict in verdicts.items() if verdict["faults"]}
    assert len(faults) <= (1 if SOAK else 0), faults


@pytest.mark.soak
def test_a_light_parcel_is_pushed_but_not_without_its_tag(lab):
    assert run(lab, "parcel", "--seed", 3)["moved_by"] == ["vacuum"]
    verdict = run(lab, "parcel", "--seed", 3, "--without", "parcel")
    assert verdict["moved_by"] == []
    # The green parcel is out of sight, and so like this one that noise decides whether it is ruled out.
    reasons = "no thing's description fits it", "it is ambiguous: it may be green-parcel"
    assert any(f"a box is in the way, and {reason}" in verdict["faults"][0] for reason in reasons)


@pytest.mark.soak
def test_without_the_strong_robot_it_asks_a_person_and_without_them_it_says_why_it_stops(lab):
    verdict = run(lab, "parcel", "--seed", 1, "--without", "porter")
    assert (verdict["faults"], verdict["moved_by"]) == ([], ["resident"])
    verdict = run(lab, "parcel", "--seed", 1, "--without", "porter", "--without", "resident")
    assert "nobody can clear it" in verdict["faults"][0] and "its weight is not below 3" in verdict["faults"][0]


@pytest.mark.soak
def test_without_tags_the_smell_has_no_context(lab):
    verdict = run(lab, "odour", "--seed", 2, "--without", "tags")
    assert verdict["among"] == [] and verdict["confidence"] < run(lab, "odour", "--seed", 2)["confidence"]


def test_without_the_rule_it_drives_fast_at_night(lab):
    assert run(lab, "evening", "--seed", 1, "--without", "quiet hours")["faults"] == [
        "in quiet hours it drove at 0.35 m/s"
    ]


def test_without_its_lidar_the_tall_robot_stays_where_it_is(lab):
    verdict = run(lab, "aisles", "--seed", 1, "--without", "tall-lidar")
    assert "needs PointCloud(of=tall)" in verdict["faults"][0] and verdict["under_the_table"] == ["low"]
