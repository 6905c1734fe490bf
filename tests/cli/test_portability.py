"""`report` and `investigate` use nothing that Windows lacks. This is no substitute for a run on Windows."""

import subprocess
import sys

import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize("command", ["report", "investigate"])
def test_a_command_needs_nothing_that_only_unix_has(command, tmp_path):
    arguments = [command, ROOT / "examples/orbit/run", "--out", tmp_path]
    launcher = [sys.executable, "-m", "tests.support.as_on_windows"]
    done = subprocess.run([*launcher, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report.html").stat().st_size
