"""The differential test of the MQTT bridge: the same cases go to a real Home Assistant, and to peis.

`cases` makes them from Home Assistant's schemas, `record` asks Home Assistant and writes `answers.jsonl`, and
tests/devices/mqtt/test_mqtt_differential.py asks peis. Both Pythons import this package, so it imports neither program.
"""

import json
from pathlib import Path

FOLDER = Path(__file__).parent
TABLE = FOLDER.parents[2] / "devices" / "peis_devices" / "mqtt" / "entities" / "options.json"


def load(name):
    text = (FOLDER / name).read_text("utf-8")
    return dict(map(json.loads, text.splitlines()))


def save(name, rows):
    """Write one row to a line, so that a change in Home Assistant makes a short diff."""
    lines = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows.items())
    (FOLDER / name).write_text("".join(lines), "utf-8")
