"""The console's one control, in a real browser: each press is at most one command, and its outcome is true."""

import os
import re
import signal
from urllib.parse import urlsplit

import pytest
from broker import Broker
from cable import Cable
from lab import SOAK, wait_for
from pages import control, double_click, go, press, visit
from playwright.sync_api import expect
from showroom import HOUSEHOLD, Console, heard, up

from peis.console.commands import caution

APART = (0.1, 0.2, 0.3, 0.45) if SOAK else (0.1, 0.45)


def pid_of(console, name):
    return console.json("GET", f"/tuples/{name}/@member")["value"]["pid"]


def acts(console, verb):
    return [each["address"] for each in console.json("GET", "/audit") if each["verb"] == verb]


def confirm(page, label):
    press(page.get_by_role("dialog").get_by_role("button", name=label))


def outcome(page, key):
    return control(page, key).locator(".outcome")


@pytest.mark.long
def test_a_double_click_is_one_command_whatever_lies_under_the_second_click(lab, page):
    up(lab, HOUSEHOLD)
    console = visit(lab, page)
    go(page, "Home")
    lamp, task, lock = control(page, "lamp/state"), control(page, "task watch"), control(page, "lock/state")
    for done, apart in enumerate(APART):
        double_click(lamp.get_by_role("switch"), apart)
        expect(lamp.locator(".shown")).to_have_text("off" if done % 2 else "on")
        expect(lamp).to_contain_text("Confirmed")
        assert heard(lab, "lamp") == ["True", "False", "True", "False"][: done + 1]

        double_click(task.get_by_role("button", name="Stop"), apart)
        expect(task.locator(".shown")).to_have_text("stopped")
        expect(task).to_contain_text("Confirmed")
        press(task.get_by_role("button", name="Start"))
        expect(task.locator(".shown")).to_have_text("running")

    double_click(lock.get_by_role("button", name="Unlock"), APART[0])
    expect(page.get_by_role("dialog")).to_contain_text("Unlock lock?")
    double_click(page.get_by_role("dialog").get_by_role("button", name="Unlock"), APART[-1])
    expect(lock.locator(".shown")).to_have_text("unlocked")
    assert heard(lab, "lock") == ["False"]

    asking = [lab.spawn("call", "resident/ask", "act=Emptying", f"text=bin {n}", "--timeout", "100") for n in "ab"]
    accept = page.get_by_role("button", name="Accept")
    expect(accept).to_have_count(2)
    double_click(accept.first, APART[-1])
    expect(page.locator(".tray")).to_contain_text(re.compile("Accept: bin . Confirmed"))
    press(page.get_by_role("button", name="Decline"))
    assert sorted((each.wait(), each.output()) for each in asking) == [(0, "false\n"), (0, "true\n")]

    page.goto(f"{console.root}/tuples?open=barometer/pressure")
    pressure = control(page, "barometer/pressure")
    pressure.get_by_role("textbox").fill("1000")
    double_click(pressure.get_by_role("button", name="Set"), APART[-1])
    expect(pressure.locator(".shown")).to_have_text("1000 hPa")
    pressure.get_by_role("textbox").fill("1001")
    pressure.get_by_role("textbox").press("Enter")
    expect(pressure.locator(".shown")).to_have_text("1001 hPa")

    page.goto(f"{console.root}/tuples?open=gate")
    double_click(control(page, "call gate/say").get_by_role("button", name="Call"), APART[-1])
    confirm(page, "Call")
    expect(outcome(page, "call gate/say")).to_contain_text("hello")
    double_click(control(page, "gate").get_by_role("button", name="Stop"), APART[-1])  # as a camera's Break
    expect(control(page, "gate").get_by_role("button", name="Start", exact=True)).to_be_visible()
    wait_for(lambda: "gate" in acts(console, "stop"))
    assert acts(console, "set").count("barometer/pressure") == 2
    assert acts(console, "call").count("gate/say") == 1
    assert len(acts(console, "start")) == len(APART)


