"""The guide's files, as the separate package that they describe."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

from tests.conftest import ROOT
from tests.support.commands import isaes


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Installed as `pip install -e` would leave it, which needs no index."""
    folder = tmp_path / "package"
    guide = (ROOT / "docs/plugins.md").read_text()
    for name, text in re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", guide, re.MULTILINE | re.DOTALL):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    installed = folder / "isaes_tank-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 1.0\n")
    points = "".join(f"{name} = {module}\n" for name, module in project["entry-points"]["isaes"].items())
    (installed / "entry_points.txt").write_text(f"[isaes]\n{points}")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return folder


def test_the_examples_pass_the_conformance_checks(package):
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=package, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout


def test_the_entry_point_brings_the_reader_and_method_into_a_report(package, tmp_path):
    (tmp_path / "run.tank").write_text("TANK\n1.5\n0.7\n-0.1\n")
    report = json.loads(isaes("report", tmp_path / "run.tank", "--json", "--out", tmp_path / "out").stdout)
    assert (report["verdict"], report["findings"][0]["summary"]) == ("defective", "The lowest level is -0.1 m.")
