"""Debian's nats-server in a network namespace, with all its limits at their defaults, set up as the manual says."""

import os
import re
import shutil
import subprocess

from lab import ROOT, missing, need_program, wait_for
from manual import blocks

PAGE = ROOT / "docs" / "how-to" / "operate" / "join-sites.md"


def prepare(lab, config, change=("", "")):
    """Write the manual's files, and type its commands. Return the passwords, and the arguments of its server."""
    need_program("openssl")
    for block in blocks(PAGE):
        if block.title and block.title.endswith(".conf"):
            lab.write(block.title, block.body)
        elif block.language == "sh" and (config in block.body or "passwords.conf" in block.body):
            commands, _, arguments = block.body.replace(*change).partition("nats-server")
            subprocess.run(["bash", "-ec", commands], cwd=lab.folder, check=True, capture_output=True)
    found = re.findall(r'(\w+)_PASSWORD: "(\w+)"', (lab.folder / "passwords.conf").read_text())
    return {site.lower(): password for site, password in found}, arguments.split()


def start_server(where, *arguments):
    program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin") or missing("nats-server")
    process = where.start(program, *arguments)
    wait_for(lambda: "Server is ready" in process.output() or process.poll() is not None)
    assert process.poll() is None, process.output()
    return process
