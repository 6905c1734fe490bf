"""Conversion between the units that two sets of numbers are given in."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from isaes.sdk.errors import BadInput

_REDUCED = re.compile("[εστ]")
"""Reduced units have no size of their own, and pint would take their symbols for physical constants."""
_POWER = r"(?:\*\*|\^)[-+]?\d(?:\.\d)?|⁻?[¹²³⁴⁵⁶⁷⁸⁹]"
_PLAIN = re.compile(rf"(?:1(?= ?/))?(?:(?:(?:[^\W\d¹²³⁴⁵⁶⁷⁸⁹]|[°%])++|\))(?:{_POWER})?+(?!\*\*)|[ ·/(]|\*(?!\*))++")
"""pint evaluates arithmetic in a unit, so it is shown only names with small powers."""
_BARE_POWER = re.compile(r"(?<=[^\W\d])(-?\d)(?![\w.])")
_MAX_LENGTH = 60


class NotComparable(BadInput):
    """Two quantities whose units cannot be brought together."""


@dataclass(frozen=True)
class Conversion:
    """A value becomes `scale × value + offset`; an error or a difference takes the scale alone."""

    scale: float = 1.0
    offset: float = 0.0


def conversion(source: str | None, target: str | None) -> Conversion:
    """Raises NotComparable where the units differ in kind, or where only one of them is known."""
    if source == target:
        return Conversion()
    if not source or not target:
        raise NotComparable(f"one is in {source or target} and the other has no unit; declare it in isaes.toml")
    given, wanted = _parse(source), _parse(target)
    registry = _registry()
    (size, root), (wanted_size, wanted_root) = registry.get_root_units(given), registry.get_root_units(wanted)
    # Root units keep the radian, so rad/s does not pass for Hz.
    if root != wanted_root:
        raise NotComparable(f"{source} cannot be converted to {target}")
    try:
        offset = registry.convert(0.0, given, wanted)
    except TypeError:
        raise NotComparable(f"{source} cannot be converted to {target}") from None
    return Conversion(float(size / wanted_size), float(offset))


def _parse(unit: str) -> Any:
    spelled = _BARE_POWER.sub(r"^\1", unit)
    if _REDUCED.search(unit):
        raise NotComparable(f"{unit} is a reduced unit, which converts to no other")
    if len(unit) > _MAX_LENGTH or not _PLAIN.fullmatch(spelled):
        raise NotComparable(f"{unit[:_MAX_LENGTH]!r} is not a known unit")
    try:
        parsed = _registry().parse_units(spelled)
        logarithmic = _registry().Quantity(1.0, parsed)._is_logarithmic
    except Exception:  # noqa: BLE001 (pint reports bad syntax through the errors of its tokeniser and evaluator)
        raise NotComparable(f"{unit!r} is not a known unit") from None
    if logarithmic:
        raise NotComparable(f"{unit} is logarithmic, so its averages and errors convert to no other unit")
    return parsed


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("atom = particle")
    return registry
