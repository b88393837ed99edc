"""Run by Home Assistant's Python: installs what its integrations would otherwise fetch as they start."""

import json
import subprocess
import sys
from pathlib import Path

import homeassistant
from homeassistant.generated.entity_platforms import EntityPlatforms

USED = ["analytics", "backup", "demo", "frontend", "generic_thermostat", "hassio", "history", "mqtt", "recorder"]

package = Path(homeassistant.__file__).parent
manifests = {}
waiting = [*USED, *EntityPlatforms]
for name in waiting:
    if name not in manifests:
        manifests[name] = json.loads((package / "components" / name / "manifest.json").read_text())
        waiting += manifests[name].get("dependencies", [])
needs = sorted({each for manifest in manifests.values() for each in manifest.get("requirements", [])})
pins = package / "package_constraints.txt"
install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]  # it comes with uv
subprocess.run([*install, "--constraint", pins, *needs], check=True)
