"""What a waiting task says that it lacks, and how a mistyped one is mended."""

import pytest
from parts import Thermometer, Thermostat
from test_planner import ONTOLOGY, random_problem

import peis
from peis.configurator.explain import narrate
from peis.configurator.explain.alternatives import explain
from peis.configurator.model.catalogue import Catalogue
from peis.configurator.model.options import Need, Offer
from peis.configurator.model.settings import Settings
from peis.configurator.model.situation import Demand, Situation
from peis.configurator.solve.allocation import Allocation
from peis.configurator.solve.decision import Question, search
from peis.testing import in_memory


async def home(ecology):
    await ecology.add("wall", Thermometer())
    await ecology.add("hall", Thermometer(room="hall"))
    await ecology.add("stat", Thermostat())
    await ecology.start("warm", "Heating(room=kitchen)")
    await ecology.task("warm", "running")


@in_memory
async def test_every_want_that_cannot_be_met_is_named_and_the_hopeless_come_first(ecology):
    await home(ecology)
    await ecology.start("many", "Heating(room=hall), Temperature(room=hall), Smoke", "Heating(room=zzz)")
    report = await ecology.task("many", "waiting")
    assert [lack.want for lack in report.lacks] == ["Smoke", "Heating(room=zzz)", "Heating(room=hall)"]
    assert narrate.brief(report).split("; ") == [
        "it wants Smoke, which nothing provides",
        "for Heating(room=zzz), stat needs Temperature(room=zzz), which nothing provides",
        "it wants Heating(room=hall), but warm uses stat(room=kitchen)",
    ]
    assert all(lack.want in report.reason for lack in report.lacks)
    assert narrate.standing(report)[-2:] == [
        "Also, it wants Heating(room=hall)",
        "  stat(room=hall)   not usable: warm uses stat(room=kitchen)",
    ]


@pytest.mark.parametrize(
    ("want", "meant"),
    [
        ("Heating(room=kitchn)", "kitchen"),
        ("Heating(room=Hall)", "hall"),
        ("Heating(rom=hall)", "room"),
        ("Temperature(room=kicthen)", "kitchen"),
    ],
)
@in_memory
async def test_a_misspelling_is_pointed_out_and_no_other_task_is_blamed(ecology, want, meant):
    await home(ecology)
    await ecology.start("typo", want)
    report = await ecology.task("typo", "waiting")
    assert report.reason.endswith(f'which nothing provides (did you mean "{meant}"?)')
    assert "warm" not in "".join(narrate.why(report))


def test_another_task_is_blamed_only_for_what_could_be_had_without_it():
    blamed = hopeless = 0
    for seed in range(300):
        parts, wants = random_problem(seed)
        first, second = (
            Demand(name, tuple(map(Need.of, ports)), priority)
            for name, ports, priority in (("rival", wants, 1), ("ours", random_problem(seed + 1000)[1], 0))
        )
        offers = {name: Offer(part) for name, part in parts.items()}
        catalogue = Catalogue(offers, first.wants + second.wants, ONTOLOGY)
        allocation = search(Question.of(catalogue, Situation(), [first, second]), {}, Settings()).allocation
        alone = {lack.want for lack in explain(Allocation(catalogue, Situation()), second).lacks}
        lacks = explain(allocation, second).lacks
        assert alone <= {lack.want for lack in lacks}
        for lack in lacks:
            is_blaming = any("rival" in each.reason for each in lack.alternatives)
            assert not (is_blaming and lack.want in alone), seed
            blamed, hopeless = blamed + is_blaming, hopeless + (lack.want in alone)
    assert blamed > 5 and hopeless > 5


@in_memory
async def test_a_mistyped_task_is_changed_and_then_removed(ecology):
    await home(ecology)
    tasks = ecology.me.tasks
    await tasks.start("cool", "Temperature(room=hal), Smoke")
    assert (await tasks.wait("cool", "waiting")).made_at_run_time
    await tasks.start("cool", "Temperature(room='hall')")
    report = await tasks.wait("cool", "running")
    assert (report.wants, report.components, report.lacks) == (["Temperature(room=hall)"], ["hall"], [])

    await tasks.remove("cool")
    async with ecology.me.view("*/@task/cool") as reports:
        await reports.until(lambda: not reports)
    assert "Temperature" not in str([each.value for each in await ecology.me.find("*/@request/cool")])
    with pytest.raises(peis.Refused, match="there is no task"):
        await tasks.start("cool")
    await tasks.start("cool", "Temperature(room=kitchen)")
    assert (await tasks.wait("cool", "running")).components == ["wall"]


@in_memory
async def test_a_misspelt_type_is_named_and_not_taken_for_a_secret(ecology):
    await home(ecology)
    with pytest.raises(peis.Refused, match='unknown type "Temprature"'):
        await ecology.me.tasks.start("cool", "Temprature(room=hall)")
