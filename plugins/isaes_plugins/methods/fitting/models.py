"""The models that can be fitted, and the least-squares solution of each."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.errors import BadInput
from isaes_plugins.methods.expression import Expression, parse

MAX_PARAMETERS = 20
_MAX_STEPS = 3000
_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2, "cubic": 3}


class NoFit(Exception):
    """The data do not determine the model. The message is a clause that says why."""


@dataclass(frozen=True)
class Data:
    predictors: Mapping[str, Array]
    y: Array
    weights: Array
    """One over each row's standard error."""

    @property
    def x(self) -> Array:
        return next(iter(self.predictors.values()))


@dataclass(frozen=True)
class Solution:
    formula: str
    parameters: dict[str, float]
    unit_errors: Array
    """The parameters' standard errors if the weighted residuals were independent and of unit variance."""
    fitted: Array


@dataclass(frozen=True)
class _Named:
    formula: str
    amplitudes: tuple[str, ...]
    """The parameters in which the formula is linear, and which so need no starting value."""
    trials: Callable[[Array], dict[str, Any]]
    """Starting values to try for the others, given x."""


def _lengths(x: Array) -> Array:
    return np.asarray(np.ptp(x) * np.geomspace(1e-3, 30, 20))


def _signed_lengths(x: Array) -> Array:
    return np.concatenate([_lengths(x), -_lengths(x)])


def _places(x: Array) -> Array:
    return np.linspace(x.min(), x.max(), 25)


NAMED = {
    "exponential": _Named("a*exp(-x/tau)", ("a",), lambda x: {"tau": _signed_lengths(x)}),
    "relaxation": _Named("c + a*exp(-x/tau)", ("c", "a"), lambda x: {"tau": _signed_lengths(x)}),
    "power": _Named("a*x^n", ("a",), lambda x: {"n": np.arange(-6.1, 8, 0.5)}),
    "arrhenius": _Named("a*exp(-theta/x)", ("a",), lambda x: {"theta": x.mean() * np.arange(-20.5, 80, 2)}),
    "gaussian": _Named(
        "c + a*exp(-((x - centre)/width)^2/2)", ("c", "a"), lambda x: {"centre": _places(x), "width": _lengths(x)}
    ),
    "logistic": _Named(
        "c + a/2*(1 + tanh((x - centre)/width/2))", ("c", "a"), lambda x: {"centre": _places(x), "width": _lengths(x)}
    ),
}
NAMES = (*_DEGREES, "polynomial", *NAMED)


def solve(model: str, data: Data, start: Mapping[str, float], degree: int | None, *, intercept: bool) -> Solution:
    """`model` is a name or a formula. Raises NoFit where the data do not determine it."""
    if model == "linear" and len(data.predictors) > 1:
        return _multilinear(data, intercept=intercept)
    if model in NAMES and len(data.predictors) > 1:
        raise BadInput(f"The {model} model takes one x_column; for several, use `linear` or a formula.")
    if model == "polynomial" or model in _DEGREES:
        degree = _DEGREES.get(model, degree)
        if degree is None or not (degree or intercept):
            raise BadInput("A polynomial needs a degree, and a constant needs its intercept.")
        return _polynomial(data, degree, intercept=intercept)
    if model in NAMED:
        guess = _guess(NAMED[model], data)
        return _non_linear(NAMED[model].formula, data, {name: start.get(name, guess[name]) for name in guess})
    formula = parse(model)
    free = sorted((formula.variables | (formula.names & start.keys())) - {"x", *data.predictors})
    if missing := [name for name in free if name not in start]:
        raise BadInput(
            f"The model {model!r} needs a `start` value for {', '.join(missing)}; "
            f"the named models, which need none, are {', '.join(NAMES)}."
        )
    if not 0 < len(free) <= MAX_PARAMETERS:
        raise BadInput(f"A fit needs 1 to {MAX_PARAMETERS} parameters; to check a fixed formula, use `reference`.")
    return _non_linear(model, data, {name: start[name] for name in start if name in free})


def _polynomial(data: Data, degree: int, *, intercept: bool) -> Solution:
    """Solved in a centred variable, because raw powers are so nearly parallel that they lose most digits."""
    powers = range(0 if intercept else 1, degree + 1)
    centre = float(data.x.mean()) if intercept else 0.0
    scale = np.abs(data.x - centre).max() or np.float64(1)
    design = np.vander((data.x - centre) / scale, degree + 1, increasing=True)[:, powers.start :]
    back = np.array([[math.comb(j, i) * (-centre / scale) ** max(j - i, 0) / scale**i for j in powers] for i in powers])
    terms = {f"b{power}": ("", "*x", f"*x^{power}")[min(power, 2)] for power in powers}
    return _linear(data, design, back, terms)


