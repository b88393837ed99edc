"""`peis.connect`, and the member's methods in a form that waits."""

import atexit
import functools
import logging
import os
import queue
import secrets
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from peis import paths
from peis.ontology.rules import Rules
from peis.runtime.connection.reading import Updates, Values
from peis.runtime.connection.thread import Errands, MemberThread, off_the_loop
from peis.runtime.member.join import default_ecology, is_released_by_signal, join
from peis.runtime.member.member import Member
from peis.runtime.member.tasks import Tasks
from peis.space import loans
from peis.space.address import check_name

P = ParamSpec("P")
T = TypeVar("T")

_connections: dict[tuple[object, str | None], "Connection"] = {}  # by their ecology's folder and the name asked for
_connecting = threading.RLock()


def connect(
    name: str | None = None,
    *,
    ecology: str | None = None,
    device: str | None = None,
    listed: bool = True,
    saves_as: str | None = None,
) -> "Connection":
    """Join an ecology from code that has no `await`, until `close`, the end of a `with`, or the end of the program.

    The name defaults to $PEIS_NAME, or else is made up. Connecting again under the same name returns the connection
    that is open, so a notebook's cell can be run twice.
    """
    name = name if name is not None else os.environ.get("PEIS_NAME")
    ecology = ecology or default_ecology()
    check_name(ecology, "the ecology's name")
    key, options = (paths.folder(ecology), name), (device, listed, saves_as)
    with _connecting:
        earlier = _connections.get(key)
        if earlier and earlier._thread.is_open and earlier._options == options:
            earlier._users += 1
            return earlier
        if earlier:
            earlier.close()
        name = name if name is not None else f"python-{secrets.token_hex(4)}"
        thread = MemberThread(join(name, ecology=ecology, device=device, listed=listed, saves_as=saves_as))
        connection = _connections[key] = Connection(thread, options)
    if is_released_by_signal(name):
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that its `finally` runs
    return connection


@atexit.register
def _close_all() -> None:
    for connection in list(_connections.values()):
        connection.close()


def _waiting(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    """Give a coroutine method a twin that waits."""
    return _on_the_loop(method)  # type: ignore[arg-type]


def _on_the_loop(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def twin(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = self._thread.do(lambda: method(self._twin, *args, **kwargs))
        return result

    return twin


class WaitingTasks:
    """`me.tasks` of a connection: the methods of a member's `tasks`, with no `await`."""

    def __init__(self, thread: MemberThread) -> None:
        self._thread, self._twin = thread, thread.member.tasks

    start = _waiting(Tasks.start)
    stop = _waiting(Tasks.stop)
    remove = _waiting(Tasks.remove)
    wait = _waiting(Tasks.wait)
    run = _waiting(Tasks.run)
    report = _waiting(Tasks.report)
    reports = _waiting(Tasks.reports)


class WaitingRules:
    """`me.rules` of a connection."""

    def __init__(self, thread: MemberThread) -> None:
        self._thread = thread

    def current(self) -> Rules:
        """Return the rules that bind this member now."""
        return self._thread.do(lambda: self._thread.member.rules.current())


class Connection:
    """What `peis.connect` returns. It has the methods of a `Member`, with no `await`, and any thread may use it.

    Ctrl-C cancels the `call` or whatever else is being waited for, and leaves the connection open.
    """

    def __init__(self, thread: MemberThread, options: object) -> None:
        self._thread, self._twin, self._options = thread, thread.member, options
        self._users = 1
        self.member = thread.member
        """The member itself, for an `async def` that you `serve`. Use it nowhere else."""
        self.name, self.ecology = thread.member.name, thread.member.ecology
        self.tasks = WaitingTasks(thread)
        """Starts, stops and awaits tasks."""
        self.rules = WaitingRules(thread)
        """The rules that are in force."""

    now = _on_the_loop(Member.now)
    put = _on_the_loop(Member.put)
    is_read = _on_the_loop(Member.is_read)
    command = _on_the_loop(Member.command)
    save = _waiting(Member.save)
    emit = _waiting(Member.emit)
    get = _waiting(Member.get)
    find = _waiting(Member.find)
    set = _waiting(Member.set)

    def lend(self, shape: loans.Shape, dtype: Any, fill: loans.Fill) -> Any:
        """Make a numpy array that is sent with no copy, as a member does. `fill` is called in this thread."""
        return self.member.lend(shape, dtype, fill)

    def delete(self, key: str) -> None:
        """Delete our own state, and its saved copy if it has one."""

        async def work() -> None:
            was_saved = key in self.member.saving.copies
            self.member.delete(key)
            if was_saved:  # once the program is ending, no thread can be had to write
                await self.member.saving.confirm()

        self._thread.do(work)

    def call(
        self,
        address: str,
        arguments: Any = None,
        *,
        timeout: float = 10,
        force: bool = False,
        progress: Callable[[Any], object] | None = None,
    ) -> Any:
        """Run an action and return its reply. `progress` is called in this thread, with each of its reports."""
        errands: Errands = queue.SimpleQueue()

        def show(report: Any) -> None:
            try:
                assert progress
                progress(report)
            except Exception:
                logging.getLogger("peis").exception("the progress callback for %s raised", address)

        def hear(report: Any) -> None:
            errands.put(functools.partial(show, report))

        calling = functools.partial(self.member.call, address, arguments, timeout=timeout, force=force)
        return self._thread.do(lambda: calling(progress=hear if callable(progress) else progress), errands)

    def subscribe(self, pattern: str, *, lossy: bool = False, every_change: bool = False) -> Updates:
        """Follow a pattern. A lossy subscriber never holds an emitter up.

        With `every_change`, a subscriber that is behind on state gets each value in turn, and not only the newest.
        """
        subscribe = functools.partial(self.member.subscribe, pattern, lossy=lossy, every_change=every_change)
        return Updates(self._thread, self._thread.do(lambda: subscribe().__aenter__()))

    def input(self, key: str) -> Updates:
        """Follow whatever is linked to an input that the ecology file declares for this program."""
        return Updates(self._thread, self.member.input(key))

    def view(self, *patterns: str, type: Any = Any, events: bool = False) -> Values[Any]:
        """Keep the latest values that match some patterns, as a dict by address."""
        view = self._thread.do(lambda: self.member.view(*patterns, type=type, events=events).__aenter__())
        return Values(self._thread, view)

    def serve(self, key: str, function: Callable[..., Any]) -> None:
        """Offer a function as an action. Each call runs it in a thread, where it may wait and use this connection."""
        self._thread.do(lambda: self.member.serve(key, off_the_loop(function)))

    def allow_set(
        self,
        key: str,
        type: Any = Any,
        accept: Callable[[Any], Any] | None = None,
        *,
        store: bool = True,
        saved: bool = False,
        alias: bool = False,
    ) -> None:
        """Let others `set` a key, as a member does. `accept` runs in a thread."""
        accepting = accept and off_the_loop(accept)
        self._thread.do(lambda: self.member.allow_set(key, type, accepting, store=store, saved=saved, alias=alias))

    def close(self) -> None:
        """Leave the ecology, once the others have all that we wrote."""
        self._thread.close()
        for key in [key for key, each in list(_connections.items()) if each is self]:
            _connections.pop(key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A `with` in a function must not end the connection that its caller has made under the same name."""
        with _connecting:
            self._users -= 1
            is_last = self._users <= 0
        if is_last:
            self.close()

    def __repr__(self) -> str:
        state = "" if self._thread.is_open else ", closed"
        return f'<connection "{self.name}" to the ecology "{self.ecology}"{state}>'
