"""The page for a visitor who has no valid token."""

import html
from pathlib import Path
from string import Template

_PAGE = Path(__file__).with_name("sign_in.html")


def sign_in_page(reason: str) -> str:
    return Template(_PAGE.read_text("utf-8")).substitute(reason=html.escape(reason.replace("`", "")))


def pasted_token(text: str) -> str:
    """People paste the whole address as often as the token alone."""
    return text.rpartition("token=")[2].partition("&")[0].strip()
