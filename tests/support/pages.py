"""Ways to find one's way about the console in a browser."""

import shutil
import time

import pytest
from browser import chromium
from lab import ROOT, missing, need_program
from showroom import Console

SERIOUS = ("serious", "critical")


def open_browser():
    """Chromium's headless shell has the same engine, and saves the work of windows that nobody sees."""
    program = "chromium-headless-shell" if shutil.which("chromium-headless-shell") else "chromium"
    need_program(program)
    return chromium(program)


def visit(lab, page, *options):
    console = Console(lab, *options)
    page.goto(console.url)
    lab.cleanups.callback(lambda: "Traceback" in console.process.output() and pytest.fail(console.process.output()))
    return console


def go(page, view):
    page.locator("nav").get_by_role("link", name=view).click()


def node(page, name):
    return page.locator(f'.node[data-name="{name}"]')


def control(page, key):
    return page.locator(f'.control[data-key="{key}"]')


def press(button):
    """Press it as a person does who means a new command, and is not finishing a double click."""
    button.page.wait_for_timeout(650)
    button.click()


def double_click(button, apart):
    """Click one spot twice, whatever is there by the second time. The browser is not told that they belong together."""
    page = button.page
    page.wait_for_timeout(650)
    button.click(trial=True)
    box = button.bounding_box()
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left", "clickCount": 1}
    devtools, began = page.context.new_cdp_session(page), time.time()
    for at in (began, began + apart):  # each has the time of the hand, however late a busy machine delivers it
        page.wait_for_timeout(max(0, at - time.time()) * 1000)
        for type in ("mousePressed", "mouseReleased"):
            devtools.send("Input.dispatchMouseEvent", spot | {"type": type, "timestamp": at})


def axe_faults(page):
    """Return what axe-core finds serious or critical in the page as it is."""
    script = ROOT / ".venv" / "viewer" / "node_modules" / "axe-core" / "axe.min.js"
    if not script.exists():
        missing("axe-core, which `make test` installs")
    if not page.evaluate("'axe' in window"):
        page.evaluate(script.read_text("utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(each["id"], node["html"][:200]) for each in found for node in each["nodes"] if each["impact"] in SERIOUS]
