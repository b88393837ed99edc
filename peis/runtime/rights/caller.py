"""Who asks: as an action sees it, and as a program that speaks for others says it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from peis.errors import Invalid
from peis.runtime.rights.role import Role


class Caller(NamedTuple):
    """Someone who sets a tuple or calls an action.

    With a `role`, the `name` is that of a granted key, a token or a site, and has been proved. With none, the caller
    has the ecology's key, and the name is its own word.
    """

    name: str
    role: Role | None


serving: ContextVar[Caller | None] = ContextVar("serving", default=None)
speaking_for: ContextVar[Caller | None] = ContextVar("speaking_for", default=None)
lends_claims: ContextVar[bool] = ContextVar("lends_claims", default=False)


def caller() -> Caller | None:
    """In an action or an `accept` method, return who called. It is `None` for a component's `Command`."""
    return serving.get()


def forget_caller() -> None:
    """A task inherits from whatever set it off, which may be somebody's request."""
    if serving.get() or speaking_for.get():
        serving.set(None)
        speaking_for.set(None)


def callers_name() -> str:
    return found.name if (found := serving.get()) else ""


@contextmanager
def on_behalf_of(who: Caller, *, as_agent: bool = False) -> Iterator[None]:
    """Within this, owners hold each `set`, `call` and start of a task to that caller's role, and audit it so.

    With `as_agent`, what this member commands or has booked is taken to be held for that caller, who may then use it.
    """
    if not (isinstance(who, Caller) and isinstance(who.role, Role | None)):
        raise Invalid("on_behalf_of takes a peis.Caller, whose role is one of `me.roles`")
    token, lent = speaking_for.set(who), lends_claims.set(as_agent)
    try:
        yield
    finally:
        speaking_for.reset(token)
        lends_claims.reset(lent)
