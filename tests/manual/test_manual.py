"""The manual's examples run, and what it names exists. `make docs` checks the links between its pages."""

import re
import subprocess
from importlib import metadata

import pytest
from lab import ROOT
from manual import PAGES, blocks, follow

import peis
from peis import panels


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.timeout(300)
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_example_works(lab, monkeypatch, page):
    monkeypatch.setenv("PYTHONWARNINGS", "error,ignore:The configuration option")
    monkeypatch.setenv("PYTHONPATH", str(lab.folder.parent / "site"))
    follow(lab, page)


@pytest.mark.parametrize(
    "example",
    [
        "```yaml\ncomponents: {a: {use: hots}}\n```",
        "- In a list:\n\n  ~~~python\n  import peis\n  peis.Componnet\n  ~~~",
        "```yml\ncomponents: {}\n```",
        "    indented = True",
        '```python title="test_forgotten.py"\ndef test(): assert False\n```',
        "```console\n$ peis --version\nsomething else\n```",
    ],
)
def test_a_wrong_or_hidden_example_is_caught(lab, example):
    page = lab.write("page.md", f"# A page\n\n{example}\n")
    with pytest.raises(AssertionError):
        follow(lab, page)


def test_the_readme_links_to_pages_and_headings_that_exist():
    links = re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", (ROOT / "README.md").read_text("utf-8"))
    assert links
    for target, anchor in links:
        assert (ROOT / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / target).read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_files_that_the_manual_names_exist():
    folders = "benchmarks|components|configs|devices|examples|peis|tests"
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    paths = set(re.findall(rf"(?<=[` ])(?:{folders})/[a-z_0-9/.-]*[a-z0-9/](?=[` \n])", text))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_pages_that_the_source_names_exist():
    folders = [ROOT / each for each in ("benchmarks", "components", "configs", "devices", "examples", "peis")]
    files = [file for folder in folders for file in folder.rglob("*") if file.suffix in (".py", ".yaml", ".ino")]
    text = "\n".join(file.read_text("utf-8") for file in [*files, ROOT / "Makefile", ROOT / "CHANGELOG.md"])
    assert [path for path in re.findall(r"\bdocs/[\w/-]+\.\w+", text) if not (ROOT / path).exists()] == []


def test_every_built_in_component_command_and_public_name_is_in_the_reference():
    def page(name):
        return (ROOT / "docs" / name).read_text("utf-8")

    described = page("reference/components.md") + page("how-to/simulate-your-flat.md")
    plug_ins = metadata.distribution("peis-ecology").entry_points.select(group="peis.components").names
    assert [name for name in plug_ins if f"`{name}`" not in described] == []

    usage = subprocess.run(["peis", "--help"], capture_output=True, text=True, check=True).stdout
    commands = re.findall(r"^  (\w+)", usage.partition("Commands:")[2], re.M)
    assert commands
    assert [name for name in commands if f"`peis {name}" not in page("reference/commands.md")] == []

    assert [name for name in peis.__all__ if f"::: peis.{name}\n" not in page("reference/api.md")] == []
    assert [name for name in panels.__all__ if f"::: peis.panels.{name}\n" not in page("reference/panels.md")] == []


def test_the_parser_sees_as_many_examples_as_a_plain_search():
    for page in PAGES:
        plain = re.findall(r"^\W*```(yaml|python)", page.read_text("utf-8"), re.M)
        assert plain == [block.language for block in blocks(page) if block.language in ("yaml", "python")], page
