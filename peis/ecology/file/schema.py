"""The keys of an ecology file. The loader checks against these classes, and the JSON Schema is made from them."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from peis.configurator.model.settings import Settings
from peis.history.settings import Bounds, Keeping
from peis.net.settings import Network
from peis.ontology.durations import Duration
from peis.ontology.types import Type

Scalar = str | int | float | bool
PortEntry = Annotated[
    str | dict[str, Scalar],
    Meta(description="A type, or {type, key, max_age, many, command, ...}; any other key is a property."),
]


def _about(description: str) -> Meta:
    return Meta(description=description)


Each = Annotated[
    str | dict[str, list[Scalar]], _about("One instance, NAME.VALUE, for each value: `room`, or `{room: [a, b]}`.")
]


class ComponentEntry(Struct, forbid_unknown_fields=True, rename={"settings": "with"}):
    use: Annotated[str, _about("module:Class beside this file, or a plug-in's name.")] | None = None
    run: Annotated[list[Scalar], Meta(min_length=1, description="A program and its arguments. No shell.")] | None = None
    settings: Annotated[dict[str, Any], _about("The component's settings.")] = {}
    each: Each | None = None
    device: Annotated[str, _about("Components with one device share a process. Default: its name.")] | None = None
    host: Annotated[str, _about("Where its device runs: `peis up --host NAME`.")] | None = None
    cost: Annotated[float, Meta(ge=0, description="What choosing it costs. Default: the class's, or 1.")] | None = None
    needs: Annotated[list[PortEntry], _about("Its inputs.")] | None = None
    provides: Annotated[list[PortEntry], _about("Its outputs.")] | None = None
    uses: Annotated[list[str], _about("Resources that only one chosen component may use.")] | None = None
    when: Annotated[dict[str, Any], _about("Address: a value, or {above, below, not, in}.")] | None = None
    on_demand: Annotated[bool, _about("Run only while a task uses it.")] | None = None
    obeys: Annotated[list[str], _about("The limits and properties in rules that it keeps to by itself.")] | None = None


class DeviceEntry(Struct, forbid_unknown_fields=True):
    on_demand: Annotated[bool, _about("Run its process only while a task uses one of its components.")] = False


Wants = Annotated[list[PortEntry], Meta(min_length=1, description="The outputs that it asks for.")]
Until = Annotated[dict[str, Any], _about("It ends when these hold. Address: a value, or {above, below, not, in}.")]


Sets = Annotated[dict[str, Any], _about("Address: a value. It is done when the tuple shows the value.")]
Calls = Annotated[dict[str, Any], _about("Address: the arguments of an action, which runs at most once.")]


class StepEntry(Struct, forbid_unknown_fields=True):
    want: Wants | None = None
    until: Until = {}
    set: Sets = {}
    call: Calls = {}
    within: Duration | None = None


class TaskEntry(Struct, forbid_unknown_fields=True, rename={"during": "while", "otherwise": "else"}):
    want: Wants | None = None
    until: Until = {}
    steps: Annotated[list[StepEntry], Meta(min_length=1, description="In place of want: one after another.")] | None = (
        None
    )
    priority: Annotated[int, _about("A higher one gets resources first.")] = 0
    start: Annotated[bool, _about("Start it with the ecology.")] = False
    set: Sets = {}
    call: Calls = {}
    each: Each | None = None
    during: Annotated[dict[str, Any], _about("It runs while these conditions hold.")] = {}
    at: Annotated[str, _about("A local time, such as 23:00, or a cron line.")] | None = None
    within: Duration | None = None
    otherwise: Annotated[str, _about("The task to start if it fails or runs out of time.")] | None = None
    same: Annotated[list[str] | str, _about("The properties that keep one value through all steps.")] = []


class ResourceEntry(Struct, forbid_unknown_fields=True):
    keeper: Annotated[str, _about("The device that keeps it. Default: that of its first user.")] | None = None
    preempt: Annotated[bool, _about("Whether a higher priority may take it from its holder.")] = True


class RuleEntry(Struct, forbid_unknown_fields=True):
    forbid: Annotated[list[PortEntry], _about("Outputs that no component may be chosen to provide.")] = []
    limit: Annotated[dict[Literal["speed"], Annotated[float, Meta(gt=0)]], _about("In metres a second.")] = {}
    when: Annotated[dict[str, Any], _about("It is in force unless one of these is known to be false.")] = {}
    exempt: Annotated[list[str], _about("The components that it does not bind, by name.")] = []


class RoleEntry(Struct, forbid_unknown_fields=True):
    read: Annotated[list[str | dict[str, Any]] | str, _about("Patterns such as lab/**, and types.")] = []
    command: Annotated[list[str | dict[str, Any]] | str, _about("What it may set and call.")] = []
    provide: Annotated[list[str | dict[str, Any]] | str, _about("What others take from it.")] = []
    tasks: Annotated[list[str] | str, _about("The file's tasks that it may start and stop.")] = []
    uses: Annotated[list[str] | str, _about("The resources that its components may book.")] = []


class EcologyFile(Struct, forbid_unknown_fields=True):
    """A peis ecology."""

    ecology: Annotated[str, _about("The name that members join under.")] | None = None
    types: Annotated[dict[str, str | Type | None], _about("Child: parent, added to the built-in types.")] = {}
    network: Annotated[Network, _about("Lets the ecology span hosts. Needs `peis key new`.")] | None = None
    components: dict[str, ComponentEntry | None] = {}
    devices: dict[str, DeviceEntry] = {}
    links: Annotated[dict[str, str | list[str]], _about("consumer/input: provider/output. Never rewired.")] = {}
    resources: Annotated[dict[str, str | ResourceEntry], _about("Resource: the device that keeps it.")] = {}
    tasks: dict[str, TaskEntry] = {}
    rules: dict[str, RuleEntry] = {}
    roles: dict[str, RoleEntry] = {}
    configurator: Settings = Settings()
    history: Annotated[Keeping, _about("Keeps past values and events, for `peis history`.")] | None = None
    journal: Annotated[Bounds, _about("Bounds the journal, which is always kept.")] = Bounds()


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(EcologyFile)
    for entry in ("TaskEntry", "StepEntry"):
        schema["$defs"][entry]["properties"]["within"]["anyOf"].append({"type": "string"})  # such as 10m
    for entry, key in (("Keeping", "keep"), ("Keeping", "thin_after"), ("Bounds", "keep")):
        schema["$defs"][entry]["properties"][key]["type"] = ["number", "string"]
    schema["$defs"]["EcologyFile"]["patternProperties"] = {"^(x-|\\$schema$)": {}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
