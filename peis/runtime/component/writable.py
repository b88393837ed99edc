"""State of a component that others may set, such as a target."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from peis.errors import Invalid
from peis.runtime.component.ports import Declared, F
from peis.runtime.member.member import Member
from peis.runtime.typed import convert
from peis.space import values

if TYPE_CHECKING:
    from peis.runtime.component.component import Component


class Writable(Declared):
    """State that others may `set`. Iterate over it to follow its value.

    What was set is saved, and returns after a restart, unless `saved=False`.
    """

    def __init__(
        self, type: Any, /, *, default: Any, min: float | None = None, max: float | None = None, saved: bool = True
    ) -> None:
        bounded = min is not None or max is not None
        self._type = Annotated[type, msgspec.Meta(ge=min, le=max)] if bounded else type
        self._default = convert(default, self._type, "the default")
        self._is_saved = saved
        self._accept: Callable[..., Any] | None = None

    def accept(self, method: F) -> F:
        """Decorate a method that sees each value before it is set, and may raise `peis.Refused`."""
        self._accept = method
        return method

    def attach(self, me: Member, component: "Component") -> None:
        self._me = me
        if not self._is_saved:
            me.delete(self.key)
        if not self._has_value(component):
            me.put(self.key, self._default)
        accept = functools.partial(self._accept, component) if self._accept else None
        me.allow_set(self.key, self._type, accept, saved=self._is_saved)

    def start_from(self, default: Any) -> None:
        self._default = convert(default, self._type, f'the setting "{self.key}"', strict=False)

    def is_default(self, value: Any) -> bool:
        try:
            return bool(convert(value, self._type, self.key) == self._default)
        except ValueError:
            return False

    def _has_value(self, component: "Component") -> bool:
        """Tell whether a saved value has returned, and still fits. It calls no `accept`, which would be a command."""
        if self.key not in self.me.owner.slots:
            return False
        try:
            self._read()
        except Invalid as error:
            component.log.warning("starting from the default, as the saved %s", error)
            return False
        return True

    def _read(self) -> Any:
        record = self.me.owner.slots[self.key].state
        assert record
        return convert(values.decode(record.data, record.buffers), self._type, self.key)

    @property
    def value(self) -> Any:
        """Its value now."""
        return self._read()

    def put(self, value: Any) -> None:
        """Change it from within the component. If a value that was set is saved, this one replaces it."""
        value = convert(value, self._type, f'"{self.key}"')
        if self.key in self.me.saving.copies:
            self.me.keep(self.key, value)
        else:
            self.me.put(self.key, value)

    async def __aiter__(self) -> Any:
        async with self.me.subscribe(f"{self.me.name}/{self.key}") as updates:
            async for update in updates:
                yield update
