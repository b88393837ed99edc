"""Writes a commented ecology file for the devices that a survey has found."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from peis.ecology.starter.survey import Found
from peis.ontology.builtin import BUILTIN
from peis.ontology.functionality import Port

_WIDTH = 120
_PLACED = ("Presence", "Temperature", "Humidity", "Illuminance", "Open", "Switch", "Leak", "Smoke")  # for rooms' jobs


def home_file(bridges: Mapping[str, Mapping[str, Any]], devices: Sequence[Found]) -> str:
    """Take each bridge's entry by its name, with references to the environment in place of secrets."""
    lines = ["# yaml-language-server: $schema=ecology.schema.json", "ecology: home", "", "components:"]
    for name, entry in bridges.items():
        lines += _bridge(name, entry, [each for each in devices if each.bridge == name])
    lit, heated = _rooms_with(devices, "Presence", "Light"), _rooms_with(devices, "Temperature")
    lines += [
        *_comment("Lights each room that has a presence sensor and a lamp.", _listing("Today", lit), indent=2),
        "  lights: {use: lighting, each: room, with: {linger: 2m}}",
        *_comment(
            "Heats each room that has a thermometer, once `retype` has named its heater.",
            _listing("With a thermometer today", heated),
            indent=2,
        ),
        '  heat: {use: thermostat, each: room, with: {target: 20}, when: {"all Open(room=<room>)": false}}',
        "",
        "# No task starts by itself. Try `peis task start light.ROOM`, and add `start: true` once you trust it.",
        "tasks:",
        "  light: {each: room, want: [{type: Lighting, room: <room>}]}",
        "  warm: {each: room, want: [{type: Comfort, room: <room>}]}",
        "",
        "# Keeps past values, for `peis history` and the console.",
        "history: {keep: 90d}",
        "",
        "# What was found, room by room. The bridges follow the home as it changes, so this list is only for you.",
        *_inventory(devices),
    ]
    return "\n".join(lines) + "\n"


def _bridge(name: str, entry: Mapping[str, Any], devices: Sequence[Found]) -> Iterator[str]:
    yield from (f"  {name}:", f"    use: {entry['use']}", "    with:")
    yield from (f"      {key}: {json.dumps(value)}" for key, value in entry["with"].items())
    ports = [(device, port) for device in devices for port in device.outputs]
    unplaced = {device.name for device, port in ports if _needs_room(port)}
    if unplaced:
        yield "      # These have no room yet. To place them, uncomment the lines and name each one's room."
        yield "      # rooms:"
        yield from (f"      #   {_quoted(each)}: ROOM" for each in sorted(unplaced, key=str.lower))
    plugs = [(device, port, "Heating") for device, port in ports if _is_plug(device, port)]
    doubted = [(device, port, "Temperature") for device, port in ports if _is_doubted(port)]
    if plugs or doubted:
        yield "      # A plug cannot know what hangs on it. Uncomment those that switch a heater, or write Light."
        yield "      # A temperature with a reason beside it is not taken for its room's. Uncomment it if it is."
        yield "      # retype:"
    for device, port, type in plugs + doubted:
        reason = f"  # {_plain(port.properties['guess'])}" if type == "Temperature" else ""
        yield f"      #   {_quoted(f'{device.name}/{port.key}')}: {type}{reason}"
    yield ""


def _needs_room(port: Port) -> bool:
    return not port.properties.keys() & {"room", "guess"} and any(BUILTIN.is_a(port.type, each) for each in _PLACED)


def _is_plug(device: Found, port: Port) -> bool:
    """A fan is a switch too, but has parts such as its speed."""
    has_parts = any(each.key.startswith(f"{port.key}/") for each in device.outputs)
    return port.type == "Switch" and port.writable and not has_parts


def _is_doubted(port: Port) -> bool:
    return "guess" in port.properties and port.type in ("Temperature", "DeviceTemperature")


def _rooms_with(devices: Sequence[Found], *types: str) -> list[str]:
    ports = [port for device in devices for port in device.outputs if "room" in port.properties]
    rooms = ({port.properties["room"] for port in ports if BUILTIN.is_a(port.type, type)} for type in types)
    return sorted(set.intersection(*rooms))


def _inventory(devices: Sequence[Found]) -> Iterator[str]:
    rooms = defaultdict(list)
    for device in devices:
        room = next((port.properties["room"] for port in device.outputs if "room" in port.properties), "")
        rooms[room].append(device)
    for room in sorted(rooms, key=lambda each: (not each, each)):
        yield from ("#", f"# {_plain(room) or 'No room'}")
        for device in rooms[room]:
            types = ", ".join(dict.fromkeys(port.type for port in device.outputs)) or "actions only"
            yield from _comment(f"{_plain(device.name)}: {types}", start="#   ")


def _listing(title: str, rooms: Sequence[str]) -> str:
    return f"{title}: {', '.join(map(_plain, rooms)) or 'none'}."


def _comment(*sentences: str, indent: int = 0, start: str = "# ") -> list[str]:
    start = " " * indent + start
    return textwrap.wrap(" ".join(sentences), _WIDTH, initial_indent=start, subsequent_indent=start)


def _plain(text: str) -> str:
    """A line break in a device's name would end its comment."""
    return "".join(each if each.isprintable() else " " for each in text)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())
