"""The quick way through a large table: polars, for a slice in which every line is a plain row."""

import numpy as np
import polars as pl

from isaes.sdk.dataset import Array
from isaes.sdk.rows import RowFormat

_FORTRAN_EXPONENTS = bytes.maketrans(b"Dd", b"Ee")


def read_regular_rows(text: bytes, form: RowFormat) -> list[Array] | None:
    """The same columns as reading line by line would give, or None if any line needs a closer look."""
    if form.separator is None:
        text = _single_spaced(text)
    if "text" not in form.kinds:
        if b"D" in text or b"d" in text:
            text = text.translate(_FORTRAN_EXPONENTS)
    elif b"#" in text:
        return None
    separator = form.separator or " "
    schema = {str(at): pl.Float64 if kind == "number" else pl.String for at, kind in enumerate(form.kinds)}
    try:
        frame = pl.read_csv(
            text, has_header=False, separator=separator, schema=schema, decimal_comma=form.decimal_comma
        )
    except pl.exceptions.PolarsError:
        return None
    if any(frame.null_count().row(0)):
        # polars pads short and blank lines with nulls, which must not pass for missing values.
        frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
        if text.count(separator.encode()) != frame.height * (frame.width - 1):
            return None
    return [
        (column if kind == "number" else column.fill_null("").str.strip_chars()).to_numpy()
        for column, kind in zip(frame, form.kinds, strict=True)
        if kind != "ignored"
    ]


def _single_spaced(text: bytes) -> bytes:
    """One space between fields and none at the ends of a line."""
    codes = np.frombuffer(text.replace(b"\t", b" "), dtype=np.uint8)
    keep = codes != ord(" ")
    keep[1:] |= codes[:-1] > ord(" ")
    codes = codes[keep]
    # polars takes a carriage return for part of the line ending, which spares another copy.
    last = np.flatnonzero(codes[1:] == ord("\n"))
    codes[last[codes[last] == ord(" ")]] = ord("\r")
    return bytes(codes.data)
