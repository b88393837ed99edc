"""Many of Home Assistant's functions take a `default`, which they give when they can make nothing of their input."""

import inspect
from collections.abc import Callable
from typing import Any

NO_DEFAULT: Any = object()


def with_default(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add `default` as a last parameter."""
    count = len(inspect.signature(function).parameters)

    def forgiving(*args: Any, default: Any = NO_DEFAULT, **kwargs: Any) -> Any:
        if len(args) > count:
            default = args[count]
        try:
            return function(*args[:count], **kwargs)
        except (TypeError, ValueError, ArithmeticError):
            if default is NO_DEFAULT:
                raise
            return default

    return forgiving
