"""peis as users install it. Its dependencies are linked in from this environment, so nothing is downloaded."""

import os
import subprocess
import sys
import venv
from importlib import metadata

import pytest
from lab import ROOT, need_program
from manual import follow
from packaging.requirements import Requirement


def requirements(name, extras=frozenset()):
    found = set()
    for each in map(Requirement, metadata.requires(name) or ()):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            found |= {each.name} | requirements(each.name, each.extras)
    return found - {"peis-ecology"}


def install(tmp_path, monkeypatch, origin, extras):
    wheels, environment = tmp_path / "wheels", tmp_path / "venv"
    if origin == "sdist":
        build = ["build", "--no-isolation", "--outdir", wheels, ROOT]
    else:
        need_program("git")
        build = [
            "pip",
            "wheel",
            "--no-index",
            "--no-deps",
            "--no-build-isolation",
            "-w",
            wheels,
            f"git+{ROOT.as_uri()}",
        ]
    subprocess.run([sys.executable, "-m", *build], check=True, cwd=tmp_path)
    venv.create(environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", *wheels.glob("*.whl")], check=True)
    packages = next(environment.glob("lib/*/site-packages"))
    for distribution in map(metadata.distribution, requirements("peis-ecology", extras)):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(distribution.locate_file(top))
    monkeypatch.setenv("PATH", f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.timeout(300)
def test_the_tutorial_runs_from_a_git_url_with_no_extra(lab, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "git", extras=())
    follow(lab, ROOT / "docs" / "start" / "tutorial.md", skipping=("pytest",))
    demo = subprocess.run(["peis", "demo"], cwd=lab.folder, capture_output=True, text=True)
    assert (demo.returncode, demo.stderr) == (
        1,
        'mujoco is missing. Install it with: pip install "peis-ecology[sim]"\n',
    )


@pytest.mark.timeout(400)
@pytest.mark.soak
def test_the_demo_passes_from_a_wheel_built_through_the_sdist(lab, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "sdist", extras=("all",))
    demo = subprocess.run(["peis", "demo", "--check"], cwd=lab.folder, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "because living-camera is lost" in demo.stdout
