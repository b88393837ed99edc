"""The Web Service Challenge 2008, through `peis plan`."""

import json

import pytest
import wsc08
from lab import data_file


def planned(lab, number, *options):
    challenge = wsc08.read(data_file("wsc08"), number)
    file = lab.write("wsc.json", json.dumps(wsc08.as_ecology(challenge)))
    return challenge, lab.json("plan", file, "goal", "--deadline", 100, *options)


@pytest.mark.parametrize(("number", "fewest"), wsc08.FEWEST.items())
def test_the_plan_has_the_fewest_services_and_says_so(lab, number, fewest):
    challenge, plan = planned(lab, number)
    assert (wsc08.services(challenge, plan), plan["cost"], plan["optimal"]) == (fewest, fewest, True)


def test_the_reactive_plan_works_and_the_checker_refuses_one_that_does_not(lab):
    challenge, plan = planned(lab, 1, "--strategy", "reactive")
    assert wsc08.services(challenge, plan) >= 10
    assert not plan["optimal"]
    for name in plan["components"]:
        with pytest.raises(AssertionError):
            wsc08.services(challenge, plan | {"components": set(plan["components"]) - {name}})
