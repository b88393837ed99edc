"""The services that reach a person's phone, through apprise. Their URLs are secrets, and never leave this file."""

import logging
import re
from dataclasses import dataclass, field
from typing import Any

import peis

_PATIENCE = 30.0


@dataclass
class Service:
    name: str  # such as "notify 1 (Telegram)"
    _apprise: Any = field(repr=False)

    def send(self, text: str) -> str | None:
        """Return why the service did not take a message, or None if it did. This blocks."""
        result = self._apprise.notify(text, body_format="text", timeout=_PATIENCE)
        if result:
            return None
        # Its own words may hold a part of the URL, so only these facts are taken from them.
        said = " ".join(each.message for each in result.logs())
        if status := re.search(r"error=([1-5]\d\d)\b", said):
            return f"it answered with HTTP status {status[1]}"
        return (
            "it is out of reach" if re.search("connection|timed? ?out", said, re.I) else "it did not take the message"
        )


def services(urls: list[str]) -> list[Service]:
    """Check the URLs, and connect to nothing. An empty one is left out."""
    if not (given := {number: url.strip() for number, url in enumerate(urls, 1) if url.strip()}):
        return []
    try:
        import apprise
    except ImportError:
        raise peis.Invalid('apprise is missing. Install it with: pip install "peis-ecology[notify]"') from None
    for library in ("apprise", "urllib3"):  # both log URLs when something goes wrong
        logging.getLogger(library).propagate = False
    found = []
    for number, url in given.items():
        if (plug_in := apprise.Apprise.instantiate(url)) is None:
            raise peis.Invalid(f"entry {number} of `notify` is no URL that apprise knows, such as ntfys://HOST/TOPIC")
        sender = apprise.Apprise()
        sender.add(plug_in)
        found.append(Service(f"notify {number} ({plug_in.service_name})", sender))
    return found
