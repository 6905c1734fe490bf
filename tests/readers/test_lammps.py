import subprocess

import pytest

from isaes.science.holdout import read_for_investigator

DECK = """
lattice fcc 0.8
region box block 0 3 0 3 0 3
create_box 1 box
create_atoms 1 box
mass 1 1.0
pair_style lj/cut 2.0
pair_coeff 1 1 1.0 1.0
neigh_modify every 1 delay 0
variable T index 1.2
velocity all create ${T} 1
thermo 10
thermo_style custom step temp etotal econserve
fix 1 all nvt temp 2.0 ${T} 0.5
run 100
unfix 1
fix 1 all nvt temp ${T} ${T} 0.5
run 200
variable t equal temp
fix 2 all ave/time 1 10 10 v_t file mean.dat
run 600 upto pre yes
unfix 2
unfix 1
fix 1 all nve
thermo_style multi
run 50
"""
START = "LAMMPS (2 Aug 2023)\nunits metal\nfix 1 all nve\n"


def block(steps, extra=""):
    rows = "".join(f"{step} 300 -5\n{extra}" for step in range(0, steps + 1, 10))
    return f"run {steps}\n  Step Temp TotEng\n{rows}Loop time of 1 on 1 procs for {steps} steps with 10 atoms\n"


def test_a_real_log_is_replayed(program, tmp_path, read):
    (tmp_path / "in.test").write_text(DECK)
    screen = subprocess.run([program("lmp", "lammps"), "-in", "in.test"], cwd=tmp_path, capture_output=True, check=True)
    reading = read({"screen.out": screen.stdout})
    assert [(table.dataset.rows, table.dataset.metadata["stage"]) for table in reading.tables] == [
        (11, "preparation"),
        (21, "preparation"),
        (31, "production"),
        (6, "production"),
        (30, "production"),
    ]
    expected = {
        (each.kind, each.dataset, each.parameters.get("column")): each.parameters for each in reading.expectations
    }
    assert expected["stationary", "log.lammps#3", "Temp"]["target"] == 1.2
    assert expected["stationary", "mean.dat", "v_t"]["target"] == 1.2
    assert {key[1:] for key in expected if key[0] == "conserved"} == {
        ("log.lammps#3", "Econserve"),
        ("log.lammps#4", "TotEng"),
    }
    assert [(each.ending, each.done, each.requested) for each in reading.progress] == [("finished", 650, 650)]
    assert "screen copy" in reading.skipped[-1].reason


def test_a_long_block_keeps_its_checks_when_a_short_one_follows(read):
    reading = read({"log": START + block(1000) + block(20) + "Total wall time: 0:00:01\n"})
    conserved = reading.expectations[0]
    assert (conserved.kind, conserved.dataset) == ("conserved", "log#1")
    assert conserved.parameters["scale"] == pytest.approx(13.5 * 8.617343e-5 * 300)
    assert reading.tables[0].dataset.metadata["stage"] == "production"


def test_warnings_are_said_once_and_an_error_is_quoted(read):
    log = START + block(30, "WARNING: Bond 3 is odd (src/a.cpp:1)\n") + "Dangerous builds = 2\nERROR: Unknown fix\n"
    reading = read({"log": log})
    assert [(each.count, each.line, each.dataset) for each in reading.messages] == [(4, 7, "log#1"), (1, 15, "log#1")]
    assert (reading.progress[0].ending, reading.progress[0].detail) == ("crashed", "ERROR: Unknown fix")


def test_a_log_cut_anywhere_is_never_finished(read):
    log = START + block(30)
    for length in range(len(START), len(log)):
        reading = read({"log": log[:length]})
        assert reading.progress[0].ending == "cut_short"
        assert all((table["TotEng"] == -5).all() for table in reading.tables)


def test_one_block_for_analysis_shows_nothing_of_the_others(read):
    log = START + block(100, "WARNING: secret\n") + block(200)
    config = 'datasets."log#2".role = "analysis"\ndatasets."b.csv".role = "holdout"'
    view = read({"log": log, "b.csv": "a,b\n1,2\n", "isaes.toml": config}, using=read_for_investigator)
    assert [table.dataset.name for table in view.tables] == ["log#2"]
    assert (view.messages, view.progress) == ([], [])
