"""What every container comes down to: groups of named arrays, which are loaded only once their size is known."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.errors import Unreadable

MAX_ARRAY_BYTES = 2 * 2**30
"""For all the arrays that are loaded from one file, at eight bytes or more a value."""
MAX_FIELD_VALUES = 2**25
MAX_VARIABLES = 100_000

# NetCDF's NC_FILL_* constants. Bytes are left out, as its own tools leave them: every value may be data.
_DEFAULT_FILL = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}


@dataclass(frozen=True)
class Variable:
    name: str
    shape: tuple[int, ...]
    load: Callable[[], Any]
    axes: tuple[str | None, ...] = ()
    """The names of its dimensions, if the format has them."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    item_bytes: int = 8
    netcdf: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def unit(self) -> str | None:
        unit = scalar(self.attributes.get("units", self.attributes.get("unit")))
        return unit.strip() or None if isinstance(unit, str) else None

    def fill_value(self, dtype: np.dtype[Any]) -> Any:
        return self.attributes.get("_FillValue", _DEFAULT_FILL.get(dtype.str[1:]) if self.netcdf else None)

    def values(self) -> Array:
        """Floats or text, unpacked. Values that were never written are masked, unlike a NaN that was computed."""
        raw = np.asarray(self.load()).reshape(self.shape)
        if raw.dtype.kind not in "fiub":
            return np.array([_text(each) for each in raw.ravel()], dtype=object).reshape(self.shape)
        fills = [self.attributes.get("missing_value"), self.fill_value(raw.dtype)]
        marks = [np.asarray(each).astype(raw.dtype) for each in fills if np.asarray(each).dtype.kind in "fiu"]
        unwritten = np.isin(raw, np.concatenate(marks, axis=None)) if marks else np.ma.nomask
        if scalar(self.attributes.get("_Unsigned")) == "true":
            raw = raw.view(raw.dtype.str.replace("i", "u"))
        values = raw.astype(np.float64, copy=False)
        if isinstance(scale := scalar(self.attributes.get("scale_factor")), float):
            values = values * scale
        if isinstance(offset := scalar(self.attributes.get("add_offset")), float):
            values = values + offset
        return np.ma.MaskedArray(values, unwritten)


@dataclass
class Group:
    path: str = ""
    """Inside the file, with no slash at either end."""
    variables: list[Variable] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason, by name."""

    def add(self, variable: Variable, dtype: np.dtype[Any]) -> None:
        """A record array adds each of its fields, and a complex one its two parts."""
        whole = cache(variable.load)
        if dtype.names:
            for name in dtype.names:
                part = replace(variable, name=name, shape=variable.shape + dtype[name].shape)
                if any(each.name == name for each in self.variables):
                    part = replace(part, name=f"{variable.name}.{name}")
                self.add(replace(part, load=_picking(whole, name)), dtype[name].base)
        elif dtype.kind == "c":
            self.variables += [
                replace(variable, name=f"re({variable.name})", load=lambda: whole().real),
                replace(variable, name=f"im({variable.name})", load=lambda: whole().imag),
            ]
        elif dtype.kind in "fiub" or (dtype.kind in "SUOM" and sum(each > 1 for each in variable.shape) < 2):
            self.variables.append(replace(variable, item_bytes=max(variable.item_bytes, dtype.itemsize)))
        else:
            self.left_out[variable.name] = "an array of something other than numbers"


def check_size(size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise Unreadable(f"its arrays take {size / 2**30:,.1f} GiB, past the limit of {MAX_ARRAY_BYTES / 2**30:g} GiB")


def check_count(count: int) -> None:
    if count > MAX_VARIABLES:
        raise Unreadable(f"it holds more than the limit of {MAX_VARIABLES:,} arrays")


def scalar(value: Any) -> float | str | None:
    """A single finite number or piece of text, however it was wrapped."""
    if isinstance(value, np.ndarray | np.generic):
        if value.size != 1 or np.ma.is_masked(value):
            return None
        # By way of its shortest digits, so that a single-precision 0.1 stays 0.1.
        value = float(str(value.flat[0])) if value.dtype.kind == "f" else value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return float(value) if abs(value) < 1e308 else None
    return _text(value) if isinstance(value, str | bytes) else None


def _picking(load: Callable[[], Any], name: str) -> Callable[[], Any]:
    return lambda: load()[name]


def _text(value: object) -> str:
    stored = value if isinstance(value, bytes) else ("" if value is None else str(value)).encode(errors="replace")
    return stored.decode(errors="replace")
