"""Checks plain data against Python annotations: settings, action arguments and writable tuples."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from types import MethodType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import msgspec

from peis.errors import Invalid, suggest
from peis.ontology.durations import Duration, seconds


def convert(
    value: Any, annotation: Any, what: str, strict: bool = True, folder: Path | None = None, secret: bool = False
) -> Any:
    """Return the value as the annotated type. A relative Path is taken from `folder`."""

    def custom(wanted: type, given: Any) -> Any:
        if wanted is Path and isinstance(given, str):
            return (folder or Path()) / Path(given).expanduser()
        return given  # msgspec goes on to check that it is an instance

    if isinstance(value, str) and Duration in (annotation, *get_args(annotation)):
        try:
            value = seconds(value)
        except Invalid as error:
            raise Invalid(f"{what}: {error}") from None
    try:
        converted = msgspec.convert(value, annotation, strict=strict, dec_hook=custom)
    except (msgspec.ValidationError, TypeError) as error:
        reason = str(error).replace("`$", "`").replace("`", "").replace(" - at .", " at ").replace(" - at", " at")
        bare = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
        if get_origin(bare) is Literal:
            reason = f"the choices are {', '.join(map(repr, get_args(bare)))}"
        shown, hint = ("as given", ". If it is text, put it in quotes.") if secret else (f"{value!r:.60}", "")
        if isinstance(value, str) and value.startswith(("[", "{")) and reason.endswith("got str"):
            hint = '. On a command line, write JSON, with keys and text in double quotes: {"key": ["text", 1]}'
        raise Invalid(f"{what} cannot be {shown}: {reason[0].lower()}{reason[1:]}{hint}") from None
    if isinstance(converted, float) and math.isnan(converted):
        raise Invalid(f"{what} cannot be NaN")
    return converted


def schema_of(annotation: Any) -> dict[str, Any]:
    try:
        return msgspec.json.schema(annotation)
    except TypeError:
        return {}  # which allows anything


@functools.lru_cache(1024)
def _of_method(function: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, Any]]:
    """A bridge has the same methods a thousand times over."""
    return inspect.signature(MethodType(function, object())), get_type_hints(function, include_extras=True)


class Parameters:
    """Turns a call's value into a function's arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        if inspect.ismethod(function):
            self._signature, self._hints = _of_method(function.__func__)
        else:
            self._signature, self._hints = inspect.signature(function), get_type_hints(function, include_extras=True)
        self.first = next(iter(self._signature.parameters), None)  # which takes a value that is no mapping

    @functools.cached_property
    def _shortcuts(self) -> frozenset[tuple[str, ...]]:
        """Each series of names that is known to fit, as a call's arguments in order. `Signature.bind` is slow."""
        known = self._signature.parameters
        if any(each.kind is not each.POSITIONAL_OR_KEYWORD for each in known.values()):
            return frozenset()
        required = sum(each.default is each.empty for each in known.values())
        return frozenset(tuple(known)[:count] for count in range(required, len(known) + 1))

    def schema(self) -> dict[str, Any]:
        properties, required = {}, []
        for name, each in self._signature.parameters.items():
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
                properties[name] = schema_of(self._hints.get(name, Any))
                if each.default is each.empty:
                    required.append(name)
                else:
                    properties[name]["default"] = msgspec.to_builtins(each.default, enc_hook=str)
        description = inspect.getdoc(self._function) or ""
        return {"type": "object", "description": description, "properties": properties, "required": required}

    def bind(self, value: Any) -> tuple[Iterable[Any], dict[str, Any]]:
        """Return the arguments by place and by name. A mapping gives them by name; any other value is the first."""
        by_name = isinstance(value, dict)
        given: Any = value if by_name else {} if value is None else {self.first: value}
        if tuple(given) in self._shortcuts:
            return (self._converted(given) if self._hints else given).values(), {}
        known = self._signature.parameters
        if by_name and not any(each.kind is each.VAR_KEYWORD for each in known.values()):
            for name in value.keys() - known.keys():
                raise Invalid(f'unknown argument "{name}".{suggest(str(name), known)}')
        try:
            bound = self._signature.bind(**value) if by_name else self._signature.bind(*given.values())
        except TypeError as error:
            raise Invalid(str(error)) from None
        starred = [name for name, each in known.items() if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        bound.arguments.update(self._converted({k: v for k, v in bound.arguments.items() if k not in starred}))
        return bound.args, bound.kwargs

    def _converted(self, given: dict[str, Any]) -> dict[str, Any]:
        hints = self._hints
        return {k: convert(v, hints[k], f'the argument "{k}"') if k in hints else v for k, v in given.items()}
