"""The numbers by which one run is compared with another."""

import math
from collections.abc import Iterable, Sequence

from isaes.sdk.analysis import Analysis, Estimate
from isaes.sdk.dataset import Table


def final_values(tables: Iterable[Table], analyses: Sequence[Analysis]) -> list[Estimate]:
    """The last row of each monitor, one-row table and noise-free trajectory. None has an error bar."""
    sampled = {each.dataset for each in analyses if each.method == "stationary"}
    return [
        Estimate(
            dataset=table.dataset.name,
            column=column,
            value=float(values[-1]),
            standard_error=None,
            unit=table.unit(column),
            first_row=table.dataset.rows - 1,
        )
        for table in tables
        if table.dataset.rows and table.dataset.name not in sampled and _ends_on_its_result(table)
        for column, values in table.data.items()
        if column != table.dataset.axis and values.dtype.kind == "f" and math.isfinite(values[-1])
    ]


def _ends_on_its_result(table: Table) -> bool:
    dataset = table.dataset
    if dataset.metadata.get("monitor"):
        return True
    return not dataset.metadata.get("understood") and (dataset.rows == 1 or dataset.layout == "series")
