"""Home Assistant's states as peis's keys, and peis's commands as Home Assistant's services. Runs in its Python."""

from types import SimpleNamespace

_POWER = {True: "turn_on", False: "turn_off"}
_MOVES = {"open": "open", "closed": "close", "stopped": "stop"}
_LETTERS = {"rgb": "rgb", "rgbw": "rgbw", "rgbww": "rgbcw", "hs": "hs", "xy": "xy"}
_SAME = "fan_mode", "preset_mode", "swing_mode", "swing_horizontal_mode", "percentage", "direction", "effect"

_ATTRIBUTES = {
    **{each: each for each in (*_SAME, "fan_speed", "mode", "action")},
    "current_position": "position",
    "current_tilt_position": "tilt",
    "oscillating": "oscillation",
    "temperature": "setpoint",
    "target_temp_low": "setpoint_low",
    "target_temp_high": "setpoint_high",
    "current_temperature": "temperature",
    "current_humidity": "humidity",
    "humidity": "target_humidity",
    "hvac_action": "action",
    "a": "attribute",  # from `json_attributes_topic`
    "last_reset": "last_reset",
}
_SETTERS = {
    **{each: (f"set_{each}", each) for each in (*_SAME, "fan_speed", "mode")},
    "setpoint": ("set_temperature", "temperature"),
    "target_humidity": ("set_humidity", "humidity"),
    "oscillation": ("oscillate", "oscillating"),
    "climate/mode": ("set_hvac_mode", "hvac_mode"),
    "water_heater/mode": ("set_operation_mode", "operation_mode"),
    "cover/position": ("set_cover_position", "position"),
    "cover/tilt": ("set_cover_tilt_position", "tilt_position"),
    "valve/position": ("set_valve_position", "position"),
    "select/": ("select_option", "option"),
    "number/": ("set_value", "value"),
    "text/": ("set_value", "value"),
    **{f"{each}/": ("set_value", each) for each in ("date", "time", "datetime")},
}


def values_of(platform, state, options):
    """Return what is known, by part."""
    if state is None or state.state == "unavailable":
        return {"offline": True} if state else {}
    attributes = state.attributes
    found = {part: attributes.get(name) for name, part in _ATTRIBUTES.items() if name in attributes}
    main = None if state.state == "unknown" else state.state
    if platform in ("binary_sensor", "switch", "siren", "fan", "humidifier", "light"):
        main = main and (main == "on") != (options.get("device_class") == "lock")
    elif platform == "lock":
        main = main and main == "locked"
    elif platform == "number":
        main, found["mode"] = main and float(main), None
    elif platform == "text":
        found["mode"] = None
    elif platform in ("button", "scene", "notify", "event", "infrared"):
        main = None  # its state is the time of its last use
    elif platform == "device_tracker" and "latitude" in attributes:
        found["location"] = {each: attributes[each] for each in ("latitude", "longitude")}
    found["mode" if platform in ("climate", "water_heater") else ""] = main
    if platform == "light":
        found |= _of_light(attributes, options)
    return {part: value for part, value in found.items() if value is not None}


def _of_light(attributes, options):
    level, kelvins, mode = (attributes.get(each) for each in ("brightness", "color_temp_kelvin", "color_mode"))
    found = {"brightness": level and round(level / 2.55, 1), "color_temp": kelvins and round(1e6 / kelvins)}
    if "command_on_template" in options and mode == "hs":
        mode = "rgb"
    if mode in _LETTERS and (colour := attributes.get(f"{mode}_color")):
        is_json = "supported_color_modes" in options
        found |= (
            {"color": dict(zip(_LETTERS[mode], colour, strict=True))} if is_json else {mode: ",".join(map(str, colour))}
        )
    return found


def _setting_a_light(part, value, options, modes):
    """Home Assistant turns a colour that a lamp lacks into one that it has. peis has no key for it."""
    if part == "color":
        part = next(mode for mode, letters in _LETTERS.items() if set(letters) == value.keys())
        value = ",".join(map(str, value.values()))
    is_offered = part in modes or ("command_on_template" in options and part == "rgb" and "hs" in modes)
    if part in _LETTERS:
        return is_offered and {f"{part}_color": [float(each) for each in value.split(",")]}
    if part == "color_temp":
        return is_offered and {
            "color_temp_kelvin": round(1e6 / value) if options.get("color_temp_kelvin") else int(1e6 / value)
        }
    if part == "white":
        return is_offered and {"white": round(255 * value / 100)}
    if part == "effect":
        return {"effect": value}
    return "onoff" not in modes and {"brightness_pct": value}


async def command(hass, entity, step, options):
    """Raise whatever Home Assistant raises."""
    kind, name, data = step
    platform = entity.entity_id.partition(".")[0]
    if not entity.available:
        return None
    if kind == "set" and (setter := _SETTERS.get(f"{platform}/{name}") or (platform != "light" and _SETTERS.get(name))):
        name, data = setter[0], {setter[1]: data}
    elif kind == "set" and name in ("setpoint_low", "setpoint_high"):
        # Its service takes only both at once.
        to_native = (lambda each: each * 1.8 + 32) if options.get("temperature_unit") == "F" else float
        return await entity.async_set_temperature(**{name.replace("setpoint", "target_temp"): to_native(data)})
    elif kind == "set" and name:
        is_offered = name != "effect" or entity.supported_features & 4
        name, data = "turn_on", is_offered and _setting_a_light(name, data, options, entity.supported_color_modes)
        if not data:
            return None
    elif kind == "set":
        verbs = {True: "lock", False: "unlock"} if platform == "lock" else _POWER | _MOVES
        name, data = verbs.get(data) or data.replace("armed", "arm"), {}
    if platform == "infrared":
        return await entity.async_send_command(SimpleNamespace(**data, get_raw_timings=lambda: data["timings"]))
    if name == "clean_segments":  # its service takes areas, which a person has mapped to segments
        return await entity.async_clean_segments(data["segments"])
    if kind == "call" or not data:
        name = _service(platform, name)
    return await hass.services.async_call(platform, name, {"entity_id": entity.entity_id, **data}, blocking=True)


def _service(platform, verb):
    if platform in ("cover", "valve"):
        move, _, tilt = verb.partition("_")
        return f"{move}_{platform}_{tilt}".removesuffix("_")
    if platform == "alarm_control_panel":
        return f"alarm_{verb}"
    return verb or {"button": "press", "scene": "turn_on", "notify": "send_message"}[platform]
