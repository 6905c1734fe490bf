import json
import os

import pytest

from isaes.science.config import Config, parse_config
from isaes.science.holdout import read_for_investigator
from isaes.science.inventory import list_run
from isaes.science.reading import read_run
from isaes.sdk.errors import BadInput
from isaes.sdk.reader import Reader
from isaes.sdk.record import sha256

TABLE = "t,E\n0,1\n1,2\n"


def test_listing_leaves_out_what_is_no_result(tmp_path):
    for name in ("b.csv", ".hidden", "#md.log.1#", "traj.xtc"):
        (tmp_path / name).write_text(TABLE)
    (tmp_path / "processor0").mkdir()
    (tmp_path / "a.csv").symlink_to("b.csv")
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / "pipe")
    folder = list_run(tmp_path)
    assert list(folder.files) == ["a.csv", "b.csv"]
    assert [each.file for each in folder.skipped] == ["#md.log.1#", "loop/", "pipe", "processor0/", "traj.xtc"]


def test_missing_empty_and_unreadable_runs_are_bad_input(tmp_path, read):
    with pytest.raises(BadInput, match="does not exist"):
        list_run(tmp_path / "nowhere")
    with pytest.raises(BadInput, match="empty"):
        list_run(tmp_path)
    with pytest.raises(BadInput, match=r"only inputs"):
        read({"solve.py": TABLE})


def test_a_growing_file_is_read_and_hashed_as_it_was_listed(tmp_path, plugins):
    (tmp_path / "a.csv").write_text(TABLE)
    folder = list_run(tmp_path)
    (tmp_path / "a.csv").write_text(TABLE + "2,3\n")
    reading = read_run(folder, Config(), plugins.readers)
    assert (reading.tables[0].dataset.rows, reading.files[0].sha256) == (2, sha256(TABLE.encode()))


def test_a_crashing_reader_costs_only_its_file(read):
    broken = Reader("broken", lambda file: file.name == "b.csv", lambda file, folder: 1 / 0, priority=99)
    reading = read({"a.csv": TABLE, "b.csv": TABLE}, extra=[broken])
    assert [table.dataset.name for table in reading.tables] == ["a.csv"]
    assert "ZeroDivisionError" in reading.skipped[0].reason


def test_declarations_reach_the_reading(read):
    config = """parameters.dt.value = 0.1
        datasets."a.csv" = {units = {E = "eV"}, meaning = "energy"}
        checks = [{kind = "conserved", dataset = "a.csv", column = "E"}]"""
    reading = read({"a.csv": TABLE, "isaes.toml": config})
    assert (reading.tables[0].unit("E"), reading.tables[0].dataset.metadata["meaning"]) == ("eV", "energy")
    assert [(each.origin, each.parameters) for each in reading.expectations] == [("declared", {"column": "E"})]
    assert (reading.parameters[0].value, reading.skipped) == (0.1, [])
    with pytest.raises(BadInput, match=r"nearest is 'a\.csv'"):
        read({"isaes.toml": 'datasets."a.cvs".role = "holdout"'})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('qestion = "x"', "nearest is 'question'"),
        ("question = ", "not valid TOML"),
        ('datasets.a.role = "test"', "datasets.a.role"),
        ("parameters.dt = {value = 2, max = 1}", "not between"),
        ("checks = [{kind = 'x', rtol = nan}]", "finite"),
    ],
)
def test_a_bad_configuration_names_its_fault(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_config(text.encode(), "isaes.toml")


def test_the_investigator_sees_only_what_was_declared_for_analysis(read):
    config = """parameters.secret.value = 777
        datasets."a.csv".role = "analysis"
        datasets."secret.csv".role = "analysis"
        datasets."secret.csv#part".role = "holdout"
        checks = [{kind = "stationary", dataset = "a.csv", column = "E", target = 777},
                  {kind = "conserved", dataset = "a.csv", column = "E"}]"""
    files = {"a.csv": TABLE, "secret.csv": TABLE + "2", "secret2.csv": TABLE, "secret.bin": b"\0", "isaes.toml": config}
    view = read(files, using=read_for_investigator)
    assert [each.kind for each in view.expectations] == ["conserved"]
    assert "secret" not in repr(view)
    assert [table.dataset.name for table in view.tables] == ["a.csv"]


@pytest.mark.parametrize(
    "pattern", ["runs/lammps_*", "runs/numpy_rk4*", "traps/lammps_*", "traps/fortran_*", "traps/series_*"]
)
def test_real_runs_give_their_tables(shared, plugins, pattern):
    cases = list(shared.glob(pattern))
    assert cases
    for case in cases:
        reading = read_run(list_run(case / "run"), Config(), plugins.readers)
        expected = json.loads((case / "expected.json").read_text())["tables"]
        found = [(table.dataset.file, table.dataset.rows, list(table.data)) for table in reading.tables]
        assert found == [(table["file"], table["rows"], table["columns"]) for table in expected]
