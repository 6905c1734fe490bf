import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isaes.sdk import rows
from isaes.sdk.errors import Unreadable
from isaes.sdk.text_table import read_text_table


def values(text):
    table = read_text_table("a", text.encode()).tables[0]
    return {name: column.tolist() for name, column in table.data.items()}


@pytest.mark.parametrize(
    "text",
    [
        "t,E\n0,1.5\n1,-2.25\n",
        "t,E\n0,1.5\n1,-2.25",
        "\ufefft;E\r\n0;1,5\r\n;\r\n1;-2,25\r\n",
        "My run 7,\n\nt, E\n0, 1.5\n\n1, -2.25\n",
        't,E,\n"0","1.5",\n"1","-2.25",\n',
        "# t E\n# seed = 4\n  0  0.15D+01\n  1 -0.225D+01\n",
        "t [s]\tE (kJ/mol)\n0\t1,5\n1\t-2,25\n",
        "t,E\ns,eV\n0,1.5\nt,E\n1,-2.25\n",
        "t E\n----\n0 1.5 # start\n1 -2.25\nDone in 3 seconds\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert values(text) == {"t": [0, 1], "E": [1.5, -2.25]}


def test_units_comments_text_and_odd_numbers_are_kept():
    text = b"# a title\nTime(s),g(r),c[1],E [eV],case\n0,nan,1.5-101,inf,a b\n1,,2,****,c\n"
    table = read_text_table("a", text).tables[0]
    units = {column.name: column.unit for column in table.dataset.columns}
    assert units == {"Time": "s", "g(r)": None, "c[1]": None, "E": "eV", "case": None}
    assert table.dataset.metadata == {"comments": ["a title"]}
    assert np.isnan(table["g(r)"]).all()
    assert (table["c[1]"][0], table["E"][0], table["case"][0]) == (1.5e-101, np.inf, "a b")


@pytest.mark.parametrize("last", ["3", "3 -", "3 4.5", "3 4.500e", "3 4.500e-0"])
def test_a_cut_last_line_is_dropped_and_reported(last):
    reading = read_text_table("a", f"0 1.000e-01\n1 2.000e-01\n2 3.000e-01\n{last}".encode())
    assert reading.tables[0]["column_1"].tolist() == [0, 1, 2]
    assert [(each.ending, each.line) for each in reading.progress] == [("cut_short", 4)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n9,1,2\n", "line 3 has 2 fields"),
        ("a,b\n1,2\n3,x\n5,6\n", "line 3 has 'x'"),
        ("a,b\n1,x\n3,4\n5,6\n", "line 2 has 'x'"),
        ("a\tb\n1,234\t2\n5,678\t3\n", "decimals or thousands"),
        ("a,b\nabout 1,2\n3,4\n5,6\n", "line 2 has 'about 1'"),
        ("a,b\n1,(2.5)\n3,(4.5)\n", "leading minus"),
        ("a\tb\n1\t1 234,5\n2\t1 235,5\n", "thousands separator"),
        ("E\n1,5\n2,5\n", "decimal comma"),
        ("a b\n1 2\n3 4\nc d\n5 6\n", "second table"),
        ("Started job 12\nAll went well\n", "no table"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(Unreadable, match=cause):
        values(text)


@given(st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=20), st.sampled_from([",", ";", "\t", "   "]))
def test_numbers_survive_exactly_on_both_paths(numbers, separator):
    text = f"a{separator}b\n" + "".join(f"{a!r}{separator}{b!r}\n" for a, b in numbers)
    for threshold in (1, rows.BULK_BYTES):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rows, "BULK_BYTES", threshold)
            np.testing.assert_array_equal(list(values(text).values()), np.transpose(numbers))


@pytest.mark.parametrize("odd", ["1,2", "1,2,3,4", "1,2\n1,2,3,4"])
def test_a_large_table_does_not_hide_a_damaged_row(odd):
    body = "1.25,2.25,3.25\n" * 80_000
    with pytest.raises(Unreadable, match="line 80002 has"):
        values(f"a,b,c\n{body}{odd}\n{body}")


def test_a_claimed_order_becomes_an_expectation(read):
    table = b"# a fourth-order scheme\n# dt nsteps y\n0.4 1 1.3\n0.2 2 1.1\n0.1 4 1.05\n"
    (expectation,) = read({"study.txt.gz": gzip.compress(table)}).expectations
    assert expectation.parameters == {"column": "y", "step_column": "dt", "expected": 4}


@pytest.mark.parametrize("mark", ["", "# "])
def test_a_convergence_table_keeps_its_first_row_which_has_no_orders(mark):
    table = values(f"{mark}h L2 order max order\n0.4 0.16 0.32\n0.2 0.04 2.0 0.08 2.0\n0.1 0.01 2.0 0.02 2.0\n")
    assert table["max"] == [0.32, 0.08, 0.02]
    assert np.isnan(table["order_2"][0])


@pytest.mark.parametrize(
    "text",
    [
        "t,E\n0,1\n1,2\n\nTable 2\nr,g,n\n5,6,7\n6,7,8\n7,8,9\n",
        "# t E\n0 1\n1 2\n# r g n\n5 6 7\n6 7 8\n7 8 9\n",
        "t E\n0 1\n1 2\n\nr g\n5 6\n6 7\n7 8\n",
        "# t E\n0 1\n1 2\n# t g\n5 6\n6 7\n7 8\n",
    ],
)
def test_two_tables_in_one_file_are_two_datasets(text):
    first, second = read_text_table("a", text.encode()).tables
    assert (first.dataset.name, first["E"].tolist()) == ("a#1", [1, 2])
    assert (second.dataset.name, second.dataset.file, second["g"].tolist()) == ("a#2", "a", [6, 7, 8])
    assert text.split("\n")[second.dataset.first_line - 1].startswith("5")


@pytest.mark.parametrize("between", ["# restarted here", "# t E", "\n# t E", "# step 5"])
def test_a_remark_or_repeated_header_starts_no_table(between):
    assert values(f"# t E\n0 1\n1 2\n{between}\n2 3\n") == {"t": [0, 1, 2], "E": [1, 2, 3]}


def test_an_error_cell_or_an_empty_column_loses_no_row_or_name():
    table = values("t\tE\tP\n#DIV/0!\t1\t\n1\t2\t\n2\t3\t\n")
    assert (list(table), table["E"]) == (["t", "E", "P"], [1, 2, 3])


def test_settings_above_a_table_are_not_a_table():
    assert values("seed,4\nsteps,3\n\nt,E,P\n0,1,2\n1,2,3\n2,3,4\n")["P"] == [2, 3, 4]


@pytest.mark.parametrize(
    ("comments", "names"),
    [
        ("# my data", ["column_1", "column_2"]),
        ("# Simulation results", ["column_1", "column_2"]),
        ("# t E\n# my data", ["t", "E"]),
        ("# radius density", ["radius", "density"]),
        ("# time output", ["time", "output"]),
    ],
)
def test_a_title_with_a_word_for_each_column_is_no_header(comments, names):
    assert list(values(f"{comments}\n0 1\n1 2\n")) == names


def test_fortran_overflow_is_reported_even_where_fields_run_together():
    text = b" t u v\n 1  1.50  2.50\n 2  9.50  3.50\n 3 99.50  4.50\n 4******  5.50\n 5************\n"
    reading = read_text_table("a", text)
    np.testing.assert_array_equal(reading.tables[0]["v"], [2.5, 3.5, 4.5, 5.5, np.nan])
    assert [(each.severity, each.line, each.count) for each in reading.messages] == [("warning", 5, 2)]
