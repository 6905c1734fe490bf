"""Formulas from models and from a run's files, as arithmetic of bounded size. Nothing here is executed as Python."""

import ast
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from isaes.sdk.errors import BadInput

MAX_CHARACTERS = 1000
MAX_TERMS = 200
MAX_OPERATIONS = 2 * 10**9
"""Terms × rows × evaluations that one analysis may spend."""

_CONSTANTS = {"pi": math.pi, "e": math.e}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}


def _error_function(name: str) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        from scipy import special

        return getattr(special, name)(value)

    return apply


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "log10", "sqrt", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "arcsin", "arccos", "arctan")},
    **{name: _error_function(name) for name in ("erf", "erfc")},
    # Unlike the modulus, this keeps the imaginary step by which fits differentiate.
    "abs": lambda value: value * np.sign(np.real(value)),
}


@dataclass(frozen=True)
class _Operation:
    apply: Callable[..., Any]
    operands: tuple["_Term", ...]


_Term = _Operation | str | float


@dataclass(frozen=True)
class Expression:
    root: _Term
    names: frozenset[str]
    terms: int

    def __call__(self, values: Mapping[str, Any]) -> Any:
        """In floating point throughout, so a tower of powers overflows at once."""
        return _evaluate(self.root, {**_CONSTANTS, **values})

    @property
    def variables(self) -> frozenset[str]:
        return self.names - _CONSTANTS.keys()

    def evaluations_allowed(self, rows: int, needed: int = 1) -> int:
        allowed = MAX_OPERATIONS // (self.terms * max(rows, 1))
        if allowed < needed:
            raise BadInput(
                f"The formula on {rows} rows would pass the limit of {MAX_OPERATIONS:.0e} operations; use fewer rows."
            )
        return allowed


def parse(text: str) -> Expression:
    """Raises BadInput for anything but numbers, names, + - * / ** ^ and the listed functions."""
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"A formula may have {MAX_CHARACTERS} characters; this has {len(text)}.")
    try:
        tree = ast.parse(" ".join(text.replace("^", "**").replace("−", "-").split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise BadInput(f"The formula {text!r} is not arithmetic; write it like a*exp(-x/tau).") from None
    terms = sum(isinstance(node, ast.expr) for node in ast.walk(tree))
    if terms > MAX_TERMS or "#" in text:
        raise BadInput(f"A formula may have {MAX_TERMS} terms and no comment.")
    names: set[str] = set()
    return Expression(_term(tree, names), frozenset(names), terms)


def _term(node: ast.expr, names: set[str]) -> _Term:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool) and number < 1e308:
            return float(number)
        case ast.Name(id=name):
            names.add(name)
            return name
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _Operation(_OPERATORS[type(operator)], (_term(left, names), _term(right, names)))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _Operation(_OPERATORS[type(sign)], (_term(operand, names),))
        case ast.Call(ast.Name(id=name), [argument], []) if name in _FUNCTIONS:
            return _Operation(_FUNCTIONS[name], (_term(argument, names),))
    raise BadInput(
        f"A formula cannot hold {ast.unparse(node)[:60]!r}; use numbers, names, + - * / ^ and {', '.join(_FUNCTIONS)}."
    )


def _evaluate(term: _Term, values: Mapping[str, Any]) -> Any:
    if isinstance(term, _Operation):
        return term.apply(*(_evaluate(operand, values) for operand in term.operands))
    if isinstance(term, float):
        return term
    if term not in values:
        raise BadInput(f"The formula uses {term!r}, which has no value; it may use {', '.join(list(values)[:30])}.")
    return values[term]
