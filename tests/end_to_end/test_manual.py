import re

import pytest
from lab import ROOT
from manual import BLOCK, follow

from peis.ecology.file.load import load

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_a_newcomer_can_follow(lab, monkeypatch, page):
    monkeypatch.setenv("PYTHONWARNINGS", "error,ignore:The configuration option")
    follow(lab, ROOT / page)


@pytest.mark.parametrize(
    "page",
    ["file.md", "components.md", "network.md", "mqtt.md", "ros2.md", "serial.md", "camera.md", "home.md", "acting.md"],
)
def test_the_references_files_are_valid(lab, page):
    lab.peis("init")
    for program in ("boiler", "hoist"):
        lab.write(program, "#!/bin/sh", executable=True)
    lab.write("motion.csv", "2012-09-17,23:27:11.86,Bedroom,ON")
    blocks = [body for language, _, body in BLOCK.findall((ROOT / "docs" / page).read_text()) if language == "yaml"]
    assert [load(lab.write("example.yaml", block)) for block in blocks]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
