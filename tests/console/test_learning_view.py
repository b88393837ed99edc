"""The Learning page in a real browser."""

import os
import re
import signal

from lab import ROOT
from pages import axe_faults, go, visit
from playwright.sync_api import expect


def test_it_says_what_was_learned_and_predicted_and_keeps_that_while_the_learner_is_down(lab, page):
    lab.spawn("up", ROOT / "configs" / "push.yaml", "--ecology", "default")
    console = visit(lab, page)
    go(page, "Learning")
    expect(page.locator(".camera img")).to_have_count(2)
    paper = page.locator(".cards .card", has_text="CrossModalLVQ")
    expect(paper.locator("svg").first.locator("circle:has(title)")).to_have_count(200)
    expect(paper.locator("svg").first.locator("polyline").nth(2)).to_be_attached()
    expect(paper.locator("polyline").last).to_have_attribute("points", re.compile(r"\d \d"))
    expect(paper.get_by_role("img").first).to_have_accessible_name(re.compile("A dot stands for"))
    expect(paper.get_by_role("img").first).to_contain_text("class 0")
    cards = page.locator(".cards")
    expect(cards).to_contain_text("it expects class")
    expect(cards).to_contain_text(re.compile(r"Expected: class \d.*Happened: class \d", re.S))
    expect(cards).to_contain_text(re.compile(r"Class \d: moves (far|a short way)"))
    expect(cards.locator(".line", has_text="Example: episode").first.locator("img")).to_be_visible()
    classes, predictions = (cards.locator(".card").nth(index).bounding_box() for index in (0, 1))
    assert classes["y"] == predictions["y"]

    # This console has never seen the learner run.
    console.json("POST", "/components/learner/stop")
    console.process.terminate()
    console.process.wait()
    console = visit(lab, page)
    go(page, "Learning")
    expect(cards).to_contain_text("learner is not running (stopped)")
    expect(cards).to_contain_text("Example: episode")
    expect(cards).to_contain_text("Now: no prediction")
    assert axe_faults(page) == []

    os.kill(console.json("GET", "/components/learner")["pid"], signal.SIGKILL)
    expect(cards).to_contain_text(re.compile(r"learner is not running \((lost|restarting|starting)\).*Example", re.S))
