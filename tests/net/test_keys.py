import stat

import pytest

import peis
from peis.net import keys


def test_a_key_is_private_and_is_replaced_only_on_purpose(lab):
    lab.write("ecology.yaml", "ecology: my home\nnetwork:")
    assert "peis key new --ecology 'my home'" in lab.peis("up", code=1)
    first = lab.json("key", "new")
    assert stat.S_IMODE(keys.key_path("my home").stat().st_mode) == 0o600
    assert "--force" in lab.peis("key", "new", code=1)
    assert lab.json("key", "show") == first != lab.json("key", "new", "--force")


def test_a_copied_key_works_however_it_was_saved():
    path = keys.create("home", replace=False)
    original = keys.Key("home").secret
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    path.chmod(0o644)
    assert keys.Key("home").secret == original
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_key_of_format_1_always_gives_the_same_pair():
    keys.create("home", replace=False).write_text("peis-key-1 " + "00" * 32)
    assert keys.Key("home").fingerprint == "1f86dbd4"


@pytest.mark.parametrize(("text", "complaint"), [("peis-key-1 abc123", "not a whole"), ("peis-key-3 x", "Upgrade")])
def test_a_bad_key_is_refused_without_showing_it(text, complaint):
    keys.create("home", replace=False).write_text(text)
    with pytest.raises(peis.Invalid, match=complaint) as caught:
        keys.Key("home")
    assert "abc123" not in str(caught.value)


def test_a_forgotten_or_wrong_peis_key_is_named_and_a_key_in_it_is_not_shown(lab, monkeypatch):
    assert "set PEIS_KEY" in lab.peis("get", "lamp/state", "--ecology", "home", code=1)
    monkeypatch.setenv("PEIS_KEY", "absent.key")
    assert "PEIS_KEY names absent.key" in lab.peis("ls", code=1)
    monkeypatch.setenv("PEIS_KEY", "peis-key-2 " + "secret" * 100)
    complaint = lab.peis("ls", code=1)
    assert "holds a key itself" in complaint and "secret" not in complaint
