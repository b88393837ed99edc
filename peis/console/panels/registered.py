"""The panels that installed packages register, and the pages that they ask for."""

import functools
from typing import Any

from peis import plug_ins
from peis.errors import Invalid
from peis.panels import Page, Panel

GROUP = "peis.panels"

# The console's own pages that have no place for cards, and the paths that are no page.
_TAKEN = (
    "/",
    "/ecology",
    "/tuples",
    "/hosts",
    "/floor",
    "/audit",
    "/trouble",
    "/reload",
    "/api",
    "/metrics",
    "/static",
)


@functools.cache
def panels() -> list[Panel]:
    return [panel for _, each in plug_ins.load_group(GROUP, _read) for panel in each]


def pages() -> list[Page]:
    """Of the pages with one path, the first says how it looks."""
    found: dict[str, Page] = {}
    for panel in panels():
        for page in panel.pages:
            found.setdefault(path_of(page), page)
    return list(found.values())


def panels_on(page: Page) -> list[Panel]:
    return [panel for panel in panels() if path_of(page) in map(path_of, panel.pages)]


def path_of(page: Page) -> str:
    letters = "".join(each if each.isalnum() else " " for each in page.title.casefold())
    return "/" + "-".join(letters.split())


def _read(declared: Any) -> list[Panel]:
    if not isinstance(declared, list | tuple) or not all(isinstance(each, Panel) for each in declared):
        raise Invalid("it must be a list of peis.panels.Panel")
    for panel in declared:
        if not isinstance(panel.type, str) or not callable(panel.draw):
            raise Invalid("a panel takes a type's name and a function")
        if not isinstance(panel.pages, list | tuple) or not all(isinstance(each, Page) for each in panel.pages):
            raise Invalid(f"the pages of the panel for {panel.type} must be a list of peis.panels.Page")
        for page in panel.pages:
            if not all(isinstance(each, str) for each in (page.title, page.icon, page.advice, *page.cameras)):
                raise Invalid("a page's title, icon, advice and cameras must be text")
            if path_of(page) in _TAKEN:
                raise Invalid(f'a page cannot be called "{page.title}"')
    return list(declared)
