"""Summary statistics of a column. They describe the rows as they are, and check nothing."""

import math
from typing import Any

import numpy as np

from isaes.sdk.analysis import Outcome, Quantity
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes_plugins.methods import statistics
from isaes_plugins.methods.comparing import Window, insufficient
from isaes_plugins.methods.series import Samples, samples


def run(subject: Subject, request: Window) -> Outcome:
    column, first_row = request.column, request.first_row or 0
    title = f"Distribution of {column}"
    series = samples(subject.table, column, first_row, request.stop_row)
    y, count = series.y, len(series.y)
    if count == 0:
        return insufficient("describe", title, column, f"{column} has no finite values.")
    # Differences from a value of the sample are exact where large numbers differ only in their last digits.
    shifted = y - y[0]
    centred = shifted - shifted.mean()
    spread = float(np.sqrt(np.mean(centred**2)))
    quantiles = np.quantile(y, [0, 0.25, 0.5, 0.75, 1]).tolist()
    sized: dict[str, Any] = {
        "mean": float(y[0] + shifted.mean()),
        "sd": spread * math.sqrt(count / (count - 1)) if count > 1 else None,
        **dict(zip(("minimum", "lower_quartile", "median", "upper_quartile", "maximum"), quantiles, strict=True)),
        "first": float(y[0]),
        "last": float(y[-1]),
    }
    values = sized | {"count": count, "missing": len(subject.table[column][first_row : request.stop_row]) - count}
    if spread:
        standard = centred / spread
        squares = standard * standard
        values["lag_1_autocorrelation"] = float(np.sum(standard[1:] * standard[:-1]) / count)
        values["skewness"] = float(np.mean(squares * standard))
        values["excess_kurtosis"] = float(np.mean(squares * squares) - 3)
    return Outcome(
        title=title,
        values=values,
        quantities=dict.fromkeys(sized, Quantity(unit=series.unit)),
        used=(series.used(),),
        figures=() if count < 20 or statistics.is_constant(y) else (_histogram(series, title),),
        procedure="Summary statistics cover the finite values; the standard deviation divides by one less than their "
        "number, and quartiles are interpolated linearly (Hyndman and Fan 1996, definition 7).",
        references=(
            "R. J. Hyndman and Y. Fan, Sample quantiles in statistical packages, The American Statistician 50, "
            "361-365 (1996).",
        ),
    )


def _histogram(series: Samples, title: str) -> Figure:
    counts, edges = np.histogram(series.y, min(math.isqrt(len(series.y)), 60))
    steps = Series(label="rows", style="histogram", x=tuple(edges.tolist()), y=tuple(counts.tolist()))
    return Figure(title=title, x=series.y_axis, y=Axis(label="rows"), series=(steps,))


DESCRIBE = Method(
    "describe", "Mean, standard deviation, quartiles, shape and lag-1 autocorrelation of a column.", Window, run
)
