"""The visit, and what its judge says when a part is taken away."""

import pytest
from demos import changed, judged, run


@pytest.mark.timeout(300)
def test_the_rover_finds_the_seat_moves_the_meant_box_and_lets_the_guest_pass(lab):
    verdict = run(lab, "visit", "--seed", 4)
    assert verdict["faults"] == []
    assert (verdict["seat"], verdict["meant"], verdict["guest_waited"]) == ("stool", "north box", 0)


@pytest.mark.soak
@pytest.mark.timeout(300)
def test_with_no_making_way_the_guest_has_to_wait(lab):
    [fault] = run(lab, "visit", "--seed", 4, "--without", "courtesy")["faults"]
    assert fault.startswith("the guest had to wait")


@pytest.mark.soak
@pytest.mark.timeout(400)
async def test_offering_the_table_as_a_seat_fails(lab):
    credulous = "period: 2.5, categories: {perch: {kind_of: table, act: Sitting}}"
    text = changed("visit", ("period: 2.5", credulous))
    assert (await judged(lab, "visit", text, seed=3))["faults"][0].startswith("it offers the table as a seat")
