"""Finds the class that `use:` names."""

import functools
import importlib
import importlib.metadata
import inspect
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeGuard

from peis.errors import Error, Invalid, describe, suggest
from peis.runtime.component.component import Component

_EXTRAS = {
    **dict.fromkeys(("nicegui", "fastapi", "uvicorn"), "console"),
    **dict.fromkeys(("aiomqtt", "paho", "jinja2"), "mqtt"),
    **dict.fromkeys(("nats", "nkeys"), "site"),
    **dict.fromkeys(("sklearn", "skimage", "scipy", "joblib", "threadpoolctl", "matplotlib"), "learning"),
    "websockets": "home-assistant",
    **dict.fromkeys(("mcp", "pydantic"), "mcp"),
    "mujoco": "sim",
    "serial_asyncio_fast": "serial",
    **dict.fromkeys(("cv2", "pyapriltags"), "camera"),
    "rosbags": "rosbag",
    **dict.fromkeys(("textblob", "lemminflect"), "language"),
    **dict.fromkeys(("mcap", "foxglove_schemas_protobuf", "google", "google.protobuf"), "record"),
}


class MissingExtra(Error):
    """No mistake of the file's, so it is told once and alone."""


def missing_extra(module: str) -> str | None:
    extra = _EXTRAS.get(module)
    return extra and f'{module} is missing. Install it with: pip install "peis-ecology[{extra}]"'


@functools.cache
def plug_ins(group: str) -> dict[str, str]:
    return {entry.name: entry.value for entry in importlib.metadata.entry_points(group=group)}


def find_module(use: str, folder: Path) -> tuple[Any, str]:
    """Return the module that `use:` names, and the `module:Class` that it stands for."""
    if ":" not in use:
        known = plug_ins("peis.components")
        if use not in known:
            hint = suggest(use, known)
            raise Invalid(f'there is no plug-in "{use}".{hint} For a class of your own, write module:Class.')
        use = known[use]
    elif str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    return import_module(use.partition(":")[0].removeprefix("./").removesuffix(".py").replace("/", "."), folder), use


def find_class(use: str, folder: Path) -> type[Component]:
    module, use = find_module(use, folder)
    module_name, _, class_name = use.partition(":")
    if _is_component(found := vars(module).get(class_name)):
        if not inspect.iscoroutinefunction(found.run):
            raise Invalid(f"{use}: `run` must be `async def`")
        return found
    if hasattr(module, class_name):
        raise Invalid(f"{use} is not a subclass of peis.Component")
    if (folder / f"{module_name}.py").exists() and Path(module.__file__ or "").parent != folder:
        raise Invalid(f'{module_name}.py is hidden by the installed module "{module_name}". Rename your file.')
    classes = [name for name, each in vars(module).items() if _is_component(each)]
    raise Invalid(f'{module_name} has no class "{class_name}".{suggest(class_name, classes)}')


def _is_component(value: object) -> TypeGuard[type[Component]]:
    return inspect.isclass(value) and issubclass(value, Component)


def import_module(name: str, folder: Path) -> Any:
    try:
        with redirect_stdout(sys.stderr):  # or a stray `print` would spoil --json
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        missing = error.name or "" if isinstance(error, ModuleNotFoundError) else ""
        if advice := missing_extra(missing):
            raise MissingExtra(advice) from None
        if missing and f"{name}.".startswith(f"{missing}."):
            beside = [path.stem for path in folder.glob("*.py")]
            raise Invalid(f'there is no module "{name}" in {folder} or installed.{suggest(name, beside)}') from None
        raise Invalid(f"importing {name} raised {located(error)}") from None


def located(error: BaseException) -> str:
    """Describe an error in a user's code with the line that raised it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    if isinstance(error, Error | SyntaxError) or not frames:
        return describe(error)
    return f"{describe(error)} ({Path(frames[-1].filename).name}:{frames[-1].lineno})"
