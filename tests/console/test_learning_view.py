"""The Learning page in a real browser."""

import re

from lab import ROOT
from pages import go, visit
from playwright.sync_api import expect


def test_the_learning_view_shows_frames_maps_links_and_curves(lab, page):
    lab.spawn("up", ROOT / "configs" / "push.yaml", "--ecology", "default")
    visit(lab, page)
    go(page, "Learning")
    expect(page.locator(".camera img")).to_have_count(2)
    paper = page.locator(".cards .card", has_text="CrossModalLVQ")
    expect(paper.locator("circle")).to_have_count(200)
    expect(paper.locator("svg").first.locator("polyline").nth(2)).to_be_attached()
    expect(paper.locator("polyline").last).to_have_attribute("points", re.compile(r"\d \d"))
    expect(page.locator(".cards")).to_contain_text("expects class")
