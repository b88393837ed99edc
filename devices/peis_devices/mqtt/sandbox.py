"""Renders templates for a bridge, in a process of its own: a line of JSON in, and a line out."""

import functools
import json
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from jinja2 import Template, Undefined, UndefinedError
from jinja2.filters import do_round
from jinja2.sandbox import ImmutableSandboxedEnvironment

_SECONDS = 0.1  # of processor time
_OUTPUT = 1 << 16
_MEMORY = 512 << 20


class _OutOfTime(BaseException):
    """No Exception, which Jinja would catch while it folds constants."""


def _strictly(convert: Any) -> Any:
    """Jinja's own filters make 0 of what is no number. A missing reading must not become one."""

    def filter(value: Any, default: Any = Undefined, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(value, Undefined):
            with suppress(TypeError, ValueError):
                return convert(value, *args, **kwargs)
        if default is Undefined:
            raise UndefinedError if isinstance(value, Undefined) else ValueError
        return default

    return filter


def _integer(value: Any, base: int = 10) -> int:
    return int(float(value)) if base == 10 else int(value, base)


def _round(value: Any, precision: int = 0, method: Any = "common", default: Any = Undefined) -> Any:
    """Home Assistant's takes text too, and gives a whole number for a precision of 0."""
    rounded = do_round(_strictly(float)(value, default), precision, method)
    return rounded if precision else int(rounded)


def _choose(condition: Any, if_true: Any = True, if_false: Any = False) -> Any:
    return if_true if condition else if_false


_jinja = ImmutableSandboxedEnvironment()
_FUNCTIONS = {"float": _strictly(float), "int": _strictly(_integer), "iif": _choose}
_jinja.globals |= _FUNCTIONS | {"min": min, "max": max}
_jinja.filters |= _FUNCTIONS | {"from_json": _strictly(json.loads)}
_jinja.filters |= dict.fromkeys(("to_json", "tojson"), _strictly(json.dumps))
_jinja.filters |= {"is_defined": _strictly(lambda value: value), "round": _round}
_jinja.filters["multiply"] = lambda value, factor: float(value) * factor


@functools.lru_cache(4096)
def _compiled(template: str) -> Template:
    return _jinja.from_string(template)


def _render(template: str, variables: dict[str, Any]) -> dict[str, str]:
    text = ""
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
        try:
            for part in _compiled(template).generate(variables):
                text += part
                if len(text) > _OUTPUT:
                    return {"error": f"its template wrote over {_OUTPUT:,} characters"}
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _OutOfTime:
        return {"error": f"its template took over {_SECONDS} s"}
    except UndefinedError:
        return {"undefined": ""}
    except Exception as error:
        return {"error": f"its template raised {type(error).__name__}"}  # the error's text may quote the payload
    return {"text": text.strip()}


def _interrupt(*_: object) -> None:
    raise _OutOfTime


if __name__ == "__main__":
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    signal.signal(signal.SIGVTALRM, _interrupt)
    print(flush=True)
    for line in sys.stdin.buffer:
        print(json.dumps(_render(*json.loads(line))), flush=True)
