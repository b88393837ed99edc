"""The console in a real browser."""

import os
import re
import signal

from lab import wait_for
from pages import control, go, node, press, visit
from playwright.sync_api import expect
from puppet import Puppet
from showroom import HOME, NASTY, ROOMS, Console, up


def link(page, source):
    return page.locator(f'.edge:not(.dropped)[data-link="{source}/reading → stat/temperature"]')


def test_a_task_is_started_repaired_and_explained_and_the_page_outlives_the_ecology(lab, page):
    ecology = up(lab)
    console = visit(lab, page)
    expect(page).to_have_url(console.root + "/")
    go(page, "Tasks")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator(".task")).to_contain_text("Costs 3 in all: proved to be the cheapest")
    expect(page.locator(".task")).to_contain_text("usable, but no cheaper: it costs 5")

    go(page, "Ecology")
    expect(link(page, "wall")).to_contain_text(re.compile(r"\d/s"))
    places = [node(page, name).get_attribute("style") for name in ("wall", "spare", "stat")]
    (lab.folder / "parts.py").rename(lab.folder / "away.py")  # so that it stays down
    os.kill(next(row["pid"] for row in lab.json("ls") if row["name"] == "wall"), signal.SIGKILL)
    expect(link(page, "spare")).to_be_attached()
    expect(link(page, "wall")).not_to_be_attached()
    expect(page.locator(".news")).to_contain_text("spare replaced wall")
    expect(page.locator(".news .cause", has_text="because wall is lost")).to_be_in_viewport()
    expect(node(page, "wall")).to_have_class(re.compile("restarting|crash-loop"))
    assert [node(page, name).get_attribute("style") for name in ("wall", "spare", "stat")] == places
    node(page, "wall").click()
    expect(page.locator(".log")).to_contain_text("its process was killed by SIGKILL")
    (lab.folder / "away.py").rename(lab.folder / "parts.py")

    ecology.terminate()
    ecology.wait()
    expect(page.locator(".health")).to_have_class(re.compile("failed"))
    up(lab)
    expect(link(page, "wall")).to_be_attached()
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(link(page, "spare")).to_be_attached()
    press(page.get_by_role("button", name="Start", exact=True))
    expect(link(page, "wall")).to_be_attached()

    console.process.terminate()
    console.process.wait()
    Console(lab, "--port", console.root.rpartition(":")[2])
    lab.peis("task", "stop", "warm")
    expect(page.locator('.node.idle[data-name="stat"]')).to_be_attached()


def test_forms_set_a_tuple_and_call_an_action(lab, page):
    def value(key):
        return lab.json("get", f"door/{key}")["value"]

    up(lab)
    visit(lab, page)
    go(page, "Tuples")
    page.locator('[data-address="door/speed"]').click()
    form = control(page, "door/speed")
    for typed, outcome in (("7", "expected float <= 1"), ("0.25", "Confirmed")):
        form.get_by_label("speed (from 0 to 1)").fill(typed)
        form.get_by_role("button", name="Set").click()
        expect(form).to_contain_text(outcome)
    expect(page.locator('.content [data-address="door/speed"]')).to_contain_text("0.25")
    expect(page.locator(".closeup .line")).to_be_attached()
    control(page, "door/mode").get_by_role("combobox").select_option("night")
    control(page, "door/mode").get_by_role("button", name="Set").click()
    wait_for(lambda: value("mode") == "night")
    assert "hunter2" not in page.content()

    lab.peis("task", "start", "guard", "--want", "Open")
    page.get_by_label("degrees").fill("90")
    page.get_by_role("checkbox", name="slowly").click()
    page.get_by_role("button", name="Call").click()
    press(page.get_by_role("dialog").get_by_role("button", name="Call"))
    expect(page.locator(".action")).to_contain_text(re.compile("Refused .* the task guard has booked"))
    assert value("state") is False
    press(page.get_by_role("button", name="Force it"))
    press(page.get_by_role("dialog").get_by_role("button", name="Call"))
    expect(page.locator(".action")).to_contain_text("opened 90 degrees slowly")


