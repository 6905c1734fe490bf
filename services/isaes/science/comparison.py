"""What differs between two runs beyond their uncertainty."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal

from isaes.science.results import final_values
from isaes.sdk.analysis import Estimate
from isaes.sdk.dataset import Table
from isaes.sdk.examination import Examination, Verdict
from isaes.sdk.numbers import holm
from isaes.sdk.record import Record

FALSE_ALARM_RATE = 0.05
"""For the comparison as a whole, however many quantities it holds."""
Result = Literal["differs", "untested", "consistent"]
_RESULTS = ("differs", "untested", "consistent")


class Difference(Record):
    a: Estimate
    b: Estimate
    result: Result
    """Untested where an error bar is missing, or the units or kinds of error differ."""
    difference: float | None = None
    """B minus A."""
    error: float | None = None
    p_value: float | None = None


class ChangedParameter(Record):
    name: str
    a: tuple[float | str, ...]
    b: tuple[float | str, ...]


class Comparison(Record):
    verdicts: tuple[Verdict, Verdict]
    parameters: tuple[ChangedParameter, ...]
    quantities: tuple[Difference, ...]
    """Those that differ come first."""
    only_in_a: tuple[str, ...]
    only_in_b: tuple[str, ...]


def compare(a: tuple[Examination, Sequence[Table]], b: tuple[Examination, Sequence[Table]]) -> Comparison:
    left, right = _results(*a), _results(*b)
    pairs = [(left.pop(key), right.pop(key)) for key in list(left) if key in right]
    # Files may be named differently, so a column that is left once on each side is the same quantity.
    counts = Counter(column for _, column in left), Counter(column for _, column in right)
    partners = {key[1]: key for key in right}
    for key in [key for key in left if counts[0][key[1]] == counts[1][key[1]] == 1]:
        pairs.append((left.pop(key), right.pop(partners[key[1]])))
    differences = _holm([_difference(*pair) for pair in pairs])
    inputs = _inputs(a[0]), _inputs(b[0])
    return Comparison(
        verdicts=(a[0].verdict, b[0].verdict),
        parameters=tuple(
            ChangedParameter(name=name, a=inputs[0].get(name, ()), b=inputs[1].get(name, ()))
            for name in inputs[0] | inputs[1]
            if inputs[0].get(name) != inputs[1].get(name)
        ),
        quantities=tuple(sorted(differences, key=lambda each: _RESULTS.index(each.result))),
        only_in_a=tuple(f"{column} ({dataset})" for dataset, column in left),
        only_in_b=tuple(f"{column} ({dataset})" for dataset, column in right),
    )


def _results(examination: Examination, tables: Sequence[Table]) -> dict[tuple[str, str], Estimate]:
    finals = [] if examination.verdict == "failed" else final_values(tables, examination.analyses)
    results: dict[tuple[str, str], Estimate] = {}
    for each in (*examination.estimates, *finals):
        results.setdefault((each.dataset, each.column), each)
    return results


def _inputs(examination: Examination) -> dict[str, tuple[float | str, ...]]:
    values: dict[str, dict[float | str, None]] = {}
    for each in examination.parameters:
        values.setdefault(each.name, {})[each.value] = None
    return {name: tuple(each) for name, each in values.items()}


def _difference(a: Estimate, b: Estimate) -> Difference:
    difference = b.value - a.value
    if a.unit != b.unit or not math.isfinite(difference):
        return Difference(a=a, b=b, result="untested")
    if not (a.standard_error and b.standard_error) or a.error_kind != b.error_kind:
        return Difference(a=a, b=b, result="untested" if difference else "consistent", difference=difference)
    if a.error_kind == "discretisation":
        # These errors are bounds, so they add and have no probability.
        bound = a.standard_error + b.standard_error
        result: Result = "differs" if abs(difference) > bound else "consistent"
        return Difference(a=a, b=b, result=result, difference=difference, error=bound)
    error = math.hypot(a.standard_error, b.standard_error)
    # An error bar summed over autocorrelations has about a third as many degrees of freedom as independent samples.
    freedom = max(4.0, sum((each.effective_samples or 1e6) / 3 for each in (a, b)) / 2)
    sigmas = math.sqrt((freedom - 0.5) * math.log1p(min(abs(difference) / error, 1e100) ** 2 / freedom))
    p_value = 2 * NormalDist().cdf(-sigmas)
    return Difference(a=a, b=b, result="consistent", difference=difference, error=error, p_value=p_value)


def _holm(differences: list[Difference]) -> list[Difference]:
    """Holm's step-down rule, which holds however the quantities are correlated."""
    tested = {at: each.p_value for at, each in enumerate(differences) if each.p_value is not None}
    for at, adjusted in zip(tested, holm(list(tested.values())), strict=True):
        if adjusted <= FALSE_ALARM_RATE:
            differences[at] = differences[at].model_copy(update={"result": "differs"})
    return differences