def test_a_switch_shows_the_lamp_and_not_the_wish(lab, page):
    up(lab, HOUSEHOLD)
    page.set_viewport_size({"width": 390, "height": 844})
    console = visit(lab, page)
    lamp = control(page, "lamp/state")
    expect(lamp.locator(".shown")).to_have_text("off")
    lamp.evaluate("""(form) => {
        window.seen = [];
        const note = () => seen.push([".shown", ".outcome"].map((part) => form.querySelector(part)?.textContent));
        new MutationObserver(note).observe(form, { subtree: true, childList: true, characterData: true });
    }""")
    lamp.get_by_role("switch").click()
    expect(lamp.get_by_role("switch")).to_be_checked()
    expect(lamp).to_contain_text("Confirmed")
    seen = page.evaluate("seen")
    assert seen[0] == ["off", "Pending…"] and seen[-1][0] == "on"

    page.wait_for_timeout(1600)  # after which a change is no longer taken for the command's own
    console.json("PUT", "/tuples/lamp/state", {"value": False})
    expect(lamp.get_by_role("switch")).not_to_be_checked()
    assert "Confirmed" not in lamp.inner_text()

    console.json("PUT", "/tuples/lamp/fault", {"value": "deaf"})
    lamp.get_by_role("switch").click()
    press(control(page, "lock/state").get_by_role("button", name="Unlock"))
    confirm(page, "Cancel")
    control(page, "dimmer/brightness").get_by_role("slider").press("End")
    page.keyboard.press("Enter")
    wait_for(lambda: heard(lab, "dimmer") == ["100.0"])
    press(control(page, "heater/state").get_by_role("switch"))
    expect(page.get_by_role("dialog")).to_contain_text("That overrules heat.living")
    page.keyboard.press("Escape")
    expect(lamp).to_contain_text(re.compile("Outcome unknown .* still showed “off”"))
    expect(lamp.get_by_role("switch")).not_to_be_checked()
    assert heard(lab, "lock") == [] and "True" not in heard(lab, "heater")

    console.json("PUT", "/tuples/lamp/fault", {"value": "offline"})
    expect(lamp.locator(".shown")).to_have_text("unknown")
    expect(lamp).to_contain_text("it is unplugged")
    expect(lamp.get_by_role("switch")).to_have_count(0)
    press(lamp.get_by_role("button", name="On", exact=True))
    expect(lamp).to_contain_text("Refused")


def test_a_command_in_a_cut_or_from_a_sleeping_tab_never_arrives_late(lab, page):
    up(lab, HOUSEHOLD)
    console = Console(lab)
    port = urlsplit(console.root).port
    cable = Cable(lab, port)
    page.goto(console.url.replace(str(port), str(cable.port), 1).replace("/?", "/home?"))
    lamp = control(page, "lamp/state")
    switch, health = lamp.get_by_role("switch"), page.locator(".health")

    def cut_and_press(**how):
        expect(switch).to_be_enabled()
        page.wait_for_timeout(650)
        cable.cut(**how)
        switch.dispatch_event("click")  # at once, before the page can know
        expect(lamp).to_contain_text("Outcome unknown")
        expect(health).to_have_text("not connected")
        expect(switch).to_be_disabled()
        expect(lamp.locator(".shown")).to_have_text("unknown")

    for seconds in (4, 20) if SOAK else (4,):
        cut_and_press()
        page.wait_for_timeout((seconds - 3) * 1000)
        cable.mend()
        expect(lamp).to_contain_text(re.compile("Not sent .* nothing was done"))
        expect(lamp.locator(".shown")).to_have_text("off")

    cut_and_press(only_answers=True)
    cable.mend()
    expect(page.locator(".outcome.confirmed")).to_be_visible()
    expect(switch).to_be_checked()
    assert heard(lab, "lamp") == ["True"]

    # On waking, the tab still has the picture from before it slept.
    asleep = "const until = Date.now() + 3000; while (Date.now() < until);"
    wake = switch.evaluate(f"async (button) => {{ {asleep} button.click(); await 0; return button.disabled; }}")
    assert wake is True
    expect(switch).to_be_enabled()
    press(switch)
    expect(switch).not_to_be_checked()
    assert heard(lab, "lamp") == ["True", "False"]


@pytest.mark.parametrize("blow", [signal.SIGSTOP, pytest.param(signal.SIGKILL, marks=pytest.mark.soak)])
def test_an_outcome_outlives_its_device_its_panel_and_the_page(lab, page, blow):
    up(lab, HOUSEHOLD)
    console = visit(lab, page)
    go(page, "Home")
    gate, pid = control(page, "gate/state"), pid_of(console, "gate")
    gate.get_by_role("button", name="Close").click()
    wait_for(lambda: heard(lab, "gate") == ["close"])
    os.kill(pid, blow)
    try:
        expect(gate).to_contain_text("Outcome unknown")
        go(page, "Hosts")
        page.reload()
        expect(page.locator(".tray")).to_contain_text("Close gate Outcome unknown")
    finally:
        if blow == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
    page.locator(".tray").get_by_role("button", name="Dismiss").click()
    expect(page.locator(".outcome")).to_have_count(0)
    assert heard(lab, "gate") == ["close"]


