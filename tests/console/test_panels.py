"""A package's own panels in a real browser."""

import re

from packages import install
from pages import go, visit
from playwright.sync_api import expect
from showroom import NASTY, Console, up

GARDEN = f"""
import itertools
import peis
from peis.panels import FLOOR_PLAN, Box, Button, Card, Dot, Figure, Label, Page, Panel, Ring, Row

NASTY = {NASTY!r}
TYPES = {{"Bed": {{"shape": {{"moisture": "number"}}}}}}
GARDEN = Page("My garden", icon="yard")


class Bed(peis.Component):
    state = peis.Output("Bed")

    async def run(self):
        self.state.put({{"moisture": 20}})
        await super().run()

    @peis.action
    async def water(self, litres: int):
        self.state.put({{"moisture": 20 + litres}})


def draw(source):
    row = Row(f"{{source.value['moisture']}}% moist", NASTY, buttons=[Button("Water", "water", {{"litres": 5}})])
    yield Card(NASTY, NASTY, [row], [Figure(100, 20, [Label((0, 10), NASTY), Dot((5, 5), (0, 99, 0), NASTY)])])
    yield Box((1, 1), (2, 1), label=NASTY, opens=source.owner)
    yield Ring((1, 1), meaning=NASTY)


PANELS = [Panel("Bed", draw, [GARDEN, FLOOR_PLAN])]
FAULTY = [
    Panel("Bed", lambda source: 1 / 0, [GARDEN]),
    Panel("Bed", lambda source: ["<b>bold</b>"], [GARDEN]),
    Panel("Bed", lambda source: [Card("x", rows=[Row(colour="url(http://example.org/a)")])], [GARDEN]),
    Panel("Bed", lambda source: itertools.repeat(Ring((0, 0))), [GARDEN]),
]
USURPER = [Panel("Bed", draw, [Page("API")])]
"""


def test_a_package_adds_a_page_and_its_broken_panels_cost_only_themselves(lab, page, monkeypatch):
    entries = """
        [peis.types]
        garden = garden:TYPES
        [peis.panels]
        absent = no_such_module:PANELS
        faulty = garden:FAULTY
        garden = garden:PANELS
        mistaken = garden:TYPES
        usurper = garden:USURPER
        """
    install(lab, monkeypatch, {"garden": GARDEN}, entries)
    up(lab, "ecology: default\ncomponents: {roses: {use: garden:Bed}}")
    console = visit(lab, page)
    assert re.findall(r'plug-in "(\w+)"', console.process.output()) == ["absent", "mistaken", "usurper"]
    go(page, "My garden")
    cards = page.locator(".content .cards")
    expect(cards).to_contain_text("20% moist")
    for problem in ("ZeroDivisionError", "it must yield a Card", "unknown colour"):
        expect(cards).to_contain_text(problem)
    expect(cards.locator("svg text")).to_have_text(NASTY)
    page.get_by_role("button", name="Water").click()
    expect(cards).to_contain_text("25% moist")

    go(page, "Floor plan")
    expect(page.locator(".legend").get_by_role("button")).to_have_text(NASTY)
    page.locator(".plan .box text", has_text=NASTY).click()
    expect(page.locator(".inspector .title")).to_have_text("roses")
    assert page.locator("img[onerror]").count() == 0

    page.goto(Console(lab, "--read-only").url.replace("/?", "/my-garden?"))
    expect(cards).to_contain_text("25% moist")
    expect(cards.get_by_role("button")).to_have_count(0)
