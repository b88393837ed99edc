"""The types that devices and components of all fields share.

Robots use SI units, with x ahead and angles anticlockwise, as ROS does.
"""

import functools
from collections.abc import Iterable, Mapping

from peis.ontology.registered import load_types
from peis.ontology.types import Ontology, Type

_XY = {"x": "number", "y": "number"}
_TIME = {"time?": "number"}  # of the measurement, in its source's clock, so that a consumer can pair inputs
_FRAME = {"frame?": "text"}  # in which its coordinates are; see frames.py
_VELOCITY = {"linear": "number", "angular": "number", **_TIME}

_CORE = {
    # What a bridge can say no more of
    "Data": Type(None, "any", None, "any value"),
    "Flag": Type(None, "boolean", None, "true or false"),
    "Text": Type(None, "text", None, "any text"),
    # Measurements
    "Quantity": Type(None, "number", None, "any measured number"),
    "Temperature": Type("Quantity", unit="°C", about="of the air or a thing"),
    "DeviceTemperature": Type("Quantity", unit="°C", about="of a device's own electronics"),
    "Setpoint": Type("Quantity", unit="°C", about="a temperature to be reached"),
    "Humidity": Type("Quantity", unit="%", about="relative humidity"),
    "SoilMoisture": Type("Quantity", unit="%", about="water in the soil"),
    "Pressure": Type("Quantity", unit="hPa", about="air pressure"),
    "Illuminance": Type("Quantity", unit="lx", about="light that falls on a sensor"),
    "CarbonDioxide": Type("Quantity", unit="ppm", about="concentration in the air"),
    "GasLevel": Type("Quantity", unit="ppm", about="what a simple gas sensor reads"),
    "FineDust": Type("Quantity", unit="µg/m³", about="particles up to 2.5 µm in the air"),
    "SoundLevel": Type("Quantity", unit="dB", about="loudness"),
    "Power": Type("Quantity", unit="W", about="electrical power"),
    "Energy": Type("Quantity", unit="kWh", about="electrical energy"),
    "Voltage": Type("Quantity", unit="V", about="electrical voltage"),
    "Current": Type("Quantity", unit="A", about="electrical current"),
    "Frequency": Type("Quantity", unit="Hz", about="of the mains, or anything else"),
    "Duration": Type("Quantity", unit="s", about="a length of time"),
    "Hour": Type("Quantity", unit="h", about="the local time of day, from 0 up to 24"),
    "SignalStrength": Type("Quantity", unit="dBm", about="of a radio link"),
    "Mass": Type("Quantity", unit="kg", about="what a thing weighs"),
    "Distance": Type("Quantity", unit="m", about="a length or a range"),
    "Battery": Type("Quantity", unit="%", about="charge left"),
    "Load": Type("Quantity", about="a computer's runnable processes, averaged over a minute"),
    "Usage": Type("Quantity", unit="%", about="the share of something that is in use"),
    "ProcessorUsage": Type("Usage", about="of all cores"),
    "MemoryUsage": Type("Usage", about="of main memory"),
    "DiskUsage": Type("Usage", about="of a file system"),
    # Homes
    "Detection": Type(None, "boolean", None, "true while something is detected"),
    "Presence": Type("Detection", about="someone is there"),
    "Motion": Type("Presence", about="someone moves there"),
    "Occupancy": Type("Presence", about="someone is there, moving or not"),
    "Smoke": Type("Detection", about="smoke is detected"),
    "Leak": Type("Detection", about="water is detected"),
    "Gas": Type("Detection", about="combustible gas is detected"),
    "CarbonMonoxide": Type("Detection", about="carbon monoxide is detected"),
    "Vibration": Type("Detection", about="a thing shakes"),
    "Tamper": Type("Detection", about="a device has been opened or moved"),
    "LowBattery": Type("Detection", about="a battery is nearly empty"),
    "Open": Type("Detection", about="a door, window or lid is open"),
    "Locked": Type("Detection", about="a lock is shut"),
    "Switch": Type(None, "boolean", None, "true while something is on"),
    "Light": Type("Switch", about="a lamp is on"),
    "Heating": Type("Switch", about="heat is called for"),
    "Cooling": Type("Switch", about="cooling is called for"),
    "Siren": Type("Switch", about="a siren sounds"),
    "Brightness": Type("Quantity", unit="%", about="how far a lamp is turned up"),
    "ColorTemperature": Type("Quantity", unit="mired", about="of a lamp: a million divided by kelvins"),
    "Color": Type(about="of a lamp, as its device spells it"),
    "Cover": Type("Text", about="a blind or gate is `open`, `closed`, `opening`, `closing` or `stopped`"),
    "Aperture": Type("Quantity", unit="%", about="how far a blind or gate is open"),
    "ClimateMode": Type("Text", about="such as `off`, `heat` or `auto`"),
    "AlarmState": Type("Text", about="a burglar alarm is `disarmed`, `armed_away`, `triggered` and so on"),
    "Tag": Type(about="the id of a tag that a reader sees, or a list of them"),
    "Thing": Type(about="what is known of a tagged thing"),
    "Button": Type(None, "text", None, "a press, such as `single` or `double`; an event"),
    "Phrases": Type(None, "list", None, "examples of the commands in words that its owner's action `say` takes"),
    # Robots
    "Position": Type(None, _XY | _TIME | _FRAME, "m", "a place on the floor"),
    "Pose": Type("Position", _XY | {"heading": "number"} | _TIME | _FRAME, "m, rad", "a place and a heading"),
    "PoseFix": Type("Pose", about="a pose that was observed, and so does not drift"),
    "Transform": Type(
        None,
        {"translation": "list", "rotation": "list", **_TIME},
        "m",
        "the pose of the frame `child` in the frame `parent`: x, y and z, and a quaternion with w last",
    ),
    "Velocity": Type(None, _VELOCITY, "m/s, rad/s", "what a base is doing"),
    "MotionCommand": Type(about="makes something move; an input of this type needs a `max_age`"),
    "VelocityCommand": Type("MotionCommand", _VELOCITY, "m/s, rad/s", "what a base should do"),
    "WheelTravel": Type(
        None, {"left": "number", "right": "number", "docked?": "boolean", **_TIME}, "m", "each wheel's total"
    ),
    "LaserScan": Type(
        None,
        {"ranges": "array", "angle_min": "number", "angle_increment": "number", "range_max": "number", **_TIME}
        | {"time_increment?": "number", "origin?": "list", **_FRAME},
        "m, rad",
        "ranges from a laser whose x, y and heading are `origin`; infinite where nothing was hit, NaN where unknown",
    ),
    "Image": Type(None, "array", None, "rows, columns and RGB bytes"),
    "DepthImage": Type(None, "array", "m", "rows and columns of distances along the optical axis, NaN where unknown"),
    "CameraFrame": Type(
        None,
        {"pixels": "array", "projection": "array", **_TIME},
        None,
        "an image and the 3 by 4 matrix that takes a point in the room to its column and row",
    ),
    "DepthFrame": Type(
        None,
        {"depth": "array", "pixels": "array", "projection": "array", **_TIME},
        "m",
        "distances along the optical axis, NaN where unknown, with their intensity image and projection",
    ),
    "PointCloud": Type(
        None, {"points": "array", **_TIME, **_FRAME}, "m", "rows of x, y and z from a robot's foot, with z straight up"
    ),
    # A robot's jobs
    "Going": Type(None, {"state": "text"}, None, "a robot goes `to` a room, a named place or `x y`"),
    "Cleaning": Type(None, {"area?": "number"}, "m²", "a robot cleans: the floor passed over, and its `state`"),
    "Docking": Type(None, "boolean", None, "a robot goes to its dock; true once it is there"),
    "VacuumState": Type("Text", about="`docked`, `cleaning`, `paused`, `returning`, `idle` or `error`"),
    "MowerState": Type("Text", about="`docked`, `mowing`, `paused`, `returning` or `error`"),
    # Floors
    "Rooms": Type(None, {"rooms": "list", **_FRAME}, "m", "each room's `name` and `outline`, a list of corners"),
    "Path": Type(None, {"points": "array", **_TIME, **_FRAME}, "m", "where a robot means to go, as rows of x and y"),
    "Grid": Type(
        None,
        {"cells": "array", **_XY, "resolution": "number", **_TIME, **_FRAME},
        "m",
        "square cells, in rows along x; the corner of the first is at x, y",
    ),
    "OccupancyGrid": Type("Grid", about="from 0 for free to 100 for occupied, and -1 for unknown"),
}

# With the plug-ins' types, which are loaded only when a name is asked for that is not above.
BUILTIN = Ontology(_CORE, functools.cache(lambda: load_types(_CORE)))


def with_types(added: Iterable[Mapping[str, Type]]) -> Ontology:
    """Extend the built-in types with those of several files."""
    return BUILTIN.extended({name: type for types in added for name, type in types.items()})