def test_a_form_sends_what_it_shows(lab, page):
    up(lab, HOUSEHOLD)
    console = visit(lab, page)
    page.goto(f"{console.root}/ecology?open=gate")
    form = control(page, "call gate/say")

    def says(expected):
        form.get_by_label("times").press("Enter")
        confirm(page, "Call")
        expect(form.locator(".outcome")).to_contain_text(expected)

    form.get_by_label("text").fill("")
    says("('', 2.0, 'low')")
    form.get_by_role("checkbox", name="None").check()
    says("('', 2.0, None)")
    for typed, refusal in (("", "needs a value"), ("inf", "finite"), ("", "needs a value"), ("1e999", "finite")):
        form.get_by_label("times").fill(typed)
        says(refusal)

    go(page, "Tasks")
    new, card = control(page, "new task"), page.locator(".task", has=page.get_by_text("mine", exact=True))
    new.get_by_label("Name").fill("warm")
    new.get_by_label("Wanted outputs").fill("Temperature")
    page.keyboard.press("Enter")
    expect(new).to_contain_text("there is a task of that name already")
    refusal = console.json("POST", "/tasks/warm/start", {"want": ["Temperature"]}, status=409)
    assert "for each room" in refusal["error"]
    new.get_by_label("Name").fill("mine")
    new.get_by_label("Wanted outputs").fill("Temperature(max_age=5)")
    page.keyboard.press("Enter")
    expect(new).to_contain_text(re.compile("Refused .*max_age"))
    new.get_by_label("Wanted outputs").fill("""Temperature(room="living"), Humidity, Pressure(room='living')""")
    page.keyboard.press("Enter")
    expect(card.locator(".lack")).to_contain_text(["Humidity"])
    card.get_by_label("Wanted outputs").fill("Comfort(room=livng)")
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Wants Comfort(room=livng)")
    assert "warm" not in card.locator(".lack").inner_text()
    card.get_by_label("Wanted outputs").fill('Temperature(room="living")')
    page.keyboard.press("Enter")
    expect(card.locator(".head .state")).to_have_text("running")
    console.json("POST", "/tasks/mine/start", {"want": ["Pressure"], "until": {"lamp/state": True}})
    expect(card.get_by_label("Wanted outputs")).to_have_value("Pressure")
    card.get_by_label("Wanted outputs").fill("Temperature")
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Wants Temperature")
    console.json("PUT", "/tuples/lamp/state", {"value": True})
    expect(card.locator(".head .state")).to_have_text("done")
    press(card.get_by_role("button", name="Remove"))
    confirm(page, "Remove")
    expect(card).to_have_count(0)


def test_a_bridges_device_is_confirmed_only_by_its_own_word_and_a_change_of_mind_is_sent(lab, page):
    broker = Broker(lab)
    broker.announce("lock", "front", "lock", area="Hall", cmd_t="front/set", name=None)
    broker.announce("cover", "garage", "cover", area="Hall", cmd_t="garage/set", name=None)
    broker.announce("climate", "trv", "climate", area="Hall", temp_cmd_t="trv/set", temp_stat_t="trv/t", name=None)
    online = {f"{name}/status": "online" for name in ("front", "garage", "trv")}
    for topic, state in (online | {"front/lock": "LOCKED", "garage/cover": "open", "trv/t": "26"}).items():
        broker.send(topic, state, retain=True)
    broker.up()
    visit(lab, page)
    go(page, "Home")
    lock, garage, valve = (page.locator(".control", has_text=name) for name in ("front", "garage", "26 °C"))
    expect(garage.get_by_role("button")).to_have_text(["garage", "Open", "Close", "Stop"])
    expect(valve.get_by_role("textbox")).to_be_visible()
    places = [each.bounding_box()["y"] for each in (lock, garage, valve)]

    garage.get_by_role("button", name="Close").click()
    garage.get_by_role("button", name="Stop").click()
    wait_for(lambda: broker.got("garage/set") == ["CLOSE", "STOP"])
    expect(garage).to_contain_text("cannot tell what the device did")
    press(garage.get_by_role("button", name="Close"))
    valve.get_by_role("textbox").fill("26.5")
    page.keyboard.press("Enter")
    wait_for(lambda: broker.got("trv/set"))
    broker.send("trv/t", "26")

    press(lock.get_by_role("button", name="Unlock"))
    confirm(page, "Unlock")
    press(lock.get_by_role("button", name="Lock", exact=True))
    wait_for(lambda: broker.got("front/set") == ["UNLOCK", "LOCK"])
    expect(garage).to_contain_text(re.compile("Outcome unknown .* still showed “open”"))
    expect(valve).to_contain_text(re.compile("Outcome unknown .* still showed “26”"))
    assert [each.bounding_box()["y"] for each in (lock, garage, valve)] == places

    press(garage.get_by_role("button", name="Close"))
    wait_for(lambda: len(broker.got("garage/set")) == 4)
    broker.send("garage/cover", "closed")
    expect(garage).to_contain_text("Confirmed")


@pytest.mark.parametrize(
    ("action", "types", "asks"),
    [
        ("carport/toggle", {"Cover"}, True),
        ("entrance/release", {"Open"}, True),
        ("alarm/turn_off", {"Switch"}, True),
        ("front/lock_release", {"Locked"}, True),
        ("garage/toggle", {"Cover", "Light"}, True),
        ("front/lock", {"Locked"}, False),
        ("garage/close", {"Cover"}, False),
        ("bedroom blind/open", {"Cover"}, False),
        ("garage lamp/toggle", {"Light"}, False),
    ],
)
def test_what_lets_someone_in_asks_first(action, types, asks):
    assert caution.before_call(action, types) is asks
