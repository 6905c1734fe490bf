"""Real solver output, from the folder to the verdict, against what each run's expected.json records."""

import functools
import json
import shutil

import pytest

from isaes.science.config import load_config
from isaes.science.examination import examine
from isaes.science.inventory import list_run
from isaes.science.reading import read_run

RUNS = [
    "lammps_lj_lost_atoms",
    "lammps_lj_nve_drift",
    "lammps_lj_nve_healthy",
    "lammps_lj_nvt_transient",
    "lammps_morse_killed",
    "lammps_polymer_multiblock",
    "numpy_rk4_wrong_order",
]
STATUS = {"error": "fail", "warning": "warn", "note": "note"}
# The kind, topic and words of the finding that raises each labelled defect.
RAISED_BY = {
    "solver_error": ("completion", None, ["Lost atoms: original 500 current 428", "2240 of 20000"]),
    "run_incomplete": ("completion", None, ["of 500000"]),
    "energy_drift": ("conserved", None, ["TotEng"]),
    "not_stationary": ("stationary", "drift", ["Temp"]),
    "initial_transient": ("stationary", "transient", ["Press"]),
    "correlated_samples": ("stationary", "correlated", ["Press"]),
    "solver_warnings": ("messages", None, ["FENE bond too long", "100 times"]),
    "warnings_suppressed": ("messages", None, ["1263"]),
    "order_below_claimed": ("order", "below", ["order 2.0", "expected 4"]),
}


@pytest.fixture(scope="module")
def examined(shared, plugins, tmp_path_factory):
    @functools.cache
    def run(name):
        # A neutral path, so that the folder's name gives nothing away.
        path = shutil.copytree(shared / name / "run", tmp_path_factory.mktemp("case") / "run")
        config = load_config(path, None)
        examination = examine(read_run(list_run(path), config, plugins.readers), config, None, plugins)
        return examination, json.loads((shared / name / "expected.json").read_text())

    return run


@pytest.mark.parametrize("name", RUNS)
def test_verdict_and_tables(examined, name):
    examination, expected = examined(f"runs/{name}")
    assert examination.verdict == expected["verdict"]
    datasets = sorted((each for each in examination.datasets if each.file), key=lambda dataset: dataset.file)
    for dataset, table in zip(datasets, sorted(expected["tables"], key=lambda table: table["file"]), strict=True):
        assert dataset.file == table["file"]
        assert dataset.rows - table["rows"] in ((0, 1) if "cut off" in table.get("note", "") else (0,))
        assert {column.name for column in dataset.columns} - {"CPU"} == set(table["columns"]) - {"CPU"}


@pytest.mark.parametrize("name", RUNS)
def test_values(examined, name):
    examination, expected = examined(f"runs/{name}")
    for value in expected["values"]:
        found = look_up(examination, value["id"])
        if "range" in value:
            assert value["range"][0] <= found <= value["range"][1], value["id"]
        else:
            assert found == pytest.approx(value["value"], abs=value["abs_tol"], rel=0), value["id"]


@pytest.mark.parametrize("name", RUNS)
def test_every_labelled_defect_is_raised_and_no_other(examined, name):
    examination, expected = examined(f"runs/{name}")
    labelled = []
    for defect in expected["must_raise"]:
        kind, topic, words = RAISED_BY[defect["id"]]
        raised = [
            finding
            for finding in examination.findings
            if (finding.kind, finding.status) == (kind, STATUS[defect["severity"]])
            and topic in (None, finding.topic)
            and all(word in finding.summary for word in words)
        ]
        assert len(raised) == 1, defect["id"]
        labelled += raised
    # Each must_not_raise is an alarm, a misplaced check or an invalid average; allowing none covers them all.
    assert [each for each in examination.findings if each.status not in ("pass", "note") and each not in labelled] == []
    conserved = {(each.dataset, each.column) for each in examination.findings if each.kind == "conserved"}
    assert not conserved & {(each.dataset, each.column) for each in examination.estimates}
    if name in ("lammps_lj_lost_atoms", "lammps_lj_nve_drift"):
        last = examination.datasets[-1].name
        assert not [each for each in examination.estimates if each.dataset == last]


def test_a_huge_first_sample_hides_no_transient(examined):
    (estimate,) = examined("traps/series_first_sample_outlier")[0].estimates
    assert 70 <= estimate.first_row <= 250
    assert estimate.value == pytest.approx(-5200, abs=3)
    assert estimate.standard_error == pytest.approx(0.8, rel=0.25)


def look_up(examination, name):
    def values(method, column):
        return max(
            (each for each in examination.analyses if (each.method, each.parameters.get("column")) == (method, column)),
            key=lambda each: ("log.lammps" in each.dataset, each.used[0].stop),
        ).values

    def said(words):
        return [each for each in examination.messages if words in each.text]

    column, _, statistic = name.rpartition("_")
    if statistic in ("mean", "sem"):
        estimate = next(each for each in examination.estimates if each.column == column)
        return estimate.value if statistic == "mean" else estimate.standard_error
    return {
        "last_step": lambda: examination.progress[-1].done,
        "last_complete_step": lambda: examination.progress[-1].done,
        "requested_steps": lambda: examination.progress[-1].requested,
        "atoms_lost": lambda: 500 - int(examination.progress[-1].detail.split("current")[1].split()[0]),
        "energy_change": lambda: values("conserved", "TotEng")["net_change"],
        "energy_drift_rate": lambda: values("conserved", "TotEng")["drift_rate"],
        "energy_drift_over_mean_kinetic_energy": lambda: values("conserved", "TotEng")["relative_drift"],
        "sd_total_over_sd_kinetic": lambda: values("conserved", "TotEng")["sd_ratio"],
        "timestep_production": lambda: examination.datasets[-1].metadata["time_per_step"],
        "equilibration_step": lambda: max(values("stationary", each)["start"] for each in ("Temp", "PotEng", "Press")),
        "Press_mean_without_burn_in": lambda: values("stationary", "Press")["mean_of_all_rows"],
        "fene_warning_lines": lambda: sum(each.count for each in said("FENE bond too long")),
        "warning_lines": lambda: sum(each.count for each in examination.messages),
        "warnings_counted_by_solver": lambda: int(said("Too many warnings")[0].text.split("warnings:")[1].split()[0]),
        "observed_order": lambda: values("order", "x_end")["observed_order"],
        "x_end_extrapolated": lambda: values("order", "x_end")["extrapolated"],
    }[name]()
