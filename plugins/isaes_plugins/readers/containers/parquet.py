"""Parquet: one table, whose size is known from its footer."""

import polars as pl

from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Reading
from isaes_plugins.readers.containers.shaping import shape_groups
from isaes_plugins.readers.containers.variables import Group, Variable


def read(file: RunFile) -> Reading:
    try:
        frame, group = pl.scan_parquet(file.content()), Group()
        rows = frame.select(pl.len()).collect().item()
        for name, kind in frame.collect_schema().items():
            if kind.is_nested() or kind == pl.Binary:
                group.left_out[name] = "a column of lists, records or bytes"
            else:
                group.variables.append(_variable(frame, name, kind, rows))
        return shape_groups(file.name, [group])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Unreadable(f"a damaged or unfinished Parquet file ({error})") from error


def _variable(frame: pl.LazyFrame, name: str, kind: pl.DataType, rows: int) -> Variable:
    column, attributes = pl.nth(frame.collect_schema().names().index(name)), {}
    if kind == pl.Duration:
        column, attributes = column.dt.total_nanoseconds() / 1e9, {"units": "s"}
    else:
        column = column.cast(pl.Float64 if kind.is_numeric() or kind == pl.Boolean else pl.String)
    return Variable(name, (rows,), lambda: frame.select(column).collect().to_series().to_numpy(), ("row",), attributes)
