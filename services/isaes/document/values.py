"""The values of an analysis, each with its path and the way to print it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import JsonValue

from isaes.sdk.analysis import Analysis, Quantity
from isaes.sdk.numbers import format_measurement, format_number, format_percent


@dataclass(frozen=True)
class Value:
    analysis: str
    path: str
    content: float | str | bool | None
    quantity: Quantity
    error: float | None
    siblings: int
    """How many entries the lists around it hold; 1 outside any list."""
    constant: bool = False
    """A generated program returned it, and it is not shown to come from the data."""

    @property
    def number(self) -> float | None:
        return _number(self.content)

    @property
    def expected(self) -> bool:
        """Given rather than found."""
        return self.constant or "expected" in self.path.split(".")

    @property
    def placeholder(self) -> str:
        return f"{{{{{self.analysis}.{self.path}}}}}"

    def printed(self, *, with_error: bool = True) -> str:
        """With its unit and honest digits, and labelled if it was given rather than found."""
        number, unit = self.number, self.quantity.unit
        if number is None:
            words = {None: "undefined", True: "yes", False: "no"}
            text = (
                self.content
                if isinstance(self.content, str)
                else words[None if self.content is None else bool(self.content)]
            )
        elif self.error:
            scale, unit = (100, "%") if self.quantity.percent else (1, unit)
            text = format_measurement(number * scale, self.error * scale, unit).replace(" %", "%")
            if not with_error:
                text = re.sub(r" ± [^\s%]+", "", text)
        elif self.quantity.percent:
            text = format_percent(number)
        else:
            text = format_number(number) + (f" {unit}" if unit else "")
        if self.constant:
            return f"{text} (a constant of the program)"
        if not self.expected:
            return text
        return f"{text} ({'tolerance' if re.search(r'tolerance|[ar]tol', self.path) else 'expected'})"


def values_of(analysis: Analysis) -> list[Value]:
    leaves = list(_leaves(analysis.values, (), 1))
    contents = {".".join(map(str, keys)): content for keys, content, _ in leaves}
    constants = analysis.program.constants if analysis.program else {}
    values = []
    for keys, content, siblings in leaves:
        path = ".".join(map(str, keys))
        pattern = ".".join("*" if isinstance(key, int) else key for key in keys)
        quantity = analysis.quantities.get(path) or analysis.quantities.get(pattern) or _PLAIN
        error_path = quantity.error or ""
        for index in (key for key in keys if isinstance(key, int)):
            error_path = error_path.replace("*", str(index), 1)
        error = _number(contents.get(error_path))
        values.append(Value(analysis.id, path, content, quantity, error, siblings, path in constants))
    return values


_PLAIN = Quantity.model_construct()
_Keys = tuple[str | int, ...]


def _leaves(node: JsonValue, keys: _Keys, siblings: int) -> Iterator[tuple[_Keys, float | str | bool | None, int]]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _leaves(child, (*keys, key), siblings)
    elif isinstance(node, list):
        for index, child in enumerate(node):
            yield from _leaves(child, (*keys, index), siblings * len(node))
    else:
        yield keys, node, siblings


def _number(content: object) -> float | None:
    return content if isinstance(content, int | float) and not isinstance(content, bool) else None
