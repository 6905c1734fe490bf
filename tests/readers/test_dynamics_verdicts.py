import gzip
from pathlib import Path

import numpy as np
import pytest

import isaes
from isaes.science.holdout import read_for_investigator

START = "LAMMPS (2 Aug 2023)\nunits lj\n"
END = "Total wall time: 0:00:01\n"
NOISE = np.random.default_rng(0).normal(size=401)
KILL = "slurmstepd: error: *** JOB 1234 ON n1 CANCELLED AT 2024-01-01T00:00:00 DUE TO TIME LIMIT ***\n"


def block(first=0, command=None, **columns):
    rows = [" ".join(map(str, (first + at, *row))) for at, row in enumerate(zip(*columns.values(), strict=True))]
    steps = len(rows) - 1
    lines = [command or f"run {steps}", "Per MPI rank memory allocation", " ".join(["Step", *columns]), *rows]
    return "\n".join([*lines, f"Loop time of 1 on 1 procs for {steps} steps with 600 atoms\n"])


def gromacs(name):
    return gzip.decompress((Path(__file__).parent / "gromacs" / f"{name}.log.gz").read_bytes()).decode()


@pytest.fixture
def report(tmp_path):
    def of(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return isaes.report(tmp_path)

    return of


@pytest.mark.parametrize(("leak", "verdict"), [(0, "healthy"), (0.05, "defective")])
def test_under_a_thermostat_only_a_trend_in_production_counts(report, leak, verdict):
    line, rest = np.linspace(0, 1, 401), {"Temp": 1 + NOISE / 30, "KinEng": 1.5 + NOISE / 20}
    log = START + "fix 1 all nvt temp 1 1 0.5\n" + block(**rest, Econserve=line / 5)
    log += block(400, **rest, Econserve=0.03 * np.sin(60 * line) + leak * line) + END
    assert report({"log": log}).verdict == verdict


def test_a_leftover_drag_does_not_excuse_the_thermostat(report):
    log = START + "fix 1 all nve\nfix 2 all langevin 1 1 1 7\nfix 3 all viscous 0.1\n"
    found = report({"log": log + block(Temp=0.9 + NOISE / 30) + END})
    assert (found.verdict, found.findings[0].topic) == ("defective", "target")


@pytest.mark.parametrize(
    ("reached", "command", "verdict"),
    [(2, None, "healthy"), (1.5, None, "defective"), (1.5, "run 400 start 0 stop 800", "healthy")],
)
def test_a_ramp_must_follow_its_set_point(report, reached, command, verdict):
    rows = block(command=command, Temp=np.linspace(1, reached, 401) + NOISE / 30)
    found = report({"log": START + "fix 1 all nvt temp 1 2 0.5\n" + rows + END})
    assert (found.verdict, found.estimates) == (verdict, ())


@pytest.mark.parametrize(
    ("steps", "verdict"), [((1, 2, 3), "failed"), ((2,), "incomplete"), ((1, 900, 5000), "incomplete")]
)
def test_a_burst_of_constraint_failures_and_then_silence_is_a_blow_up(report, steps, verdict):
    log = gromacs("nve")
    log = log[: log.index("\n\n", log.index("Energies (kJ/mol)")) + 2]
    command = log.partition("Command line:\n")[2].partition("\n")[0]
    screen = f" :-) GROMACS - gmx mdrun (-:\nCommand line:\n{command}\n"
    screen += "".join(f"Step {step}, time 0.1 (ps)  LINCS WARNING\n" for step in steps)
    assert report({"md.log": log, "job.out": screen}).verdict == verdict


def test_a_converged_minimisation_is_healthy(report):
    log = START + block(command="minimize 0 1e-6 100 100", PotEng=[-1, -2, -2.1])
    assert report({"log": log + "  Stopping criterion = force tolerance\n" + END}).verdict == "healthy"


def test_a_converged_gromacs_minimisation_is_healthy(report):
    assert report({"em.log": gromacs("unconverged").replace("did not converge", "converged")}).verdict == "healthy"


def test_a_run_too_short_for_its_averages_says_so(report):
    rows = block(Temp=1 + NOISE[:12] / 30, Press=NOISE[12:24], TotEng=[-1.0] * 12)
    found = report({"log": START + "fix 1 all nve\n" + rows + END})
    assert (found.verdict, found.findings[0].kind) == ("usable_with_caveats", "run_length")


def test_a_killed_job_and_its_cut_log_are_one_finding(read):
    log = START + block(command="run 900", Temp=NOISE).partition("Loop time")[0]
    (progress,) = read({"log.lammps": log, "slurm-1234.out": KILL}).progress
    assert (progress.ending, progress.done, progress.requested) == ("cut_short", 400, 900)
    assert progress.detail.endswith("TIME LIMIT *** (slurm-1234.out line 1)")


def test_yaml_with_trailing_commas(read):
    rows = "---\nkeywords: ['Step', 'Temp', ]\ndata:\n  - [0, 300, ]\n  - [10, 1e+02, ]\n...\nLoop time of 1\n"
    (table,) = read({"log": START + "run 10\nPer MPI rank memory allocation\n" + rows}).tables
    assert table["Temp"].tolist() == [300, 100]


@pytest.mark.parametrize(("shown", "hidden", "value"), [("log.a", "log.b", 1), ("log.b", "log.a", 2)])
def test_a_joined_run_shows_the_investigator_no_row_of_a_holdout(read, shown, hidden, value):
    fix = "fix 1 all nvt temp 1 1 0.5\n"
    files = {
        "log.a": START + fix + block(Temp=[1] * 21) + END,
        "log.b": START + "read_restart a\n" + fix + block(20, Temp=[2] * 21) + END,
    }
    assert [table.dataset.rows for table in read(files).tables] == [41]
    files["isaes.toml"] = f'datasets."{shown}".role = "analysis"\ndatasets."{hidden}".role = "holdout"'
    (table,) = read(files, using=read_for_investigator).tables
    assert table["Temp"].tolist() == [value] * 21


def test_a_restart_keeps_the_units_of_its_start(read):
    first = START + "fix 1 all nve\n" + block(Temp=NOISE) + END
    second = "LAMMPS (2 Aug 2023)\nread_restart a\nfix 1 all nve\n" + block(400, Temp=NOISE[:50]) + END
    one, other = read({"log.a": first, "log.b": second}).tables
    assert other.unit("Temp") == one.unit("Temp") is not None


def test_a_segmentation_fault_and_its_cut_log_are_one_finding(read):
    log = START + block(command="run 900", Temp=NOISE).partition("Loop time")[0]
    fault = "srun: error: n1: task 0: Segmentation fault"
    (progress,) = read({"log.lammps": log, "slurm-1234.out": fault + "\n"}).progress
    assert (progress.ending, progress.done, progress.detail) == ("crashed", 400, fault)
