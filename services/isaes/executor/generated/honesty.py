"""Tells what a program computed from what it merely stated."""

import contextlib
import math
import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

from isaes.document.literals import Literal, find_literals
from isaes.executor.generated.order import RESULT_BYTES
from isaes.executor.generated.returned import Keys, Refused, leaves, parse

UNVERIFIED = " [unverified]"
SAME = 1e-6
MAX_QUOTABLE = 200
"""Among more values than this, some one rounds to almost any short number."""
MAX_TEXT = 2000
_FRACTION = re.compile(r"(?<![\w.])(?:\d{0,30}\.\d{1,30}|\d{1,30}(?=[eE]-))(?:[eE][-+]?\d{1,3})?")


class Origins:
    """A value comes from the data if it moves when they are altered, whatever disguise the source gives it."""

    def __init__(self, source: str, read_data: bool, files: Mapping[str, bytes]) -> None:
        self._read_data = read_data
        written = map(Decimal, _FRACTION.findall(source))
        # A computed count or half often equals some literal by chance; a longer fraction does not.
        self._literals = {float(each) for each in written if len(each.normalize().as_tuple().digits) > 1}
        self._probes: list[dict[Keys, Any]] = []
        for name in ("probe-0.json", "probe-1.json"):
            if 0 < len(files.get(name, b"")) <= 2 * RESULT_BYTES:
                with contextlib.suppress(Refused):
                    self._probes.append(dict(leaves(parse(files[name]))))

    def doubt(self, keys: Keys, value: Any) -> str | None:
        """Why the value at these keys of the result is not shown to come from the data."""
        if not self._read_data:
            return "the program read no data"
        if isinstance(value, float) and value % 1 and abs(value) in self._literals:
            return "it is a literal in the source"
        if not self._probes:
            return "the program failed or ran out of time when it was repeated on altered data"
        answers = [probe[keys] for probe in self._probes if keys in probe]
        if answers and all(_same(answer, value) for answer in answers):
            return "it stayed the same when the data were altered"
        return None


class Wording:
    """Labels each number in a program's text that is not one of its computed values."""

    def __init__(self, computed: Sequence[float], names: Collection[str]) -> None:
        self._computed, self._names = computed[:MAX_QUOTABLE], names

    def __call__(self, text: str) -> str:
        # Invisible characters could split a number, or reorder it on the page.
        text = "".join(each if each.isprintable() else " " * each.isspace() for each in text[:MAX_TEXT])
        for literal in reversed(list(find_literals(text, self._names))):
            if not self._is_computed(literal):
                text = text[: literal.end] + UNVERIFIED + text[literal.end :]
        return text

    def throughout(self, node: Any) -> Any:
        if isinstance(node, dict):
            return {key: self.throughout(child) for key, child in node.items()}
        if isinstance(node, list | tuple):
            return [self.throughout(child) for child in node]
        return self(node) if isinstance(node, str) else node

    def _is_computed(self, literal: Literal) -> bool:
        needed = 2 if len(self._computed) <= 12 else 3
        scale = 100 if literal.percent else 1
        return literal.digits >= needed and any(literal.rounds_from(value * scale) for value in self._computed)


def _same(answer: Any, value: Any) -> bool:
    if isinstance(answer, float) and isinstance(value, float):
        return math.isclose(answer, value, rel_tol=SAME)
    return bool(answer == value)
