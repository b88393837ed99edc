"""The floor plan in a real browser."""

from pages import go, visit
from playwright.sync_api import expect
from showroom import HOME, NASTY, up


def test_rules_the_affordance_map_and_the_plan_are_shown_as_text(lab, page):
    lab.write(
        "mind.py",
        f"""
        import peis

        class Mind(peis.Component):
            mission, map, rules = peis.Output("Mission"), peis.Output("AffordanceMap"), peis.Output("Triples")
            pose = peis.Output("Pose")

            async def run(self):
                self.pose.put({{"x": 0, "y": 0, "heading": 0}})
                thing = {{"place": [1, 1], "room": "yard", "acts": {{"Lifting": {{"state": "affords"}}}}}}
                self.map.put({{"rooms": {{"yard": {{"Lifting": 1}}}}, "things": [thing]}})
                self.rules.put({{"triples": ["misshapen"]}})
                progress = {{"goal": "store", "steps": ["lift", {NASTY!r}], "done": 1, "surprises": []}}
                self.me.put("progress", progress | {{"problem": None}})
                await super().run()
        """,
    )
    triple = "{body: crane, cue: {top: flat}, behaviour: lift, outcome: {held: true}}"
    parts = f"  mind: {{use: 'mind:Mind'}}\n  memory: {{use: experience, with: {{triples: [{triple}]}}}}\ntasks:"
    up(lab, HOME.replace("tasks:", parts))
    visit(lab, page)
    go(page, "Floor plan")
    expect(page.locator(".cards .line.strong").last).to_have_text(NASTY)
    expect(page.locator(".cards")).to_contain_text("Lifting (1)")
    expect(page.locator(".cards")).to_contain_text('lift on top is "flat" → held is true')
    expect(page.locator("circle.ring")).to_have_count(1)
    expect(page.locator(".legend")).to_contain_text("affords an act")
    expect(page.locator(".cards")).to_contain_text("The panel for Triples cannot draw this")
