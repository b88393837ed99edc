"""The console's views, by their paths."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from peis.console.panels import registered
from peis.console.views.audit import AuditView
from peis.console.views.ecology import EcologyView
from peis.console.views.floor import FloorView
from peis.console.views.home import HomeView
from peis.console.views.hosts import HostsView
from peis.console.views.plug_in import PlugInView
from peis.console.views.reload import ReloadView
from peis.console.views.tasks import TasksView
from peis.console.views.trouble import TroubleView
from peis.console.views.tuples import TuplesView
from peis.console.widgets import PHONE, Refreshable, Tab
from peis.panels import EVERYWHERE, FLOOR_PLAN, HOME, TASKS, Page

ECOLOGY, HOSTS, RELOAD, TROUBLE = "/ecology", "/hosts", "/reload", "/trouble"


class Entry(NamedTuple):
    page: Page
    view: Callable[[Tab], Refreshable]
    has_past: bool = False  # the time slider works on it
    is_listed: bool = True


@functools.cache
def entries() -> dict[str, Entry]:
    """Return them in the menu's order."""
    found = {
        "/home": Entry(HOME, HomeView, has_past=True),
        ECOLOGY: Entry(Page("Ecology", "hub"), EcologyView, has_past=True),
        "/tasks": Entry(TASKS, TasksView, has_past=True),
        "/tuples": Entry(Page("Tuples", "data_object"), TuplesView, has_past=True),
        "/floor": Entry(FLOOR_PLAN, FloorView),
    }
    own = {registered.path_of(page) for page in (HOME, TASKS, FLOOR_PLAN, EVERYWHERE)}
    for page in registered.pages():
        if (path := registered.path_of(page)) not in own:
            found[path] = Entry(page, functools.partial(PlugInView, page))
    return found | {
        "/audit": Entry(Page("Audit", "receipt_long"), AuditView, has_past=True),
        HOSTS: Entry(Page("Hosts", "dns"), HostsView),
        TROUBLE: Entry(Page("Trouble"), TroubleView, is_listed=False),
        RELOAD: Entry(Page("Reload"), ReloadView, is_listed=False),
    }


def first(width: int) -> str:
    return "/home" if width < PHONE else ECOLOGY
