"""Jinja with what Home Assistant adds to it, except what needs Home Assistant's own registries."""

from typing import Any

from jinja2 import Undefined
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import missing

from peis_devices.template_sandbox import arithmetic, containers, states, texts, times


class Dialect(ImmutableSandboxedEnvironment):
    def __init__(self) -> None:
        super().__init__(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])
        for module in (arithmetic, containers, states, texts, times):
            self.globals |= module.FUNCTIONS
            self.filters |= module.FILTERS
            self.tests |= module.TESTS

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """To Jinja, a function that we lack is like a field that a message lacks, which is no cause for a log line."""
        if isinstance(function, Undefined) and function._undefined_obj is missing:
            raise states.Lacking(f"{function._undefined_name}()")
        return super().call(context, function, *args, **kwargs)
