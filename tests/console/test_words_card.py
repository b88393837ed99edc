"""A person's card takes words, in a real browser."""

from pages import axe_faults, press, visit
from playwright.sync_api import expect
from showroom import NASTY, up

PARTS = """
import asyncio
import peis

class Eye(peis.Component):
    percepts = peis.Output("Percepts")

    async def run(self):
        while True:
            boxes = [([200, 30, 30], [3, 1]), ([30, 60, 200], [3, -1])]
            seen = [{"shape": "box", "colour": colour, "size": [0.3] * 3, "place": place} for colour, place in boxes]
            self.percepts.put({"seen": seen})
            await asyncio.sleep(1)

class Wheels(peis.Component):
    going = peis.Output("Going", of="rosie", to="<to>")
"""
HOME = """
ecology: default
components:
  eye:       {use: "seeing:Eye", device: hub}
  wheels:    {use: "seeing:Wheels", device: hub}
  anchoring: {use: anchoring, device: hub}
  words:     {use: interpreter, with: {robots: [rosie]}, device: hub}
  resident:  {use: person, device: hub}
"""


def test_a_sentence_is_typed_and_its_question_is_answered_by_a_button(lab, page):
    lab.write("seeing.py", PARTS)
    up(lab, HOME)
    visit(lab, page)
    page.locator("nav").get_by_role("link", name="Tasks").click()
    card = page.locator('.card[data-owner="resident"]')
    field = card.get_by_label("A command in words")
    field.fill(NASTY)
    field.press("Enter")
    expect(card).to_contain_text("Refused")
    expect(field).to_have_value(NASTY)
    field.fill("Go to the box")
    press(card.get_by_role("button", name="Say"))
    expect(card).to_contain_text("Which do you mean")
    expect(field).to_have_value("")
    assert axe_faults(page) == []
    press(card.get_by_role("button", name="the blue box"))
    expect(card).to_contain_text("Understood: rosie goes to the blue box.")
    assert lab.json("task", "why", "words-rosie")["state"] == "running"
