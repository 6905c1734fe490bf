import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np

RUN = Path(__file__).parents[2] / "examples/orbit/run"
CONFIG = tomllib.loads((RUN / "isaes.toml").read_text())


def solve(folder, dt=None):
    if dt:
        (folder / "parameters.json").write_text(f'{{"dt": {dt}}}')
    subprocess.run([sys.executable, RUN / "solve.py"], cwd=folder, check=True)
    return np.loadtxt(folder / "orbit.csv", delimiter=",", skiprows=1)


def test_the_solver_reproduces_the_committed_output(tmp_path):
    committed = np.loadtxt(RUN / "orbit.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(solve(tmp_path), committed, rtol=1e-6)
    np.testing.assert_allclose(solve(tmp_path, CONFIG["parameters"]["dt"]["value"]), committed, rtol=1e-6)


def test_half_the_step_cures_the_defect(tmp_path):
    energy = solve(tmp_path, CONFIG["parameters"]["dt"]["value"] / 2)[:, 1]
    assert np.abs(energy / energy[0] - 1).max() < CONFIG["checks"][0]["rtol"]
