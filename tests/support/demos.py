"""Runs the demos, as they ship and with a changed file."""

import json
import re
import subprocess
import sys
from importlib.metadata import entry_points

from lab import ROOT

import peis


def run(lab, *arguments):
    """Return the verdict of `peis demo`."""
    command = [sys.executable, "-P", "-m", "peis", "demo", *map(str, arguments), "--check", "--json"]
    done = subprocess.run(command, cwd=lab.folder, capture_output=True, text=True, timeout=250)
    assert done.stdout, done.stderr
    verdict = json.loads(done.stdout)
    assert done.returncode == bool(verdict["faults"])
    return verdict


def changed(name, *replacements):
    text = (ROOT / "configs" / f"{name}.yaml").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return text


async def judged(lab, name, text, seed=0):
    """Return the verdict of a demo's judge on another ecology file."""
    text = text.replace("${PEIS_DEMO_SEED:-0}", str(seed))
    text = re.sub(r"\$\{PEIS_DEMO_SPEED:-\d+\}", "20", text)
    lab.spawn("up", lab.write(f"{name}.yaml", text))
    async with peis.join("judge", ecology=name) as me:
        return await entry_points(group="peis.demos")[name].load()(me, print)
