import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import isaes
from tests.support.runs import drifting_run, healthy_run, noisy, write_csv

EXAMPLE = Path(__file__).parents[2] / "examples/orbit/run"


@pytest.fixture
def investigate(tmp_path):
    def run(folder, *flags, refusals=False):
        done = isaes("investigate", folder, "--out", tmp_path / "out", "--formats", "json", "--json", *flags)
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        assert report["status"] == "completed"
        assert report["claims"]
        assert refusals or not [each["text"] for each in report["decisions"] if each["kind"] == "refusal"]
        assert not [each["error"] for each in report["analyses"] if each["status"] == "failed"]
        return report

    return run


def assessment(report, pattern):
    return next(claim["assessment"] for claim in report["claims"] if re.search(pattern, claim["text"]))


def test_the_example_shows_its_defect_its_onset_and_its_effect(investigate):
    report = investigate(EXAMPLE)
    assert report["verdict"] == "defective"
    assert assessment(report, "Energy .* is conserved") == "challenges"
    assert assessment(report, r"sets in near time 13\d\d Myr") == "supports"
    assert assessment(report, "No shift in mean semi_major_axis") == "challenges"
    assert any("not established" in each for each in report["limitations"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lammps_lj_lost_atoms", {"did all": "challenges", "from the start and accelerates": "supports"}),
        ("lammps_lj_nve_drift", {"#3 is conserved": "challenges", "steady rate": "supports", "Temp": "challenges"}),
        ("lammps_lj_nve_healthy", {"is conserved": "supports", "mean of Temp": "supports"}),
        ("lammps_lj_nvt_transient", {"All rows": "challenges", "mean of Press": "supports"}),
        ("lammps_morse_killed", {"did all": "challenges"}),
        ("lammps_polymer_multiblock", {"without complaint": "challenges", "mean of Temp": "supports"}),
        ("numpy_rk4_wrong_order", {"order expected": "challenges", "whichever levels": "supports"}),
    ],
)
def test_real_runs(shared, investigate, name, expected):
    report = investigate(shared / "runs" / name / "run")
    assert {pattern: assessment(report, pattern) for pattern in expected} == expected


def test_a_healthy_mean_survives_other_windows(investigate, tmp_path):
    assert assessment(investigate(healthy_run(tmp_path / "run")), "mean of pressure") == "supports"


def test_an_unmoved_average_does_not_soften_the_failure(investigate, tmp_path):
    report = investigate(drifting_run(tmp_path / "run"))
    assert assessment(report, "No shift in mean pressure") == "supports"
    assert (report["verdict"], assessment(report, "is conserved")) == ("defective", "challenges")


def test_a_run_with_nothing_to_check_gets_an_insufficient_claim(investigate, tmp_path):
    write_csv(tmp_path / "run/table.csv", a=[3, 1, 2], b=[5, 9, 4])
    assert [claim["assessment"] for claim in investigate(tmp_path / "run")["claims"]] == ["insufficient"]


@pytest.mark.parametrize("budget", ["max_tool_calls=4", "max_tool_calls=6", "max_tool_calls=9", "max_executions=1"])
def test_a_small_budget_still_finishes_and_keeps_the_failure(investigate, budget):
    report = investigate(EXAMPLE, "--budget", budget)
    assert report["claims"][0]["assessment"] == "challenges"
    assert re.search("budget|Not followed up", " ".join(report["limitations"]))


def test_many_failures_are_bounded_and_the_rest_named(investigate, tmp_path):
    time = np.arange(200.0)
    for seed in range(40):
        write_csv(tmp_path / f"run/T={seed}.5/out.csv", time=time, E_total=-10 + 0.01 * time + 0.01 * noisy(seed, 200))
    report = investigate(tmp_path / "run")
    assert len(report["claims"]) < 30
    assert any(each.startswith("Not followed up") for each in report["limitations"])


def test_a_column_name_that_cannot_be_written_does_not_stop_it(investigate, tmp_path):
    write_csv(tmp_path / "run/out.csv", **{"time": np.arange(200.0), "E{{": 1 + np.arange(200.0)})
    (tmp_path / "run/isaes.toml").write_text('[[checks]]\nkind = "conserved"\ndataset = "out.csv"\ncolumn = "E{{"\n')
    assert investigate(tmp_path / "run", refusals=True)["claims"][0]["assessment"] == "challenges"