def _multilinear(data: Data, *, intercept: bool) -> Solution:
    design = np.column_stack(list(data.predictors.values()))
    terms = {f"b{index}": f"*{name}" for index, name in enumerate(data.predictors, 1)}
    if not intercept:
        return _linear(data, design, np.eye(len(terms)), terms)
    centres, back = design.mean(axis=0), np.eye(len(terms) + 1)
    back[0, 1:] = -centres
    return _linear(data, np.column_stack([np.ones(len(design)), design - centres]), back, {"b0": ""} | terms)


def _linear(data: Data, design: Array, back: Array, terms: dict[str, str]) -> Solution:
    """`back` turns the coefficients of the design's columns into those of the terms."""
    left, root = _factor(design * data.weights[:, None])
    found = root @ (left.T @ (data.y * data.weights))
    found += root @ (left.T @ ((data.y - design @ found) * data.weights))  # Recovers digits lost to round-off.
    parameters = dict(zip(terms, (back @ found).tolist(), strict=True))
    formula = " + ".join(name + term for name, term in terms.items())
    return Solution(formula, parameters, np.linalg.norm(back @ root, axis=1), design @ found)


def _factor(jacobian: Array) -> tuple[Array, Array]:
    """U and R such that R Uᵀ is the pseudo-inverse, and so R Rᵀ the covariance."""
    rows, count = jacobian.shape
    if rows <= count:
        raise NoFit(f"{rows} rows are too few for {count} parameters and their errors")
    sizes = np.linalg.norm(jacobian, axis=0)
    if np.isfinite(sizes).all() and sizes.all():
        left, singular, right = np.linalg.svd(jacobian / sizes, full_matrices=False)
        if singular[-1] > 1e-12 * singular[0]:
            return left, right.T / singular / sizes[:, None]
    raise NoFit("the data do not determine each of its parameters")


def _guess(model: _Named, data: Data) -> dict[str, float]:
    formula, thinned = parse(model.formula), slice(None, None, -(-len(data.y) // 2000))
    x, y, weights = data.x[thinned], data.y[thinned], data.weights[thinned]
    trials, best, lowest = model.trials(x), None, math.inf
    for trial in itertools.product(*trials.values()):
        shape = dict(zip(trials, map(float, trial), strict=True))
        nothing = shape | dict.fromkeys(model.amplitudes, 0.0) | {"x": x}
        design = np.column_stack([formula(nothing | {name: 1.0}) * weights for name in model.amplitudes])
        sizes = np.linalg.norm(design, axis=0)
        if not (np.isfinite(sizes).all() and sizes.all()):
            continue
        amplitudes = np.linalg.lstsq(design / sizes, y * weights)[0] / sizes
        if (misfit := float(np.linalg.norm(design @ amplitudes - y * weights))) < lowest:
            best, lowest = dict(zip(model.amplitudes, amplitudes.tolist(), strict=True)) | shape, misfit
    if best is None:
        raise NoFit("it is not finite over this range of x")
    return best


def _non_linear(text: str, data: Data, start: dict[str, float]) -> Solution:
    from scipy.optimize import least_squares

    formula, each_step = parse(text), len(start) + 1
    steps = min(formula.evaluations_allowed(len(data.y), 15 * each_step) // each_step, _MAX_STEPS)
    # The solver's tolerances are absolute, so it sees parameters and residuals of order one.
    sizes = np.array([abs(value) or 1.0 for value in start.values()])
    weights = data.weights / (np.abs(data.y * data.weights).max() or 1.0)
    predict = _predictor(formula, data, list(start))

    def slopes(parameters: Array) -> Array:
        # An imaginary step differentiates without the cancellation of a finite difference.
        columns = [predict(parameters + 1j * step).imag / step.sum() for step in np.diag(1e-20 * sizes)]
        return np.asarray(np.nan_to_num(np.column_stack(columns), posinf=0, neginf=0))

    first = np.array(list(start.values()))
    if not (np.abs(predict(first) * weights) < 1e150).all():
        raise NoFit("it is not finite at the starting values")
    result = least_squares(  # type: ignore[operator]  # The stubs take it for the module of the same name.
        lambda scaled: (predict(scaled * sizes) - data.y) * weights,
        first / sizes,
        lambda scaled: slopes(scaled * sizes) * sizes * weights[:, None],
        x_scale="jac",
        ftol=1e-14,
        xtol=1e-14,
        gtol=None,
        max_nfev=steps,
    )
    found = result.x * sizes
    _, root = _factor(slopes(found) * data.weights[:, None])
    if not result.success:
        raise NoFit(f"the search did not converge in {steps} steps; give other `start` values")
    return Solution(text, dict(zip(start, found.tolist(), strict=True)), np.linalg.norm(root, axis=1), predict(found))


def _predictor(formula: Expression, data: Data, names: list[str]) -> Callable[[Array], Array]:
    variables = {"x": data.x, **data.predictors}
    return lambda values: np.broadcast_to(formula(variables | dict(zip(names, values, strict=True))), data.y.shape)
