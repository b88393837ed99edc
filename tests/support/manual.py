"""Follows a page of the manual: writes its titled files, types its commands and checks what they print."""

import re
import subprocess

from lab import wait_for

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
STAYS = ("peis up", "peis run")
ONLY_READS = ("peis get", "peis logs", "peis task why")


def shows(output, expected):
    lines = [re.sub(r"\s+", " ", line.strip()) for line in expected]
    pattern = "(?s:.*)".join(re.escape(line).replace(r"\.\.\.", ".*") for line in lines)
    return re.search(pattern, re.sub(r"[ \t]+", " ", output))


def type_in(lab, command, expected):
    if command.startswith(STAYS):
        process = lab.start("bash", "-c", f"exec {command}")
        wait_for(lambda: shows(process.output(), expected))
        return

    def run():
        return subprocess.run(["bash", "-c", command], cwd=lab.folder, capture_output=True, text=True, timeout=100)

    if command.startswith(ONLY_READS):  # a reader types more slowly than the ecology reacts
        wait_for(lambda: shows(run().stdout, expected))
        return
    done = run()
    assert shows(done.stdout + done.stderr, expected), f"{command}\n{done.stdout}{done.stderr}"
    assert bool(done.returncode) == any("refused" in line for line in expected), done.stderr


def follow(lab, page, skipping=()):
    typed = 0
    for language, title, body in BLOCK.findall(page.read_text("utf-8")):
        if title:
            lab.write(title, body)
        elif language == "console":
            for entry in re.split(r"^\$ ", body, flags=re.M)[1:]:
                command, *expected = entry.splitlines()
                if not command.startswith(skipping):
                    type_in(lab, command, expected)
                    typed += 1
    assert typed
