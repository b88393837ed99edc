import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import peis

pytest.register_assert_rewrite("lab")
from lab import SOAK, Lab  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """All that the tests import lasts, and looking through it for garbage takes half a second each time."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("soak") and not SOAK:
        pytest.skip("`make soak` runs this")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PEIS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("PEIS_ECOLOGY", "PEIS_NAME", "PEIS_KEY", "PEIS_NETWORK", "PEIS_SEEDS", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)
    before = dict(sys.modules)
    yield
    for name, module in list(sys.modules.items()):
        if before.get(name) is not module and str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.fixture
def lab(tmp_path):
    folder = tmp_path / "my lab"
    folder.mkdir()
    lab = Lab(folder)
    yield lab
    lab.close()


@pytest.fixture
async def me():
    async with peis.join("probe") as member:
        yield member
