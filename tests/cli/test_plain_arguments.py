"""An argument that skips Typer's checks comes out as it would from them."""

import subprocess
import sys

import pytest
import typer

from peis import cli
from peis.cli.plain import IS_KNOWN_TYPER, let_plain_values_by, parameters

SAMPLES = ["", "a/b", " é ", "\udcff", "-3", "2.5", "10000000", ".", "~", __file__, "no such file", None]


def outcome(command, parameter, value):
    try:
        return repr(parameter.get_runtime_param().coerce(value, param=parameter, ctx=typer.Context(command)))
    except Exception as error:
        return type(error), str(error)


@pytest.mark.skipif(not IS_KNOWN_TYPER, reason="no argument skips the checks of this Typer")
def test_every_parameter_of_every_command_reads_as_typer_reads_it():
    for name in cli._MODULES:
        usual, quick = (typer.main.get_command(cli._app(name)) for _ in range(2))
        let_plain_values_by(quick)
        for ours, theirs in zip(parameters(quick), parameters(usual), strict=True):
            is_many = theirs.multiple or theirs.nargs != 1
            values = [(), *((each, "x=1") for each in SAMPLES[:-1])] if is_many else SAMPLES
            for value in [theirs.default, *values]:
                assert outcome(quick, ours, value) == outcome(usual, theirs, value), (name, theirs.name, value)


def test_the_usual_commands_import_nothing_heavy(lab):
    lab.write("ecology.yaml", "components: {a: {use: nothing}}")
    for command in (["get", "a/b"], ["task", "start", "warm"], ["up", "ecology.yaml"]):
        python = [sys.executable, "-X", "importtime", "-m", "peis"]
        printed = subprocess.run([*python, *command], cwd=lab.folder, capture_output=True, text=True).stderr
        imported = {line.rpartition("| ")[2].strip() for line in printed.splitlines()}
        assert "typer" in imported
        assert not imported & {"numpy", "highspy"}, command
        assert "pydantic" not in imported or not IS_KNOWN_TYPER, command
