"""`peis init` for a home that exists."""

import json

from broker import PLUG, THERMOMETER, Broker
from lab import wait_for
from ruamel.yaml import YAML


def test_it_keeps_a_history_starts_no_task_and_leaves_a_running_home_s_exports_alone(lab):
    broker = Broker(lab)
    broker.pair({"shelf": THERMOMETER, "plug": PLUG})
    bridge = {"use": "mqtt", "with": {"host": "127.0.0.1", "port": broker.port, "export": ["shelf"]}}
    lab.spawn("up", lab.write("running.json", json.dumps({"ecology": "home", "components": {"broker": bridge}})))
    exported = wait_for(lambda: broker.retained("homeassistant/sensor/#"))

    assert "found 2 devices" in lab.peis("init", "new", "--mqtt", f"127.0.0.1:{broker.port}")
    assert "" not in broker.got("homeassistant/sensor/#") and broker.retained("homeassistant/sensor/#") == exported
    assert not broker.got("zigbee2mqtt/+/set")
    text = (lab.folder / "new" / "ecology.yaml").read_text()
    file = YAML(typ="safe").load(text)
    assert file["history"] == {"keep": "90d"} and not any("start" in each for each in file["tasks"].values())
    assert '"plug/state": Heating' in text
