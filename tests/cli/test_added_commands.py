import subprocess
import sys

import pytest
from packages import install


@pytest.mark.parametrize(
    "source",
    ["import no_such_module", "print('noise'); raise SystemExit(3)", "main = 5", "def main(size: int | str): ..."],
)
def test_a_broken_command_costs_only_itself(lab, monkeypatch, source):
    modules = {"broken": source, "greeting": "def main(name: str): print('hello', name)"}
    install(lab, monkeypatch, modules, "[peis.commands]\nbroken = broken:main\ngreet = greeting:main")
    done = subprocess.run([sys.executable, "-m", "peis", "greet", "you"], capture_output=True, text=True, timeout=50)
    assert (done.returncode, done.stdout) == (0, "hello you\n"), done.stderr
    assert 'the plug-in "broken" in peis.commands is left out' in done.stderr
