import pytest
from hypothesis import given
from hypothesis import strategies as st

from isaes.sdk.numbers import format_measurement, format_number, format_percent


@pytest.mark.parametrize(
    ("value", "error", "printed"),
    [
        (-4.62134, 0.0012, "-4.6213 ± 0.0012 eV"),
        (12345.0, 340.0, "12300 ± 300 eV"),
        (1.2e-7, 3e-9, "1.20e-7 ± 0.03e-7 eV"),
        (-0.001, 0.5, "0.0 ± 0.5 eV"),
        (1.23456, None, "1.235 eV"),
    ],
)
def test_a_value_stops_where_its_error_does(value, error, printed):
    assert format_measurement(value, error, "eV") == printed


def test_a_rounded_number_does_not_look_exact():
    assert [format_number(each) for each in (2.0, 1.9999, 123456789, 1e-5)] == ["2", "2.00", "123456789", "1e-5"]
    assert format_percent(0.07) == "7%"


@given(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300))
def test_printing_moves_a_value_by_less_than_its_error(value, error):
    printed, _, printed_error = format_measurement(value, error).partition(" ± ")
    assert float(printed) == pytest.approx(value, abs=error, rel=1e-14)
    assert float(printed_error) == pytest.approx(error, abs=0, rel=0.34)
