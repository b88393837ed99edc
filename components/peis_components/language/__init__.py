"""Words: what a person's sentence refers to and asks for."""

import importlib
from typing import Any

# Loaded when they are asked for, since `peis --help` passes through here.
_MODULES = {
    **dict.fromkeys(("Dialogue", "Order", "Question"), "dialogue"),
    **dict.fromkeys(("Scene", "Thing"), "scene"),
    "Names": "sentences",
    "NotUnderstood": "descriptions",
    "Reference": "reference",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
