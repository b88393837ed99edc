"""What a template may know of its own entity. It can know nothing of the others."""

from types import SimpleNamespace
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context


class Lacking(Exception):
    """A template asks for something that only Home Assistant has."""


class _Attributes(dict[str, Any]):
    """Home Assistant may have an attribute that we have not, so a template must not take it to be absent."""

    def __missing__(self, name: str) -> Any:
        raise Lacking(f'the attribute "{name}"')

    def get(self, name: str, default: Any = None) -> Any:
        return default if self[name] is None else self[name]


class _This(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name in ("last_changed", "last_updated", "last_reported", "context", "state_with_unit"):
            raise Lacking(f"this.{name}")
        raise AttributeError(name)


def with_this(variables: dict[str, Any]) -> dict[str, Any]:
    if this := variables.get("this"):
        return variables | {"this": _This(**this | {"attributes": _Attributes(this["attributes"])})}
    return variables


def _own(context: Context, entity_id: str) -> Any:
    this = context.get("this")
    if not isinstance(this, _This) or entity_id != this.entity_id:
        raise Lacking("the state of another entity")
    return this


@pass_context
def _state(context: Context, entity_id: str) -> Any:
    return _own(context, entity_id).state


@pass_context
def _is_state(context: Context, entity_id: str, state: str | list[str]) -> bool:
    return _state(context, entity_id) in (state if isinstance(state, list) else [state])


@pass_context
def _has_value(context: Context, entity_id: str) -> bool:
    return not _is_state(context, entity_id, ["unknown", "unavailable"])


@pass_context
def _attribute(context: Context, entity_id: str, name: str) -> Any:
    return _own(context, entity_id).attributes[name]


@pass_context
def _is_attribute(context: Context, entity_id: str, name: str, value: Any) -> bool:
    return value is not None and bool(_attribute(context, entity_id, name) == value)


class _States:
    """`states(id)` is a function, and `states.sensor.name` a way to any entity."""

    @pass_context
    def __call__(self, context: Context, entity_id: str) -> Any:
        return _state(context, entity_id)

    def __getitem__(self, domain: object) -> Any:
        raise Lacking("the state of another entity")


TESTS: dict[str, Any] = {"is_state": _is_state, "is_state_attr": _is_attribute, "has_value": _has_value}
FILTERS: dict[str, Any] = {"states": _state, "state_attr": _attribute, "has_value": _has_value}
FUNCTIONS: dict[str, Any] = FILTERS | TESTS | {"states": _States()}
