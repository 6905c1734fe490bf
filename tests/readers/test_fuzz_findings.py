"""Inputs that once crashed or stalled a parser."""

import shutil

import pytest

from isaes.document.binding import bind
from isaes.science.reading import read_files
from isaes.sdk.errors import BadInput
from tests.conftest import ROOT

SPICE = ROOT / "tests/fuzz_samples/ngspice"


def test_a_blank_line_between_a_header_and_its_rows(read):
    (table,) = read({"t.dat": "time energy\n\n0 1.5\n1 2.5\n2 3.5\n"}).tables
    assert table["energy"].tolist() == [1.5, 2.5, 3.5]


def test_thousands_of_blank_lines_before_a_table_ends(read):
    (table,) = read({"t.csv": "time,energy\n0,1.5\n1,2.5\n" + "\n" * 20_000}).tables
    assert table.dataset.rows == 2


def test_a_circuit_element_without_a_value(read):
    deck = (SPICE / "rc.cir").read_text().replace("C1 out 0 1u", "C1 out 0")
    assert read({"rc.cir": deck, "ascii.raw": (SPICE / "ascii.raw").read_bytes()}).tables


def test_a_garbled_value_in_a_raw_file(read):
    garbled = (SPICE / "ascii.raw").read_text().replace("e+01", "e+?1")
    reading = read({"a.raw": garbled}, using=lambda folder, _, readers: read_files(folder, readers))
    assert [each.reason for each in reading.skipped] == ["a raw file with a value that is not a number"]


def test_probes_whose_only_row_was_cut_off_before_a_restart(read, tmp_path):
    shutil.copytree(ROOT / "tests/readers/openfoam/restart", tmp_path, dirs_exist_ok=True)
    name = "postProcessing/probes/0/U"
    lines = (tmp_path / name).read_text().splitlines(keepends=True)
    row = next(at for at, line in enumerate(lines) if not line.startswith("#"))
    reading = read({name: "".join(lines[: row + 1]).rstrip()})
    assert any("probes" in table.dataset.name and table.dataset.rows for table in reading.tables)


def test_a_text_of_thousands_of_unfounded_numbers_is_refused_for_its_first_three():
    with pytest.raises(BadInput) as refused:
        bind("It is " + "7, " * 6000, "text", analyses=[], parameters=[])
    assert str(refused.value).count("The number 7") == 3
