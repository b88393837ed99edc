"""Converts what a device reports into the unit of its type."""

from peis.errors import Invalid

# For each unit of the ontology, the other spellings: ours = theirs * scale + offset.
_SCALES: dict[str, dict[str, float]] = {
    "°C": {"C": 1, "ºC": 1, "℃": 1, "°F": 5 / 9, "F": 5 / 9, "K": 1},
    "hPa": {"mbar": 1, "Pa": 0.01, "kPa": 10, "bar": 1000, "inHg": 33.86389, "mmHg": 1.333224, "psi": 68.94757},
    "lx": {"lux": 1, "Lx": 1},
    "ppm": {"ppb": 0.001},
    "µg/m³": {"μg/m³": 1, "µg/m3": 1, "ug/m3": 1, "mg/m³": 1000},
    "dB": {"dBA": 1},
    "Hz": {"kHz": 1000},
    "s": {"ms": 0.001, "sec": 1, "seconds": 1, "min": 60, "minutes": 60, "h": 3600, "Hours": 3600, "d": 86400},
    "W": {"mW": 0.001, "kW": 1000},
    "kWh": {"Wh": 0.001, "MWh": 1000, "J": 1 / 3.6e6},
    "V": {"mV": 0.001},
    "A": {"mA": 0.001},
    "kg": {"g": 0.001, "lb": 0.45359237},
    "m": {"mm": 0.001, "cm": 0.01, "km": 1000, "meters": 1, "in": 0.0254, "ft": 0.3048},
}
_OFFSETS = {"°F": -160 / 9, "F": -160 / 9, "K": -273.15}


def convert(value: float, given: str, wanted: str | None) -> float:
    if given == wanted:
        return value
    if given not in _SCALES.get(wanted or "", {}):
        raise Invalid(f'cannot convert "{given}" to {wanted or "a number with no unit"}')
    return round(value * _SCALES[wanted or ""][given] + _OFFSETS.get(given, 0), 10)
