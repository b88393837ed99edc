"""The mistakes that people make with `peis key` and `peis token`, while nothing runs."""

import time
from pathlib import Path

import pytest
from lab import wait_for

import peis
from peis import paths
from peis.cli import holders, keys, tokens
from peis.errors import NotFound

FILE = "ecology: lab\nnetwork:\nroles: {student: {read: [Light]}}\n"


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("ecology.yaml").write_text(FILE)
    keys.new()
    capsys.readouterr()


@pytest.mark.parametrize(("written", "complaint"), [("90", "needs a unit"), ("", "takes a time")])
def test_an_expiry_is_never_guessed(written, complaint):
    with pytest.raises(peis.Invalid, match=complaint):
        keys.grant("ada", "student", Path("ada.key"), expires=written)
    assert not Path("ada.key").exists()


def test_a_key_that_can_reach_nothing_comes_with_a_warning(capsys):
    keys.grant("ada", "student", Path("ada.key"))
    assert not capsys.readouterr().err
    Path("ecology.yaml").write_text(FILE.replace("network:\n", ""))
    keys.grant("bo", "student", Path("bo.key"))
    assert "ecology.yaml has no `network:` section" in capsys.readouterr().err


def test_a_role_is_checked_when_the_ecology_is_named_or_else_we_say_so(capsys):
    with pytest.raises(NotFound, match='Did you mean "student"'):
        keys.grant("ada", "studnet", Path("ada.key"), ecology="lab")
    Path("ecology.yaml").unlink()
    keys.grant("ada", "studnet", Path("ada.key"), ecology="lab")
    assert '"studnet" was not checked' in capsys.readouterr().err


def test_a_role_that_awaits_a_reload_comes_with_a_warning(lab, capsys):
    lab.write("running.yaml", "ecology: flat\ncomponents: {pc: {use: host}}")
    up = lab.spawn("up", "running.yaml")
    wait_for(lambda: "are up" in up.output())
    Path("ecology.yaml").write_text("ecology: flat\nroles: {guest: {read: [Light]}}")
    tokens.grant("ada", "guest")
    assert "peis reload" in capsys.readouterr().err


def test_the_named_ecology_wins_over_the_file_that_is_here(monkeypatch):
    monkeypatch.setenv("PEIS_ECOLOGY", "home")
    assert holders.ecology_of(None, None)[0] == "home"


def test_a_misspelt_ecology_gets_no_token():
    with pytest.raises(NotFound, match='Did you mean "lab"'):
        tokens.grant("ada", "student", ecology="labb")
    assert "labb" not in paths.ecologies()


def test_a_granted_key_is_never_overwritten_and_says_when_it_expired(monkeypatch, capsys):
    keys.grant("ada", "student", Path("ada.key"), expires="1h")
    before, later = Path("ada.key").read_bytes(), time.time() + 7200
    monkeypatch.setenv("PEIS_KEY", "ada.key")
    with pytest.raises(peis.Error, match='granted key of "ada"'):
        keys.new(force=True)
    assert Path("ada.key").read_bytes() == before
    monkeypatch.setattr(time, "time", lambda: later)
    keys.show_()
    assert "expired on" in capsys.readouterr().out


def test_revoking_tells_of_the_other_way_in(capsys):
    Path("ecology.yaml").write_text(FILE.replace("network:\n", ""))
    paths.private_folder("lab").joinpath("network.json").write_text("null")  # so that nothing is dialled
    keys.grant("ada", "student", Path("ada.key"))
    tokens.grant("ada", "student")
    tokens.revoke("ada")
    assert "peis key revoke ada" in capsys.readouterr().err
    tokens.grant("ada", "student")
    keys.revoke("ada")
    assert "peis token revoke ada" in capsys.readouterr().err
    tokens.revoke("ada")
    assert not capsys.readouterr().err
    with pytest.raises(NotFound, match="add --force"):
        keys.revoke("bo")
