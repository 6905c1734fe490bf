"""Numbers as a careful author prints them: no digit that the uncertainty does not support."""

import math

MAX_DIGITS = 15
"""What a double can hold."""


def format_measurement(value: float, error: float | None, unit: str | None = None) -> str:
    """Print `value ± error unit`, with the value rounded at the error's last digit.

    The error keeps two digits when it starts with 1 or 2, and one otherwise. Without an error the value gets four.
    """
    suffix = f" {unit}" if unit else ""
    if error is None or not (math.isfinite(value) and math.isfinite(error) and error > 0):
        return format_number(value, 4) + suffix
    leading = f"{error:.1e}"
    place = int(leading.partition("e")[2]) - (leading[0] in "12")
    magnitude = _exponent(max(abs(value), error))
    if magnitude - place >= MAX_DIGITS or abs(magnitude) > 290:
        return f"{format_number(value, min(MAX_DIGITS, magnitude - place + 1))} ± {format_number(error, 1)}{suffix}"
    if -4 <= magnitude < 6:
        return f"{_fixed(value, -place)} ± {_fixed(error, -place)}{suffix}"
    scale, decimals = 10.0**magnitude, magnitude - place
    return f"{_fixed(value / scale, decimals)}e{magnitude} ± {_fixed(error / scale, decimals)}e{magnitude}{suffix}"


def format_number(value: float, digits: int = 3) -> str:
    """Print `digits` significant digits. Integers are exact, and digits before the point are never zeroed."""
    if isinstance(value, int):
        return str(value)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "infinity" if value > 0 else "-infinity"
    if value == int(value) and abs(value) < 1e9:
        return str(int(value))
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if -4 < int(power) < 6:
        text = _fixed(value, max(0, digits - 1 - int(power)))
        return _trim(text) if float(text) == value else text
    exact = float(f"{mantissa}e{power}") == value
    return f"{_trim(mantissa) if exact else mantissa}e{int(power)}"


def format_percent(fraction: float) -> str:
    """Print a fraction as a percentage: 0.1234 is `12.3%`."""
    return format_number(float(f"{fraction * 100:.{MAX_DIGITS}g}")) + "%"


def _exponent(value: float) -> int:
    return math.floor(math.log10(value))


def _fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z.{max(0, decimals)}f}"


def _trim(text: str) -> str:
    """Drop trailing zeros, which say nothing where the number is exact."""
    return text.rstrip("0").rstrip(".") if "." in text else text


def holm(p_values: list[float]) -> list[float]:
    """Adjusted for their number by Holm's step-down method, in the order given."""
    adjusted, highest = list(p_values), 0.0
    for rank, (p_value, at) in enumerate(sorted((p_value, at) for at, p_value in enumerate(p_values))):
        adjusted[at] = highest = min(1.0, max(highest, p_value * (len(p_values) - rank)))
    return adjusted
