"""Signing in, addresses, search, folding, the keyboard and screen readers."""

import json
import re

import pytest
from lab import SOAK, sized, wait_for
from pages import axe_faults, control, go, node, press, visit
from playwright.sync_api import expect
from showroom import HOUSEHOLD, Console, heard, up

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 740}
VIEWS = {
    "/home": ".room-card .switch",
    "/ecology?open=gate": ".action",
    "/tasks": ".task .chip",
    "/tuples?open=barometer/pressure": ".closeup svg",
    "/floor": ".empty",
    "/audit": ".audit td",
    "/hosts": ".host td",
    "/trouble": ".empty",
    "/reload": ".reload",
}


def test_a_visitor_signs_in_searches_and_goes_back(lab, page):
    up(lab, HOUSEHOLD)
    console = Console(lab)
    page.goto(f"{console.root}/tuples")
    assert axe_faults(page) == []
    for pasted in ("wrong", f" {console.url} "):
        page.get_by_label("Token").fill(pasted)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page).to_have_url(f"{console.root}/tuples")

    search, window = page.get_by_placeholder("Search"), "livingroom%2Fwindow"
    for words, found in (("livingroom/window state", window), ("Locked", "lock"), ("YARD", "gate")):
        search.fill(words)
        expect(page.locator(f'.tuple:not([data-address="{found}/state"])')).to_have_count(0)
        expect(page.locator(".tuple")).to_have_count(1)
    search.fill("livingroom/window")
    page.locator(f'[data-address="{window}/state"]').click()
    expect(page.locator(".inspector .title")).to_have_text("livingroom/window")
    assert "%2F" not in page.locator("body").inner_text()

    pid = console.json("GET", "/tuples/lamp/@member")["value"]["pid"]
    page.get_by_role("button", name="Restart process").click()
    expect(page.get_by_role("dialog")).to_contain_text("in the same process")
    press(page.get_by_role("dialog").get_by_role("button", name="Restart process"))
    expect(page.locator(".inspector .outcome")).to_contain_text("Confirmed")
    wait_for(lambda: [pid] != [t["value"]["pid"] for t in console.json("GET", "/tuples?pattern=lamp/@member")] != [])

    go(page, "Hosts")
    expect(page).to_have_url(f"{console.root}/hosts")
    page.go_back()
    expect(page.locator(".inspector .title")).to_have_text("livingroom/window")
    page.reload()
    expect(search).to_have_value("livingroom/window")
    expect(page.locator(".inspector .title")).to_have_text("livingroom/window")
    page.go_back()
    expect(page.locator(".inspector")).to_be_hidden()

    page.set_viewport_size(PHONE)
    page.goto(console.root)
    expect(page).to_have_title(re.compile("Home"))
    lab.member("meter", "for end in 'ab': me.put('sensor/living_room_window_left/' * 2 + end, 1)")
    page.goto(f"{console.root}/tuples?search=living_room_window")
    expect(page.locator(".tuple .key")).to_have_count(2)
    assert page.locator(".tuple .key").evaluate_all("keys => keys.every((key) => key.scrollWidth <= key.clientWidth)")


@pytest.mark.long
def test_every_view_suits_a_screen_reader_and_the_keyboard(lab, page):
    def tab_to(target):
        expect(target).to_be_enabled()
        for _ in range(80):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    def use(target, key="Enter"):
        tab_to(target)
        page.keyboard.press(key)

    up(lab, HOUSEHOLD)
    console = visit(lab, page)
    use(node(page, "lamp"))
    use(control(page, "lamp/state").get_by_role("switch"), "Space")
    wait_for(lambda: heard(lab, "lamp") == ["True"])
    page.keyboard.press("Escape")
    expect(node(page, "lamp")).to_be_focused()
    use(page.locator("nav").get_by_role("link", name="Home"))
    use(control(page, "lock/state").get_by_role("button", name="Unlock"))
    assert axe_faults(page) == []
    use(page.get_by_role("dialog").get_by_role("button", name="Unlock"))
    wait_for(lambda: heard(lab, "lock") == ["False"])
    use(page.get_by_role("button", name="Look at the past"))
    use(page.get_by_role("slider", name="Time"), "Home")
    expect(page.locator(".content .empty")).to_be_visible()

    looks = [(LAPTOP, "light"), (PHONE, "dark"), (LAPTOP, "dark"), (PHONE, "light")]
    for size, scheme in looks if SOAK else looks[:2]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        for path, part in VIEWS.items():
            page.evaluate("path => { history.pushState(null, '', path); dispatchEvent(new Event('popstate')); }", path)
            expect(page).to_have_title(re.compile(path[1:5], re.IGNORECASE))
            expect(page.locator(part).first).to_be_attached()
            assert axe_faults(page) == [], (path, size, scheme)
            assert page.locator(".content").evaluate("(part) => part.scrollWidth <= part.clientWidth"), (path, size)
    assert "Traceback" not in console.process.output()


@pytest.mark.long
def test_a_large_graph_is_folded_by_room_by_device_and_by_each(lab, page):
    rooms = max(25, sized(334))
    components = {"lights": {"use": "home_parts:Lights", "each": "room", "device": "logic"}}
    for number in range(rooms):
        for name, use, type in (("motion", "Sensor", "Motion"), ("lamp", "Switch", "Light")):
            settings = {"type": type, "room": f"r{number}"}
            components[f"{name}{number}"] = {"use": f"home_parts:{use}", "with": settings, "device": f"{name}s"}
    tasks = {"light": {"each": "room", "want": [{"type": "Flag", "room": "<room>"}], "start": True}}
    up(lab, json.dumps({"ecology": "default", "components": components, "tasks": tasks}))
    visit(lab, page)
    expect(page.locator('.node.running[data-name^="/room:"]', has_text="3 components")).to_have_count(rooms)
    node(page, "/room:r7").click()
    expect(page.locator(".node .name")).to_have_text(["lamp7", "lights.r7", "motion7"])
    page.go_back()
    expect(node(page, "/room:r7")).to_be_attached()
    page.get_by_role("link", name="device").click()
    expect(node(page, "/device:lamps")).to_contain_text(f"{rooms} components")
    expect(page.locator(".edge")).to_have_count(2)
    page.get_by_role("link", name="nothing").click()
    expect(node(page, "/each:lights")).to_contain_text(f"{rooms} instances")
