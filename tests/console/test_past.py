"""The time slider, plots that reach back, the audit list, and reloading from the page."""

import re
import time

from lab import wait_for
from pages import axe_faults, control, go, node, press, visit
from playwright.sync_api import expect
from showroom import HOUSEHOLD, Console, up


def test_the_slider_shows_the_graph_tasks_and_values_as_they_were(lab, page):
    ecology = up(lab, HOUSEHOLD)
    earlier = Console(lab)

    def watch_uses(name):
        return name in earlier.json("GET", "/tuples?pattern=*/@task/watch")[0]["value"]["components"]

    def pause():
        time.sleep(1.5)  # the slider's marks are steps of a moment
        moment = time.time()
        time.sleep(0.5)
        return moment

    wait_for(lambda: watch_uses("wall"))
    before = pause()
    earlier.json("PUT", "/tuples/barometer/pressure", {"value": 1013.4})
    earlier.json("PUT", "/tuples/lamp/state", {"value": True})
    earlier.json("PUT", "/tuples/wall/mode", {"value": "raises"})
    wait_for(lambda: watch_uses("spare"))
    after = pause()
    earlier.json("PUT", "/tuples/wall/mode", {"value": "works"})
    for process in (earlier.process, ecology):
        process.terminate()
        process.wait()

    up(lab, HOUSEHOLD)
    console = visit(lab, page)
    page.goto(f"{console.root}/home?at={before}")
    lamp, slider = control(page, "past lamp/state"), page.get_by_role("slider", name="Time")

    def turn(to):
        slider.evaluate("(input, to) => { input.value = to; input.dispatchEvent(new Event('input')); }", to)

    expect(lamp.locator(".shown")).to_have_text("off")
    expect(page.locator(".content").get_by_role("switch")).to_have_count(0)
    for kind, words in (("command", "console .*: set"), ("failure", "wall"), ("repair", "wall")):
        expect(
            page.locator(".marks").get_by_title(re.compile(words)).and_(page.locator(f".{kind}")).first
        ).to_be_attached()
    assert axe_faults(page) == []
    turn(after)
    expect(lamp.locator(".shown")).to_have_text("on")

    go(page, "Tasks")
    watch = page.locator(".task", has=page.get_by_text("watch", exact=True))
    expect(watch.locator(".chip")).to_have_text(["spare"])
    expect(page.locator(".timeline")).to_contain_text("spare replaced wall")
    turn(before)
    expect(watch.locator(".chip")).to_have_text(["wall"])
    expect(page.locator(".timeline", has_text="spare replaced wall")).to_have_count(0)
    go(page, "Ecology")
    expect(node(page, "wall")).to_have_class(re.compile("running"))
    expect(page.locator('.edge[data-link^="wall/reading → heat.living"]')).to_be_attached()
    turn(after)
    expect(node(page, "wall")).to_have_class(re.compile("failed|starting"))

    page.get_by_role("button", name="Back to now").click()
    go(page, "Audit")
    page.get_by_placeholder("Filter by who").fill("lamp/state console")
    expect(page.locator(".audit tbody tr")).to_have_text([re.compile("set lamp/state.*true.*done")])
    page.goto(f"{console.root}/tuples?open=barometer/pressure")
    expect(page.locator(".closeup :is(.high, .low)")).to_have_text(["1013.4", "1013.2"])


def test_a_reload_does_what_its_preview_said_and_leaves_the_file_alone(lab, page):
    text = "ecology: default\ncomponents:\n  wall: {use: parts:Thermometer}\n"
    up(lab, text)
    visit(lab, page)
    page.get_by_role("link", name="Reload the file").click()
    card, button = page.locator(".reload"), page.get_by_role("button", name="Reload", exact=True)
    expect(card).to_contain_text("The file is as it runs")
    lab.write("home.yaml", text + "  spare: {use: parts:Thermometer, with: {rom: hall}}\n")
    expect(card).to_contain_text(re.compile('home.yaml:4.*Did you mean "room"'))
    expect(button).to_have_count(0)

    file = lab.write("home.yaml", text + "  spare: {use: parts:Thermometer}  # in the hall\n")
    written = file.read_bytes(), file.stat().st_mtime_ns
    expect(button).to_be_visible()
    expect(card.locator(".lines")).to_contain_text("spare")
    assert axe_faults(page) == []
    assert "spare" not in [row["name"] for row in lab.json("ls")]
    press(button)
    expect(card).to_contain_text("Confirmed")
    expect(card).to_contain_text("The file is as it runs")
    go(page, "Ecology")
    expect(node(page, "spare")).to_have_class(re.compile("running"))
    assert (file.read_bytes(), file.stat().st_mtime_ns) == written
