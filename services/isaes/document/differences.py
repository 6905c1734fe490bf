"""Names the places where two JSON values differ."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

SHOWN_CHARACTERS = 160


class Difference(NamedTuple):
    path: str
    stated: Any
    found: Any

    def within(self, tolerance: float) -> bool:
        both = type(self.stated) is float and type(self.found) is float
        return both and math.isclose(self.stated, self.found, rel_tol=tolerance)

    def told(self, witness: str) -> str:
        """As in "values.mean is 5.1, but the journal has 5.0"."""
        stated, found = repr(self.stated), repr(self.found)
        alike = next((at for at, pair in enumerate(zip(stated, found, strict=False)) if pair[0] != pair[1]), 0)
        window = slice(start := max(alike - SHOWN_CHARACTERS // 2, 0), start + SHOWN_CHARACTERS)
        return f"{self.path} is {stated[window]}, but {witness} has {found[window]}."


def differences(stated: Any, found: Any, path: str = "") -> Iterator[Difference]:
    if stated == found:
        return
    if isinstance(stated, dict) and isinstance(found, dict):
        for key in stated | found:
            inner = f"{path}.{key}".lstrip(".")
            yield from differences(stated.get(key, "absent"), found.get(key, "absent"), inner)
    elif isinstance(stated, list) and isinstance(found, list):
        if len(stated) != len(found):
            yield Difference(f"the length of {path}", len(stated), len(found))
        for index, pair in enumerate(zip(stated, found, strict=False)):
            yield from differences(*pair, f"{path}.{index}")
    else:
        yield Difference(path, stated, found)
