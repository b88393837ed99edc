from urllib.parse import urlsplit

import pytest
from lab import PATIENCE
from pages import open_browser
from playwright.sync_api import expect

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A page that must raise nothing, open no dialog, and ask nothing of another machine."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []

    def check(address):
        if urlsplit(address).scheme not in ("data", "blob") and urlsplit(address).hostname != "127.0.0.1":
            faults.append(address)

    page.on("request", lambda request: check(request.url))
    page.on("websocket", lambda socket: check(socket.url))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    page.context.close()
    assert faults == []
