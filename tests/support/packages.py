"""Somebody else's package, installed for the processes that a test starts."""

import textwrap


def install(lab, monkeypatch, modules, entry_points):
    site = lab.folder.parent / "site"
    metadata = site / "others-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: others\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(textwrap.dedent(entry_points))
    for name, source in modules.items():
        (site / f"{name}.py").write_text(textwrap.dedent(source), "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(site))
