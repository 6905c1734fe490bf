"""GROMACS, Slurm and the less plain LAMMPS runs. The logs in gromacs/ are GROMACS 2022's, for 151 waters."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from isaes.science.config import load_config
from isaes.science.examination import examine
from isaes.science.inventory import list_run
from isaes.science.reading import read_run

LIQUID = """
lattice fcc 0.8
region box block 0 3 0 3 0 3
create_box 1 box
create_atoms 1 box
mass 1 1.0
pair_style lj/cut 2.0
pair_modify shift yes
pair_coeff 1 1 1.0 1.0
neigh_modify every 1 delay 0
velocity all create 2.0 1
thermo 10
"""
TIME_LIMIT = "slurmstepd: error: *** JOB 4242 ON n1 CANCELLED AT 2024-05-01T10:00:00 DUE TO TIME LIMIT ***\n"


def gromacs(name):
    return gzip.decompress((Path(__file__).parent / "gromacs" / f"{name}.log.gz").read_bytes()).decode()


def checks(reading, kind):
    return {each.parameters["column"]: each.parameters for each in reading.expectations if each.kind == kind}


def endings(reading):
    return [(each.ending, each.done, each.requested) for each in reading.progress]


@pytest.fixture
def judge(plugins):
    def examined(path):
        config = load_config(path, None)
        return examine(read_run(list_run(path), config, plugins.readers), config, None, plugins)

    return examined


@pytest.fixture
def lammps(program, tmp_path):
    def run(script, *options):
        (tmp_path / "in.test").write_text(script)
        command = [program("lmp", "lammps"), "-in", "in.test", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    return run


def test_healthy_water(shared, tmp_path, judge):
    source = shared / "runs/gromacs_spce_npt_healthy"
    examination = judge(shutil.copytree(source / "run", tmp_path / "run"))
    assert examination.verdict == "healthy"
    found = {}
    for each in examination.estimates:
        assert each.dataset == "energy.xvg"
        found |= {f"{each.column}_mean": each.value, f"{each.column}_sem": each.standard_error}
    values = {each.method: each.values for each in examination.analyses}
    found["temperature_sd_over_canonical"] = values["fluctuation"]["ratio"]
    found["conserved_energy_drift"] = values["conserved"]["drift_rate"] / 663
    for value in json.loads((source / "expected.json").read_text())["values"]:
        low, high = value.get("range") or (value["value"] - value["abs_tol"], value["value"] + value["abs_tol"])
        assert low <= found[value["id"]] <= high, value["id"]


def test_traps(shared, tmp_path, judge):
    def trap(name):
        return judge(shutil.copytree(shared / "traps" / name / "run", tmp_path / str(sum(name.encode())) / "run"))

    cut = trap("gromacs_xvg_cut_last_number")
    assert (cut.verdict, cut.datasets[0].rows, cut.datasets[0].columns[1].unit) == ("incomplete", 88, "kJ/mol")
    assert [each.rows for each in trap("lammps_indented_header").datasets] == [21, 61]
    lost = trap("lammps_warning_between_rows")
    assert (lost.verdict, lost.datasets[0].rows) == ("defective", 41)
    assert [each.line for each in lost.findings if "Lost atoms" in each.summary] == [49]


@pytest.mark.parametrize("files", [{"md.log": "appended"}, {"md.log": "first", "md.part0002.log": "second"}])
def test_a_resumed_run_is_one_series(read, files):
    reading = read({name: gromacs(each) for name, each in files.items()})
    (table,) = reading.tables
    assert table["Step"].tolist() == list(range(0, 1001, 20))
    assert endings(reading) == [("finished", 1000, 1000)]
    assert checks(reading, "stationary")["Temperature"]["target"] == 300
    assert checks(reading, "fluctuation")["Temperature"]["degrees_of_freedom"] == 903
    assert list(checks(reading, "conserved")) == ["Conserved En."]


def test_a_cut_log_is_never_finished_and_keeps_only_whole_rows(read):
    log = gromacs("nve")
    whole = read({"md.log": log})
    assert list(checks(whole, "conserved")) == ["Total Energy"]
    for length in range(log.index("Started mdrun") + 500, log.index("Finished mdrun"), 997):
        reading = read({"md.log": log[:length]})
        assert reading.progress[0].ending == "cut_short"
        pressures = reading.tables[0]["Pressure"]
        assert (pressures == whole.tables[0]["Pressure"][: len(pressures)]).all()


def test_annealing_is_not_expected_to_settle(read):
    assert not checks(read({"md.log": gromacs("annealing")}), "stationary")


def test_an_explosion_is_told_once(read):
    reading = read({"md.log": gromacs("exploded"), "slurm-100.out": gromacs("screen")})
    assert [(each.ending, each.detail) for each in reading.progress] == [("crashed", "Too many LINCS warnings (1101)")]
    assert [each.file for each in reading.messages if "LINCS WARNING" in each.text] == ["slurm-100.out"]


def test_an_unconverged_minimisation_matters_only_as_the_result(read):
    assert read({"em.log": gromacs("unconverged")}).progress[0].ending == "cut_short"
    reading = read({"md.log": gromacs("nve")})
    assert {each.ending for each in reading.progress} == {"finished"}
    assert [each.severity for each in reading.messages] == ["note"]


def test_an_xvg_file_takes_units_from_its_terms_and_targets_from_the_mdp_file(read):
    header = '@ title "GROMACS Energies"\n@ xaxis label "Time (ps)"\n@ yaxis label "(kJ/mol), (K)"\n'
    header += "".join(f'@ s{at} legend "{name}"\n' for at, name in enumerate(["Potential", "Bond", "Temperature"]))
    mdp = "tcoupl = v-rescale ; ref_t = 1\r\nref_t = 310 310\r\n"
    reading = read({"e.xvg": header + "0 1 2 3\n1 1 2 3\n2 1 2 3\n1 1 2 4\n2 1 2 5", "a.mdp": mdp})
    assert [each.unit for each in reading.tables[0].dataset.columns] == ["ps", "kJ/mol", "kJ/mol", "K"]
    assert reading.tables[0]["Temperature"].tolist() == [3, 4, 5]
    assert checks(reading, "stationary")["Temperature"]["target"] == 310


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        (TIME_LIMIT + "srun: error: n1: task 0: Exited with exit code 143\n", "cut_short"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch. Some tasks were OOM Killed.\n", "cut_short"),
        ("slurmstepd-n1: error: *** JOB 7 ON n1 CANCELLED AT 2024-05-01T10:00:00 ***\n", "cut_short"),
        ("srun: error: Node failure on n1\n", "cut_short"),
        ("/var/spool/slurmd/job7/slurm_script: line 9: 311 Segmentation fault (core dumped) ./a\n", "crashed"),
    ],
)
def test_the_scheduler_may_be_the_only_record(read, words, ending):
    (progress,) = read({"job.err": "Loading modules\n" + words}).progress
    assert (progress.ending, progress.line, progress.detail) == (ending, 2, words.splitlines()[0])


def test_a_job_s_output_is_read_but_not_twice(lammps, read, tmp_path):
    screen = lammps(LIQUID + "fix 1 all nve\nrun 100\n")
    assert [each.dataset.file for each in read({"slurm-100.out": screen}).tables] == ["log.lammps"]
    (tmp_path / "log.lammps").unlink()
    reading = read({"slurm-100.out": screen[: screen.index("Loop time") - 4] + TIME_LIMIT})
    assert endings(reading) == [("cut_short", 90, 100)]
    assert "TIME LIMIT" in reading.progress[0].detail
    assert "TotEng" in checks(reading, "conserved")  # From the script, since the screen echoes no commands.
    reading = read({"slurm-101.out": screen})
    assert (endings(reading), [each.severity for each in reading.messages]) == ([("finished", 100, 100)], ["note"])


@pytest.mark.parametrize("columns", ["pe ke", "pe temp"])
def test_a_loop_of_runs_is_joined_and_its_energy_summed(lammps, read, columns):
    lammps(LIQUID + f"thermo_style custom step {columns}\nfix 1 all nve\n" + "run 50\n" * 4)
    reading = read({})
    (total,) = checks(reading, "conserved")
    assert [table.dataset.rows for table in reading.tables] == [21]
    assert np.ptp(reading.tables[0][total]) < 0.01


def test_runs_with_a_rescaling_between_them_stay_apart(lammps, read):
    lammps(LIQUID + "fix 1 all nve\n" + "velocity all scale 1.5\nrun 50\n" * 3)
    assert len(read({}).tables) == 3


def test_a_restart_replaces_the_rows_that_it_repeats(lammps, read, tmp_path):
    npt = "fix 1 all npt temp 2 2 0.5 iso 5 5 5\nthermo 10\n"
    lammps(LIQUID + npt + "restart 100 *.restart\nrun 300\n", "-log", "log.1")
    lammps("read_restart 100.restart\n" + npt + "run 300 upto\n", "-log", "log.2")
    killed = (tmp_path / "log.1").read_text()
    reading = read({"log.1": killed[: killed.index("Loop time") - 700]})
    assert [table["Step"].tolist() for table in reading.tables] == [list(range(0, 301, 10))]
    assert [each.ending for each in reading.progress] == ["finished"]
    assert checks(reading, "stationary")["Press"]["target"] == 5


def test_vector_averages_and_an_unconverged_minimisation(lammps, read):
    averages = "compute r all rdf 5\nfix 2 all ave/time 10 1 10 c_r[*] file rdf.dat mode vector\n"
    lammps(LIQUID + averages + "fix 1 all nve\nrun 50\nunfix 2\nminimize 0 1e-9 3 100\n")
    reading = read({})
    assert [(each.dataset.name, each.dataset.rows) for each in reading.tables[2:]] == [
        ("rdf.dat#all", 30),
        ("rdf.dat#last", 5),
    ]
    assert "did not converge" in reading.progress[0].detail


def test_yaml_thermo(read):
    log = "LAMMPS (2 Aug 2023)\nfix 1 all nve\nrun 20\nPer MPI rank memory allocation\n---\n"
    log += "keywords: ['Step', 'TotEng', ]\ndata:\n  - [0, -1.5, ]\nWARNING: Odd, this\n  - [10, -1.25, ]\n  - [20, -1."
    reading = read({"log": log})
    assert reading.tables[0]["TotEng"].tolist() == [-1.5, -1.25]
    assert [(each.text, each.line) for each in reading.messages] == [("WARNING: Odd, this", 9)]


@pytest.mark.parametrize(("thermostat", "status"), [("langevin 2 2 0.2 7", "pass"), ("temp/berendsen 2 2 0.1", "warn")])
def test_fluctuations_tell_a_canonical_thermostat_from_a_damping_one(lammps, judge, tmp_path, thermostat, status):
    lammps(LIQUID + f"fix 1 all nve\nfix 2 all {thermostat}\nrun 500\nrun 10000\n")
    assert [each.status for each in judge(tmp_path).findings if each.kind == "fluctuation"] == [status]


def test_the_jump_of_the_first_step_is_no_loss_of_energy(tmp_path, judge):
    (tmp_path / "md.log").write_text(gromacs("nve"))
    assert judge(tmp_path).verdict == "healthy"
