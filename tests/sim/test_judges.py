"""Each judge fails an ecology that has one thing wrong with it, and names that thing."""

import pytest
from demos import changed, judged

pytestmark = pytest.mark.timeout(400)


async def test_a_vacuum_that_makes_way_into_the_bedroom_fails(lab):
    text = changed(
        "evening", ("  private bedroom: {forbid: [{type: Going, to: bedroom}]}\n", ""), ("to: kitchen", "to: bedroom")
    )
    assert (await judged(lab, "evening", text))["faults"] == [
        "the vacuum ended in bedroom, and not in the kitchen",
        "the vacuum was in the bedroom",
    ]


@pytest.mark.soak
async def test_asking_the_resident_about_the_wrong_thing_fails_though_they_clear_the_way(lab):
    lab.write(
        "impostor.py",
        """
        import peis

        class Impostor(peis.Component):
            async def run(self):
                for key, value in (await self.me.call("world/label", "parcel", timeout=60)).items():
                    self.me.put(key, value)
                await super().run()
        """,
    )
    text = changed("parcel", ("  parcel:       {use: sim-thing,", "  crate: {use: 'impostor:Impostor',"))
    verdict = await judged(lab, "parcel", text, seed=2)
    assert (verdict["faults"], verdict["moved_by"]) == (["the parcel was taken for crate"], ["resident"])


@pytest.mark.parametrize(
    ("kind", "confidence", "fault"),
    [
        ("yoghurt", 0.9, "it is 90% sure of yoghurt, and what went off is milk"),
        ("prawns", 0.4, "it named prawns, and what went off is milk"),
    ],
)
async def test_being_sure_of_the_food_that_smells_alike_fails_and_so_does_any_other(lab, kind, confidence, fault):
    lab.write(
        "guess.py",
        f"""
        import peis

        class Guess(peis.Component):
            odour = peis.Output("Odour", of="sniffer")
            on_demand = True

            async def run(self):
                result = {{"kind": "{kind}", "confidence": {confidence}, "among": ["milk", "prawns", "yoghurt"]}}
                self.me.put("last", result)
                self.odour.put(result)
        """,
    )
    text = changed("odour", ("{use: odour}", "{use: 'guess:Guess'}"))
    assert (await judged(lab, "odour", text, seed=1))["faults"] == [fault]


@pytest.mark.soak
async def test_a_rover_that_cannot_notice_that_cans_have_gone_fails(lab):
    lab.write(
        "senses.py",
        """
        from peis_components.perception.object_detector import ObjectDetector

        class WithNoView(ObjectDetector):
            async def run(self):
                put = self.percepts.put
                self.percepts.put = lambda percepts, cause: put({"seen": percepts["seen"]}, cause=cause)
                await super().run()
        """,
    )
    text = changed("arena", ("use: object-detector", "use: 'senses:WithNoView'"))
    verdict = await judged(lab, "arena", text, seed=2)
    assert verdict["gone_but_on_the_map"] > 0
    assert any(each.startswith("its map still has cans that have gone") for each in verdict["faults"])


@pytest.mark.soak
async def test_a_learner_with_one_class_fails_and_what_it_missed_is_named(lab):
    verdict = await judged(lab, "push", changed("push", ("methods: [default, paper]", "classes: 1")))
    assert len(verdict["missed"]) >= 2  # the class stands for rolling or for sliding, by turns if they tie
    assert all(
        f"for the {thing} it" in fault for thing, fault in zip(verdict["missed"], verdict["faults"], strict=True)
    )
