"""Ways to find one's way about the console in a browser."""

import pytest
from showroom import Console


def visit(lab, page, *options):
    console = Console(lab, *options)
    page.goto(console.url)
    lab.cleanups.callback(lambda: "Traceback" in console.process.output() and pytest.fail(console.process.output()))
    return console


def go(page, view):
    page.locator("nav").get_by_text(view).click()


def node(page, name):
    return page.locator(f'.node[data-name="{name}"]')
