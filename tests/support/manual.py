"""Follows a page of the manual as a reader would: saves its files, runs its examples and types its commands."""

import re
import shutil
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from lab import ROOT, wait_for
from markdown_it import MarkdownIt

import peis
from peis.cli import files

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# `console` is typed. `sh` is not, as it needs hardware, a browser or another machine.
LANGUAGES = {"yaml", "python", "console", "sh", "text", "json", "toml", "ini"}
STAYS = ("peis up", "peis run")
ONLY_READS = ("peis get", "peis logs", "peis task why", "peis audit", "peis history")


@dataclass
class Block:
    line: int
    language: str
    title: str | None  # the file to save it as
    body: str


def blocks(page):
    """Find each block of code with a Markdown parser, so that none hides in a list or behind another fence."""
    found = []
    for token in MarkdownIt().parse(page.read_text("utf-8")):
        if token.type in ("fence", "code_block"):
            info = re.fullmatch(r'(\w+)(?: title="(.+)")?', token.info)
            line = token.map[0] + 1
            assert info and info[1] in LANGUAGES, f"{page}:{line}: fence it as one of {sorted(LANGUAGES)}"
            found.append(Block(line, info[1], info[2], token.content))
    return found


def commands(block):
    """Return each command of a console block, with the lines that it prints."""
    entries = [entry.splitlines() for entry in re.split(r"^\$ ", block.body, flags=re.M)[1:]]
    return [(command, expected) for command, *expected in entries]


def shows(output, expected):
    lines = [re.sub(r"\s+", " ", line.strip()) for line in expected]
    pattern = "(?s:.*)".join(re.escape(line).replace(r"\.\.\.", ".*") for line in lines)
    return re.search(pattern, re.sub(r"[ \t]+", " ", output))


def run(lab, *command):
    return subprocess.run(command, cwd=lab.folder, capture_output=True, text=True, timeout=100)


def type_in(lab, command, expected):
    if command.startswith(STAYS):
        process = lab.start("bash", "-c", f"exec {command}")
        wait_for(lambda: shows(process.output(), expected))
    elif command.startswith(ONLY_READS):  # a reader types more slowly than the ecology reacts
        wait_for(lambda: shows(run(lab, "bash", "-c", command).stdout, expected))
    else:
        done = run(lab, "bash", "-c", command)
        assert shows(done.stdout + done.stderr, expected), f"{command}\n{done.stdout}{done.stderr}"
        assert bool(done.returncode) == any("refused" in line for line in expected), done.stderr


def install_package(lab):
    """Install the page's own package where `PYTHONPATH` finds it."""
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--target", lab.folder.parent / "site"]
    done = run(lab, sys.executable, "-W", "ignore", "-m", "pip", "install", *options, ".")
    assert done.returncode == 0, done.stderr


def check(lab, name, text):
    """Run `peis check`. Only a page's own code needs a new process, which spends most of its time on imports."""
    if re.search(r"use: *\S+:\w", text) or (lab.folder / "pyproject.toml").exists():
        lab.peis("check", name)
        return
    try:
        with chdir(lab.folder):
            files.check(Path(name))
    except peis.Error as error:
        raise AssertionError(str(error)) from None


def _started(found, typed):
    """Return the words of the commands, and of the ecology files that they name: a script among those runs there."""
    words = {word for command in typed for word in command.split()}
    named = [block.body for block in found if block.language == "yaml" and block.title in words]
    return words | set(re.findall(r"[\w.]+", " ".join(named)))


def _is_read_by_another(block, found):
    """Such a file is no ecology, and the ecology or the command that names it reads it."""
    readers = {"yaml": f"file: {block.title}", "sh": f"peis calibrate {block.title}"}
    return any(each.language in readers and readers[each.language] in each.body for each in found)


def follow(lab, page, skipping=()):
    found = blocks(page)
    typed = [command for block in found if block.language == "console" for command, _ in commands(block)]
    if "peis init" not in typed:  # other pages borrow the tutorial's components
        shutil.copy(ROOT / "configs" / "starter" / "myhome.py", lab.folder)
    started = _started(found, typed)
    is_uninstalled = False
    for block in found:
        print(f"{page}:{block.line}")
        name = block.title or {"yaml": "example.yaml", "python": "example.py"}.get(block.language)
        if name:
            (lab.folder / name).parent.mkdir(exist_ok=True)
            lab.write(name, block.body)
        if name == "pyproject.toml":
            is_uninstalled = True
        elif block.language == "yaml" and not _is_read_by_another(block, found):
            if is_uninstalled:
                install_package(lab)
                is_uninstalled = False
            check(lab, name, block.body)
        elif block.language == "python" and name not in started:
            assert not name.startswith("test_"), f"no command runs {name}"
            done = run(lab, sys.executable, "-m", name.removesuffix(".py").replace("/", "."))
            assert done.returncode == 0, done.stderr
        elif block.language == "console":
            for command, expected in commands(block):
                if not command.startswith(skipping):
                    type_in(lab, command, expected)
