"""The system's Chromium, headless, for the console's tests, benchmark and screenshot."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium(program="chromium"):
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=shutil.which(program), args=QUIET)) as browser,
    ):
        yield browser
