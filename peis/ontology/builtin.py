"""The types that every ecology knows. Robots use SI units, with x ahead and angles anticlockwise, as ROS does."""

from collections.abc import Iterable, Mapping

from peis.ontology.types import Ontology, Type

_XY = {"x": "number", "y": "number"}
_TIME = {"time?": "number"}  # of the measurement, in its source's clock, so that a consumer can pair inputs
_VELOCITY = {"linear": "number", "angular": "number", **_TIME}

BUILTIN = Ontology(
    {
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
        "FineDust": Type("Quantity", unit="µg/m³", about="particles up to 2.5 µm in the air"),
        "SoundLevel": Type("Quantity", unit="dB", about="loudness"),
        "Power": Type("Quantity", unit="W", about="electrical power"),
        "Energy": Type("Quantity", unit="kWh", about="electrical energy"),
        "Voltage": Type("Quantity", unit="V", about="electrical voltage"),
        "Current": Type("Quantity", unit="A", about="electrical current"),
        "Frequency": Type("Quantity", unit="Hz", about="of the mains, or anything else"),
        "Duration": Type("Quantity", unit="s", about="a length of time"),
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
        "Brightness": Type("Quantity", unit="%", about="how far a lamp is turned up"),
        "ColorTemperature": Type("Quantity", unit="mired", about="of a lamp: a million divided by kelvins"),
        "Color": Type(about="of a lamp, as its device spells it"),
        "Cover": Type("Text", about="a blind or gate is `open`, `closed`, `opening`, `closing` or `stopped`"),
        "Aperture": Type("Quantity", unit="%", about="how far a blind or gate is open"),
        "ClimateMode": Type("Text", about="such as `off`, `heat` or `auto`"),
        "Tag": Type(about="the id of a tag that a reader sees, or a list of them"),
        "Thing": Type(about="what is known of a tagged thing"),
        "Button": Type(None, "text", None, "a press, such as `single` or `double`; an event"),
        "OccupiedRoom": Type(None, "text", None, "the room in which someone was last seen"),
        # Robots
        "Position": Type(None, _XY | _TIME, "m", "a place on the floor"),
        "Pose": Type("Position", _XY | {"heading": "number"} | _TIME, "m, rad", "a place and a heading"),
        "PoseFix": Type("Pose", about="a pose that was observed, and so does not drift"),
        "Velocity": Type(None, _VELOCITY, "m/s, rad/s", "what a base is doing"),
        "MotionCommand": Type(about="makes something move; an input of this type needs a `max_age`"),
        "VelocityCommand": Type("MotionCommand", _VELOCITY, "m/s, rad/s", "what a base should do"),
        "WheelTravel": Type(
            None, {"left": "number", "right": "number", "docked?": "boolean", **_TIME}, "m", "each wheel's total"
        ),
        "LaserScan": Type(
            None,
            {"ranges": "array", "angle_min": "number", "angle_increment": "number", "range_max": "number", **_TIME},
            "m, rad",
            "ranges around a robot; infinite where nothing was hit",
        ),
        "Image": Type(None, "array", None, "rows, columns and RGB bytes"),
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
            None, {"points": "array", **_TIME}, "m", "rows of x, y and z from a robot's foot, with z straight up"
        ),
        # Things, robots and people together
        "Percepts": Type(None, {"seen": "list"}, "m", "each object's `shape`, `colour`, `size`, `place` and `heading`"),
        "Anchors": Type(None, {"anchors": "list"}, "m", "percepts that last, each with the `thing` that it is"),
        "Relations": Type(None, "list", None, "the agents of which its owner can say what they can do with a thing"),
        "Going": Type(None, {"state": "text"}, None, "a robot goes `to` a room, a named place or `x y`"),
        "Act": Type(None, "boolean", None, "something is done to a `thing`; true once it is"),
        "Pushing": Type("Act", about="a thing is pushed out of the way"),
        "Opening": Type("Act", about="a door or lid is opened"),
        "Closing": Type("Act", about="a door or lid is closed"),
        "Emptying": Type("Act", about="a bag or bin is emptied"),
        "Lifting": Type("Act", about="a thing is lifted"),
        "Placing": Type("Act", about="what a robot holds is put down `at` a place"),
        "Holding": Type(None, "boolean", None, "a gripper holds something"),
        "Offers": Type(None, {"context": "text", "tasks": "list"}, None, "the tasks that fit what a person is doing"),
        "Requests": Type(None, "list", None, "what a person is being asked for: each one's `id` and `text`"),
        "GasLevel": Type("Quantity", unit="ppm", about="what a simple gas sensor reads"),
        "Smell": Type(None, "list", None, "one reading of each channel of an electronic nose; an event"),
        "Odour": Type(None, {"kind": "text", "confidence": "number"}, None, "what a smell is of"),
        "Hour": Type("Quantity", unit="h", about="the local time of day, from 0 up to 24"),
        # Learning
        "ObjectFeatures": Type(
            None, {"features?": "array", "position?": "array", "time": "number"}, None, "of the thing in view, if any"
        ),
        "Stroke": Type(None, {"action": "text", "time": "number"}, None, "an arm starts an action; an event"),
        "EffectFeatures": Type(
            None,
            {"features?": "array", "problem?": "text", "time": "number", "until": "number"},
            None,
            "of what followed the stroke of that time",
        ),
        "Episode": Type(
            None,
            {"stream": "text", "number": "number", "action": "text", "object": "any", "effect": "any"},
            None,
            "an object's features and an action's effect on it, numbered from 1 in its stream",
        ),
        "Receipt": Type(
            None, {"stream": "text", "number": "number"}, None, "an episode is learned and saved, or has a `problem`"
        ),
        "Prediction": Type(None, {"actions": "any"}, None, "each action's `class`, `confidence` and `effect`"),
        "Affordances": Type(None, {"models": "list"}, None, "what a learner knows of each action"),
        "Triples": Type(None, {"triples": "list"}, None, "affordances, each a cue, a behaviour and an outcome"),
        "AffordanceMap": Type(None, {"rooms": "any", "things": "list"}, "m", "what affords which act, and where"),
        "Exploring": Type(None, {"looked": "number", "tried": "number"}, None, "a robot tries the things in a `room`"),
        "Mission": Type(None, "boolean", None, "a robot plans its way to a `goal`; true once it is there"),
        # Floors
        "Rooms": Type(None, {"rooms": "list"}, "m", "each room's `name` and `outline`, a list of corners"),
        "Path": Type(None, {"points": "array"}, "m", "where a robot means to go, as rows of x and y"),
        "Grid": Type(
            None,
            {"cells": "array", **_XY, "resolution": "number"},
            "m",
            "square cells, in rows along x; the corner of the first is at x, y",
        ),
        "OccupancyGrid": Type("Grid", about="from 0 for free to 100 for occupied, and -1 for unknown"),
        "Navigability": Type(
            "OccupancyGrid", about="for one robot: 100 at an obstacle, and 99 where it would touch one"
        ),
        "CleanedArea": Type("Grid", about="true where the floor is clean"),
        "Cleaning": Type(None, {"area?": "number"}, "m²", "a robot cleans; the floor that it has passed over"),
        "Docking": Type(None, "boolean", None, "a robot goes to its dock; true once it is there"),
        "VacuumState": Type("Text", about="`docked`, `cleaning`, `paused`, `returning`, `idle` or `error`"),
    }
)


def with_types(added: Iterable[Mapping[str, Type]]) -> Ontology:
    """Extend the built-in types with those of several files."""
    return BUILTIN.extended({name: type for types in added for name, type in types.items()})
