"""Parameter values, held to the kind and bounds that isaes.toml declares."""

import json
import sys

from pydantic import JsonValue

from isaes.science.config import Config, DeclaredParameter, suggest
from isaes.sdk.errors import BadInput
from isaes.sdk.record import Json


def for_run(config: Config, given: Json) -> Json:
    """The value of every parameter."""
    values = {name: each.value for name, each in config.parameters.items()}
    return values | _checked(config.parameters, given, "declared in isaes.toml", discreet=False)


def for_child(config: Config, parent: Json, given: Json) -> Json:
    """An investigator reads these refusals, so with holdouts they quote no bound."""
    bounded = {name: each for name, each in config.parameters.items() if each.bounded}
    return parent | _checked(bounded, given, "with both min and max in isaes.toml", discreet=config.has_holdouts)


def parse(text: str | bytes, source: str) -> Json:
    try:
        given = json.loads(text or "{}")
    except ValueError as error:
        raise BadInput(f"{source} is not valid JSON: {error}.") from None
    if not isinstance(given, dict | None):
        raise BadInput(f"{source} must be an object of names and values.")
    return given or {}


def _checked(declared: dict[str, DeclaredParameter], given: Json, which: str, *, discreet: bool) -> Json:
    for name in given:
        if name not in declared:
            hint = suggest(name, list(declared)) if declared else "there are none"
            raise BadInput(f"{name[:80]!r} is not a parameter {which}; {hint}.")
    return {name: _value(name, declared[name], value, discreet=discreet) for name, value in given.items()}


def _value(name: str, declared: DeclaredParameter, value: JsonValue, *, discreet: bool) -> JsonValue:
    if isinstance(declared.value, str | bool):
        if type(value) is not type(declared.value):
            raise BadInput(f"{name} must be {'text' if isinstance(declared.value, str) else 'true or false'}.")
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= sys.float_info.max:
        raise BadInput(f"{name} must be a finite number.")
    low, high = declared.min, declared.max
    if (low is not None and value < low) or (high is not None and value > high):
        bounds = ", ".join(f"{word} {bound:.12g}" for word, bound in (("min", low), ("max", high)) if bound is not None)
        raise BadInput(f"{name} = {value} is outside its bounds{'' if discreet else f' ({bounds})'}.")
    if not isinstance(declared.value, int) or any(bound % 1 for bound in (low, high) if bound):
        return float(value)
    if value % 1:
        raise BadInput(f"{name} must be a whole number, because isaes.toml declares it without a decimal point.")
    return int(value)