def test_others_text_stays_text_in_every_view(lab, page):
    lab.write(
        "nasty.py",
        f"""
        import asyncio, numpy, peis
        NASTY = {NASTY!r}
        class Nasty(peis.Component):
            word: str
            pose = peis.Output("Pose", of=NASTY)
            rooms = peis.Output("Rooms")
            picture = peis.Output("Image")
            bad_grid = peis.Output("Grid")
            lamp = peis.Output("Light", room=NASTY)
            def setup(self):
                self.add(NASTY, peis.Writable(str, default=NASTY))
            async def run(self):
                print(NASTY + "</script>")
                self.pose.put({{"x": 1, "y": 1, "heading": 0}})
                self.rooms.put({{"rooms": [{{"name": NASTY, "outline": [[0, 0], [3, 0], [3, 3]]}}]}})
                self.picture.put(numpy.zeros((9, 9, 3), numpy.uint8))
                self.bad_grid.put({{"cells": numpy.zeros(3), "x": float("nan"), "y": 0, "resolution": 1}})
                await asyncio.Future()
            @peis.action
            async def fail(self):
                raise peis.Refused(NASTY)
        """,
    )
    written = NASTY.replace("${", "$${")
    component = f"components:\n  '{NASTY}': {{use: nasty:Nasty, with: {{word: '{written}'}}}}\n"
    up(lab, HOME.replace("components:\n", component) + f"  '{NASTY}': {{want: [Pose], start: true}}")
    visit(lab, page)
    expect(page.locator(".node title", has_text=NASTY)).to_be_attached()
    page.locator(".node", has_text=NASTY).click()
    page.get_by_role("button", name="Call").click()
    for part in (".log", ".outcome.refused", ".inspector .title", ".inspector .rows"):
        expect(page.locator(part)).to_contain_text(NASTY)
    for view, part in (
        ("Home", ".room-card"),
        ("Tasks", ".task"),
        ("Tuples", ".tuple"),
        ("Hosts", ".host td"),
        ("Floor plan", ".robot"),
    ):
        go(page, view)
        expect(page.locator(part, has_text=NASTY).first).to_be_attached()
        assert page.locator("img[onerror]").count() == 0
    expect(page.locator(".plan .label")).to_have_text(NASTY)
    expect(page.locator(".camera img")).to_be_visible()


def test_only_what_is_on_screen_is_subscribed_to_and_stale_values_look_it(lab, page):
    def patterns():
        interests = "(i for p in me.node.space.peers.values() for i in p.interests.values())"
        return member.do(f"[i.pattern for i in {interests} if '@' not in i.pattern or not i.lossy]")

    member = Puppet(lab, "sensor")
    member.do("me.put('a/one', 1); me.put('two', 2)")
    visit(lab, page, "--read-only")
    node(page, "sensor").wait_for()
    assert patterns() == []
    go(page, "Tuples")
    for number in range(5):
        member.do(f"me.put('two', {number + 0.5})")
        expect(page.locator('[data-address="sensor/two"]')).to_contain_text(f"{number + 0.5}")
    expect(page.locator('.stale[data-address="sensor/two"] polyline')).to_be_attached()
    assert patterns() == ["sensor/**"]
    page.get_by_placeholder("Search").fill("ONE")
    expect(page.locator(".tuple")).to_have_count(1)
    wait_for(lambda: patterns() == ["sensor/a/one"])
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    wait_for(lambda: patterns() == [])


def test_forms_follow_their_tuples_and_change_no_value_unasked(lab, page):
    lab.write(
        "odd.py",
        """
        from dataclasses import dataclass
        import peis

        @dataclass
        class Spot:
            x: float
            y: float = 2

        class Odd(peis.Component):
            blob = peis.Writable(bytes, default=b"\\xff")
            stamp = peis.Writable(int, default=1)

            @peis.action
            async def go(self, to: Spot, fast: bool | None = None):
                return repr((to, fast))
        """,
    )
    up(lab, "ecology: default\ncomponents: {a%2Fb: {use: odd:Odd}}")
    console = visit(lab, page)
    node(page, "a%2Fb").click()
    console.json("PUT", "/tuples/a%2Fb/stamp", {"value": 2})
    stamp = page.get_by_role("textbox", name="stamp")
    expect(stamp).to_have_value("2")
    stamp.fill("9007199254740993")
    stamp.press("Enter")
    wait_for(lambda: console.json("GET", "/tuples/a%2Fb/stamp")["value"] == 9007199254740993)
    page.get_by_label("to.x").fill("1.5")
    page.get_by_role("button", name="Call").click()
    expect(page.locator(".action")).to_contain_text("(Spot(x=1.5, y=2.0), None)")


def test_tasks_for_each_room_and_tasks_that_want_nothing(lab, page):
    up(lab, ROOMS)
    visit(lab, page)
    go(page, "Tasks")
    expect(page.locator(".task").first).to_contain_text("Stands for light.bath, light.hall")
    expect(page.get_by_text("→ lights.bath/lamps", exact=True)).to_be_visible()
    expect(page.locator(".task", has_text="night")).not_to_contain_text("Wants")


def test_a_person_chooses_a_task_and_answers_a_request(lab, page):
    person = "  resident: {use: person, with: {can: {Emptying: {}}, contexts: {at home: {offer: [warm]}}}}\ntasks:"
    up(lab, HOME.replace("tasks:", person))
    visit(lab, page)
    go(page, "Tasks")
    page.locator(".cards").get_by_role("button", name="warm").click()
    expect(page.locator(".task")).to_contain_text("running")
    asking = lab.spawn("call", "resident/ask", "act=Emptying", f"text={NASTY}", "--timeout", "60")
    expect(page.locator(".banner")).to_contain_text(NASTY)
    for view in ("Home", "Ecology", "Hosts"):
        go(page, view)
        expect(page).to_have_title(re.compile(view))
        expect(page.get_by_role("button", name="Decline")).to_be_in_viewport()
    press(page.get_by_role("button", name="Decline"))
    assert (asking.wait(), asking.output()) == (0, "false\n")
    expect(page.locator(".banner")).not_to_contain_text(NASTY)
    expect(page.locator(".tray")).to_contain_text(f"Decline: {NASTY} Confirmed")
