"""A retained dataset's values, for plots."""

import json
import struct
from collections.abc import Sequence

import numpy as np
import polars as pl

from isaes.sdk.dataset import Array, Dataset, Table
from isaes.sdk.errors import BadInput, TooLarge

MAX_VALUES = 16_000_000


def pack_columns(dataset: Dataset, parquet: bytes, names: Sequence[str], first_row: int, rows: int) -> bytes:
    """A JSON header and aligned float64 arrays, which a browser uses without parsing or copying them."""
    if not names or len(set(names)) < len(names):
        raise BadInput("Name one or more columns, each once.")
    if rows < 0 or not 0 <= first_row <= dataset.rows:
        raise BadInput(f"first_row must be between 0 and {dataset.rows}, and rows cannot be negative.")
    rows = min(rows or dataset.rows, dataset.rows - first_row)
    if rows * len(names) > MAX_VALUES:
        raise TooLarge(
            f"One answer holds {MAX_VALUES:,} values at most; ask for fewer columns, or fewer rows at a time."
        )
    table, described, arrays = read_table(dataset, parquet, names), [], []
    for place, name in enumerate(names):
        values, labels = as_numbers(table[name][first_row : first_row + rows])
        described.append({"name": name, "unit": table.unit(name), "offset": 8 * rows * place, "labels": labels})
        arrays.append(values.astype("<f8", copy=False).tobytes())
    header = json.dumps({"dataset": dataset.name, "rows": rows, "first_row": first_row, "columns": described}).encode()
    header += b" " * (-(len(header) + 4) % 8)
    return b"".join([struct.pack("<I", len(header)), header, *arrays])


def read_table(dataset: Dataset, parquet: bytes, names: Sequence[str] | None = None) -> Table:
    places = None
    if names is not None:
        # By place, because Polars takes some names, such as `*`, for patterns.
        stored = list(pl.read_parquet_schema(parquet))
        places = sorted({stored.index(name) for name in names})
    return Table(dataset, {each.name: each.to_numpy() for each in pl.read_parquet(parquet, columns=places)})


def as_numbers(values: Array) -> tuple[Array, list[str] | None]:
    """Text becomes indices into its sorted labels."""
    if values.dtype.kind in "fiub":
        return values, None
    text = pl.Series(values.tolist(), dtype=pl.String).fill_null("")
    return (text.rank("dense") - 1).to_numpy().astype(np.float64), text.unique().sort().to_list()
