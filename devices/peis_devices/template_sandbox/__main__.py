"""Renders templates for a bridge. A request is pickled, as it may hold bytes and dates. An answer is a line of JSON."""

import functools
import json
import pickle
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from jinja2 import Template, TemplateRuntimeError, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError

from peis_devices.template_sandbox.dialect import Dialect
from peis_devices.template_sandbox.states import Lacking, with_this

_SECONDS = 0.1  # of processor time
_OUTPUT = 1 << 16
_MEMORY = 512 << 20

_jinja = Dialect()


class _OutOfTime(BaseException):
    """No Exception, which Jinja would catch while it folds constants."""


@functools.lru_cache(4096)
def _compiled(template: str) -> Template:
    return _jinja.from_string(template)


def _render(template: str, variables: dict[str, Any]) -> dict[str, str]:
    text = ""
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
        try:
            for part in _compiled(template).generate(with_this(variables)):
                text += part
                if len(text) > _OUTPUT:
                    return {"error": f"its template wrote over {_OUTPUT:,} characters"}
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _OutOfTime:
        return {"error": f"its template took over {_SECONDS} s"}
    except UndefinedError:
        return {"undefined": ""}
    except Lacking as error:
        return {"error": f"its template uses {error}, which the bridge lacks"}
    except SecurityError:
        return {"error": "its template does what the sandbox forbids"}
    except (TemplateSyntaxError, TemplateRuntimeError) as error:  # such as an unknown filter
        return {"error": f"its template cannot run: {error.message}"}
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
    with suppress(EOFError):
        while True:
            print(json.dumps(_render(*pickle.load(sys.stdin.buffer))), flush=True)
