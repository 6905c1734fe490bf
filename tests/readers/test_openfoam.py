"""OpenFOAM cases: a restarted cavity run by simpleFoam, written logs in both dialects, and the shared runs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from isaes.science.config import load_config
from isaes.science.examination import examine
from isaes.science.inventory import list_run
from isaes.science.reading import read_run
from isaes_plugins.readers.openfoam.dictionary import matching_key, number, parse, section

RESTART = Path(__file__).parent / "openfoam" / "restart"
FOAM_FILE = "FoamFile { class dictionary; }\n"


@pytest.fixture
def case(tmp_path, plugins):
    def run(files=None, source=None):
        path = tmp_path / "run"
        if source:
            shutil.copytree(source, path)
        for name, text in (files or {}).items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(text.encode())
        config = load_config(path, None)
        reading = read_run(list_run(path), config, plugins.readers)
        return examine(reading, config, None, plugins), {each.dataset.name: each for each in reading.tables}

    return run


def banner(program, preamble=""):
    return (
        f"Build  : 11\nExec   : {program}\nTime   : 12:00:00\n"
        f"sigFpe : Enabling floating point exception trapping (FOAM_SIGFPE).\n{preamble}\nStarting time loop\n"
    )


def solve(field, residual):
    return f"GAMG:  Solving for {field}, Initial residual = {residual:g}, Final residual = 1e-12, No Iterations 2\n"


def steps(residuals, first=1, extra=""):
    return "".join(
        f"\nTime = {time}s\n\n{solve('Ux', each)}{solve('p', each)}{solve('p', 1e-9)}{extra}ExecutionTime = 1 s\n"
        for time, each in enumerate(residuals, first)
    )


def said(examination, kind):
    return [each for each in examination.findings if each.kind == kind]


def test_a_restarted_case_is_one_healthy_run(case):
    examination, tables = case(source=RESTART)
    assert examination.verdict == "healthy"
    assert not examination.estimates
    assert {each.name: each.value for each in examination.parameters} == {"cells": 256, "dimensions": 2}
    forces = tables["postProcessing/forces/0/force.dat"]
    assert forces["Time"].tolist() == list(range(1, 74))
    assert (forces.dataset.layout, forces.dataset.metadata["monitor"]) == ("iterations", True)
    assert list(tables["postProcessing/centreline/73/vertical_U.xy"].data) == ["y", "Ux", "Uy", "Uz"]
    assert len(tables) == 5


def test_end_is_not_converged(case):
    examination, _ = case({"log": (RESTART / "log.simpleFoam").read_text()})
    assert examination.verdict == "defective"
    assert "0.015, against a criterion of 1e-06" in examination.findings[0].summary


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_org_dialect_and_a_pattern_among_the_criteria(case, newline):
    preamble = 'SIMPLE: Convergence criteria found\n        p: tolerance 0.01\n        "(U|k)": tolerance 1e-07\n'
    log = banner("foamRun", preamble) + steps(np.geomspace(1, 1e-4, 40)) + "\nEnd\n"
    examination, tables = case({"log.foamRun": log.replace("\n", newline)})
    assert tables["log.foamRun"]["p"][[0, -1]].tolist() == [1, 1e-4]
    assert [(each.status, each.column) for each in said(examination, "residuals")] == [("fail", "Ux")]


def test_a_restart_appended_to_a_killed_log_replaces_the_overlap(case):
    log = banner("simpleFoam") + steps([0.5] * 8) + banner("simpleFoam") + steps([1e-6] * 5, first=6) + "\nEnd\n"
    examination, tables = case({"log": log})
    assert tables["log"]["p"].tolist() == [0.5] * 5 + [1e-6] * 5
    assert examination.verdict == "healthy"


def test_a_log_cut_anywhere_is_incomplete_and_gives_no_partial_number(case):
    start, last = banner("simpleFoam") + steps([1.25e-5] * 3), steps([1.25e-5], first=4)
    for cut in range(0, len(last), 3):
        examination, tables = case({"log": start + last[:cut]})
        assert examination.verdict == "incomplete"
        assert set(tables["log"]["p"]) == {1.25e-5}


def test_a_parallel_fatal_error_is_quoted(case):
    error = (
        "[1] \n[1] --> FOAM FATAL ERROR: (openfoam-2312)\n[1] Negative initial temperature T0: -4\n[1] \n[1]  From f\n"
    )
    examination, _ = case({"log": banner("rhoSimpleFoam -parallel") + steps([0.1] * 3) + error})
    assert (examination.verdict, examination.progress[0].detail) == ("failed", "Negative initial temperature T0: -4")


@pytest.mark.parametrize(("correctors", "status"), [(1, "warn"), (5, "pass")])
def test_the_courant_limit_follows_the_algorithm(case, correctors, status):
    body = "".join(f"Courant Number mean: 0.1 max: {n}\n" + steps([0.1], first=n) for n in range(1, 9))
    solution = FOAM_FILE + f"PIMPLE {{ nOuterCorrectors {correctors}; }}"
    examination, tables = case({"log": banner("pimpleFoam") + body + "\nEnd\n", "system/fvSolution": solution})
    assert tables["log"]["Courant"].tolist() == tables["log"]["Time"].tolist()
    assert [each.status for each in said(examination, "bounded")] == [status]


@pytest.mark.parametrize(("count", "status"), [(5, "note"), (50, "warn")])
def test_bounding_matters_if_it_persists(case, count, status):
    clipped = steps([1e-5] * count, extra="bounding k, min: -1 max: 2 average: 1\n")
    examination, _ = case({"log": banner("simpleFoam") + clipped + steps([1e-5] * (50 - count), count + 1) + "\nEnd\n"})
    assert [(each.status, each.size) for each in said(examination, "messages")] == [(status, count)]


def test_histories_overlap_and_keep_their_names(case):
    old = "# Forces\n# Time forces(pressure viscous) moments(pressure viscous)\n"
    row = "{} (({} 0 0) (0 0 0)) ((0 0 0) (0 0 7))\n"
    examination, tables = case(
        {
            "postProcessing/f/0/forces.dat": old + "".join(row.format(time, 1) for time in (400, 500, 600)).strip(),
            "postProcessing/f/500/forces.dat": old + "".join(row.format(time, 2) for time in (600, 1000, 1100)),
            "postProcessing/f/1000/forces.dat": old + row.format(1100, 3) + "1200 ((3.1",
            "postProcessing/s/0/solverInfo.dat": "# Solver information\n# Time\tp_solver\tp_initial\n1\tGAMG\t0.5\n",
            "postProcessing/c/0/forceCoeffs.dat": "# Force coefficients\n# Time\tCd\tCl\tCl(f)\n1\t0.4\t0.1\t0.05\n",
        }
    )
    forces = tables["postProcessing/f/0/forces.dat"]
    assert forces["Time"].tolist() == [400, 500, 600, 1000, 1100]
    assert forces["force_pressure_x"].tolist() == [1, 1, 2, 2, 3]
    assert [each.file for each in examination.skipped] == ["postProcessing/f/1000/forces.dat"]
    assert forces["moment_viscous_z"][0] == 7
    assert list(tables["postProcessing/s/0/solverInfo.dat"].data) == ["Time", "p_initial"]
    assert list(tables["postProcessing/c/0/forceCoeffs.dat"].data) == ["Time", "Cd", "Cl", "Cl(f)"]


def test_dictionaries():
    text = """#include "limits"
    // endTime 1;
    nu nu [0 2 -1 0 0 0 0] 1e-5; /* nu 3; */
    #includeFunc probes(points=((0 0 0)), p)
    base { p $tight; }
    SIMPLE { residualControl { $base; ".*" 1; "(k|omega)" ${base.p}; U #calc "1+1"; } }"""
    parsed = parse(text, {"limits": "tight 1e-6;"}.get)
    control = section(parsed, "SIMPLE", "residualControl")
    assert (number(parsed, "nu"), number(parsed, "endTime")) == (1e-5, None)
    found = [number(control, matching_key(control, field)) for field in ("p", "omega", "T", "U")]
    assert found == [1e-6, 1e-6, 1, None]


@pytest.mark.parametrize(
    "name", ["runs/openfoam_cavity_diverged", "runs/openfoam_cavity_re100_grids", "traps/openfoam_vector_probes"]
)
def test_shared_tables(case, shared, name):
    _, tables = case(source=shared / name / "run")
    for expected in json.loads((shared / name / "expected.json").read_text())["tables"]:
        table = tables[expected["file"]]
        assert table.dataset.rows == expected["rows"]
        if name.startswith("runs"):
            assert list(table.data)[: len(expected["columns"])] == expected["columns"]


def test_shared_divergence(case, shared):
    examination, _ = case(source=shared / "runs/openfoam_cavity_diverged/run")
    assert examination.verdict == "failed"
    assert '1.9 of 30 s (6.33%): "Floating point exception"' in examination.findings[0].summary
    (courant,) = (each.values for each in examination.analyses if each.parameters.get("column") == "Courant")
    assert (courant["first_above"], courant["maximum"]) == (0.7, 2.2125556e16)
    assert not [*examination.estimates, *said(examination, "steady"), *said(examination, "residuals")]


@pytest.mark.parametrize(("grid", "cells"), [("coarse", 256), ("medium", 1024), ("fine", 4096)])
def test_each_shared_grid_is_healthy(case, shared, grid, cells):
    examination, _ = case(source=shared / "runs/openfoam_cavity_re100_grids/run" / grid)
    assert {each.status for each in examination.findings} == {"pass"}
    assert examination.parameters[0].value == cells


def test_shared_vector_probes(case, shared):
    table = case(source=shared / "traps/openfoam_vector_probes/run")[1]["postProcessing/probes/0/U"]
    assert table.dataset.metadata["probes"]["probe2"] == [0.45, 0.2, 0.05]
    assert (table["Time"][-1], table["probe2_x"][-1]) == (72, -0.11894965)


def test_shared_heat_equation_is_second_order(case, shared):
    examination, _ = case(source=shared / "runs/fortran_heat_order_healthy/run")
    orders = {each.parameters["column"]: each.values for each in examination.analyses if each.method == "order"}
    assert examination.verdict == "healthy"
    assert orders["L2_ERROR"]["observed_order"] == pytest.approx(2.0006, abs=0.02)
    assert orders["U_MID"]["extrapolated"] == pytest.approx(0.372707839, abs=1e-8)
    assert not said(examination, "stationary")


CRASH = "\nTime = 9\n\nCourant Number mean: 1 max: 1e9\n#1  Foam::sigFpe::sigHandler(int) at ??:?\n"


def launched(hour, start):
    head = banner("simpleFoam", f"Create mesh for time = {start}")
    return head.replace("Time   : 12", f"Date   : Mar 03 2025\nTime   : {hour}")


@pytest.mark.parametrize(
    ("hour", "start", "verdict"),
    [(13, 5, "usable_with_caveats"), (13, 0, "healthy"), (11, 5, "failed"), (11, 0, "failed")],
)
def test_only_a_later_log_overcomes_a_crash(case, hour, start, verdict):
    crashed = launched(12, 0) + steps([1e-3] * 5 + [1e3, 1e9, 1e20]) + CRASH
    finished = launched(hour, start) + steps([1e-6] * 20, first=start + 1) + "\nEnd\n"
    assert case({"log.1": crashed, "log.2": finished})[0].verdict == verdict


def test_a_divergence_is_said_once_at_its_line_and_invents_no_nan(case):
    growth = [1e-3] * 5 + [1e3, 1e9, 1e20]
    log = banner("simpleFoam") + steps(growth) + CRASH
    probes = "# Probe 0 (0 0 0)\n# Time\n" + "".join(f"{time} {each}\n" for time, each in enumerate(growth, 1))
    examination, _ = case({"log": log, "postProcessing/probes/0/p": probes})
    (failure,) = [each for each in said(examination, "finite") if each.status == "fail"]
    assert "NaN" not in failure.summary
    assert "1 more table" in failure.summary
    assert log.splitlines()[failure.line - 1] == "Time = 6s"
