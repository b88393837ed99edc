"""Debian's nats-server in a network namespace, with all its limits at their defaults, and real sites beside it."""

import json
import os
import shutil
import sys

from lab import missing, wait_for


def start_server(namespace, config=None, port=4222):
    program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin") or missing("nats-server")
    process = namespace.start(program, "-a", "127.0.0.1", "-p", port, *(["-c", config] if config else []))
    wait_for(lambda: "Server is ready" in process.output() or process.poll() is not None)
    assert process.poll() is None, process.output()
    return process


def start_site(namespace, name, settings, components=(), **sections):
    """Start an ecology of that name, with all its components in one process."""
    parts = {"site": {"use": "site", "with": {"name": name, "server": "127.0.0.1", **settings}}, **dict(components)}
    parts = {key: {"device": "all", **each} for key, each in parts.items()}
    shutil.copy(os.path.join(os.path.dirname(__file__), "site_parts.py"), namespace.lab.folder)
    file = namespace.lab.write(f"{name}.json", json.dumps({"ecology": name, "components": parts, **sections}))
    return namespace.start(sys.executable, "-m", "peis", "up", file)
