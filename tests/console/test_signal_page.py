"""The map of signals in a real browser."""

from pages import go, visit
from playwright.sync_api import expect
from showroom import NASTY, up


def test_the_map_its_groups_and_its_suggestions_are_shown_as_text(lab, page):
    names = ["hall/motion", "hall/lamp", NASTY]
    value = {
        "signals": [{"name": name, "place": [n / 2, n % 2], "room": None} for n, name in enumerate(names)],
        "groups": [names[:2]],
        "links": [{"leader": names[0], "follower": names[1], "delay": 150, "strength": 0.4}],
        "suggestions": [{"signal": names[1], "room": "hall", "like": names[0]}],
        "still": ["cellar/leak"],
        "span": 86400,
    }
    lab.write(
        "shown.py",
        f"""
        import peis

        class Shown(peis.Component):
            map = peis.Output("SignalMap")

            async def run(self):
                self.map.put({value!r})
                await super().run()
        """,
    )
    up(lab, "ecology: default\ncomponents: {signals: {use: 'shown:Shown'}}")
    visit(lab, page)
    go(page, "Signals")
    expect(page.locator(".cards figure circle")).to_have_count(3)
    for words in ("hall/lamp follows hall/motion by 2.5 min", "hall/lamp may be in hall", "cellar/leak", NASTY):
        expect(page.locator(".cards")).to_contain_text(words)
