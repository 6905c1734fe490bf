"""Fits a model to a column, compares it with rivals, and checks its parameters against expected values."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity, Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.figure import Axis, Figure, Series
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement, format_number
from isaes_plugins.methods import comparing
from isaes_plugins.methods.comparing import Tolerances, Window
from isaes_plugins.methods.fitting.models import MAX_PARAMETERS, NAMES, Data, NoFit, Solution, solve
from isaes_plugins.methods.fitting.uncertainty import Residuals, aicc, residuals_of
from isaes_plugins.methods.series import OVERFLOW, curve, numbers, samples

DEFAULT_RTOL = 0.01
DECISIVE_AICC = 10
"""A model this far behind another has essentially no support (Burnham and Anderson)."""


class Fit(Tolerances, Window):
    x_column: str | Annotated[list[str], Field(min_length=1, max_length=MAX_PARAMETERS)] | None = Field(
        None, description="Default: the dataset's axis. Several make `linear` multilinear."
    )
    model: str = Field("linear", description=f"{', '.join(NAMES)}, or a formula in x such as a*exp(-x/tau).")
    degree: int | None = Field(None, ge=0, le=15, description="For `polynomial`.")
    intercept: bool = True
    start: dict[str, float] = Field({}, description="Starting values; a formula needs one for each parameter.")
    error_column: str | None = Field(None, description="Standard errors of the column, which weight the rows.")
    compare: list[str] = Field([], max_length=6, description="Rival models, ranked by AICc.")
    expected: dict[str, float] = Field({}, description="By parameter; polynomials have b0, b1, ...")


@dataclass(frozen=True)
class _Fitted:
    request: Fit
    solution: Solution
    residuals: Residuals

    def error(self, name: str, *, independent: bool = False) -> float | None:
        residuals = self.residuals
        if residuals.systematic and not independent:
            return None
        # Stated errors are a floor: scatter that happens to be smaller does not improve on them.
        variance = max(residuals.variance, 1.0) if self.request.error_column else residuals.variance
        unit_error = float(self.solution.unit_errors[list(self.solution.parameters).index(name)])
        return unit_error * math.sqrt(variance) * (1.0 if independent else residuals.widening)

    @property
    def freedom(self) -> float:
        stated = self.request.error_column and self.residuals.variance <= 1 and self.residuals.inefficiency == 1
        return math.inf if stated else self.residuals.freedom

    def stated(self, name: str) -> str:
        return f"{name} = {format_measurement(self.solution.parameters[name], self.error(name))}"

    def finding(self, status: FindingStatus, text: str, advice: str | None = None) -> Finding:
        return Finding(kind="fit", status=status, column=self.request.column, summary=text, advice=advice)


def run(subject: Subject, request: Fit) -> Outcome:
    table, column = subject.table, request.column
    if request.degree is not None and "polynomial" not in (request.model, *request.compare):
        raise BadInput("`degree` needs the model `polynomial`.")
    data, rows = _data(table, request)
    title = f"Fit of {column} against {', '.join(data.predictors)}"
    try:
        fitted = _fit(request.model, data, request)
    except NoFit as reason:
        text = f"The model {request.model} could not be fitted to {column}: {reason}."
        return comparing.insufficient("fit", title, column, text)
    parameters = fitted.solution.parameters
    if unknown := request.expected.keys() - parameters.keys():
        raise BadInput(f"The model has no parameter {min(unknown)!r}; its parameters are {', '.join(parameters)}.")
    values, findings = _values(fitted, data), [_summary(fitted)]
    findings += [_against_expected(fitted, name) for name in request.expected]
    if request.compare:
        values["models"], ranking = _compared(fitted, data)
        findings.append(ranking)
    columns = (*data.predictors, column, *filter(None, [request.error_column]))
    return Outcome(
        title=title,
        values=values,
        quantities={f"parameters.{name}.value": Quantity(error=f"parameters.{name}.error") for name in parameters}
        | {"residual_sd": Quantity(unit=table.unit(column))},
        used=(Rows(dataset=table.dataset.name, columns=columns, start=int(rows[0]), stop=int(rows[-1]) + 1),),
        findings=tuple(findings),
        figures=_figures(fitted, data, table, title),
        procedure=(
            "Models were fitted by least squares. Parameter errors come from the Jacobian and the residual scatter, "
            "widened by the statistical inefficiency of correlated residuals (Geyer 1992); rival models were ranked "
            "by the corrected Akaike criterion (Hurvich and Tsai 1989)."
        ),
        references=(
            comparing.GEYER,
            "C. M. Hurvich and C.-L. Tsai, Regression and time series model selection in small samples, "
            "Biometrika 76, 297-307 (1989).",
        ),
    )


def _data(table: Table, request: Fit) -> tuple[Data, Array]:
    """The rows in which everything is finite, and their numbers."""
    chosen = request.x_column or table.dataset.axis
    if chosen is None:
        raise BadInput(f"{table.dataset.name} has no known axis; give x_column.")
    names = [chosen] if isinstance(chosen, str) else chosen
    rows = samples(table, request.column, request.first_row or 0, request.stop_row).rows
    for name in [*names, *filter(None, [request.error_column])]:
        rows = rows[np.abs(numbers(table, name)[rows]) < OVERFLOW]
    errors = comparing.errors_in(table, request.error_column)[rows] if request.error_column else np.ones(len(rows))
    if not errors.all():
        raise BadInput(f"{request.error_column} is zero in row {rows[errors.argmin()]}, which cannot weight a fit.")
    predictors = {name: numbers(table, name)[rows] for name in names}
    return Data(predictors, numbers(table, request.column)[rows], 1 / errors), rows


def _fit(model: str, data: Data, request: Fit) -> _Fitted:
    if len(data.y) < 2:
        raise NoFit("it has fewer than two finite rows")
    solution = solve(model, data, request.start, request.degree, intercept=request.intercept)
    return _Fitted(request, solution, residuals_of(solution, data))


def _values(fitted: _Fitted, data: Data) -> dict[str, Any]:
    request, solution, residuals = fitted.request, fitted.solution, fitted.residuals
    centre = np.average(data.y, weights=data.weights**2) if request.intercept else 0.0
    total = float(np.sum(((data.y - centre) * data.weights) ** 2))
    freedom = residuals.rows - residuals.parameters
    values: dict[str, Any] = {
        "parameters": {
            name: {
                "value": value,
                "error": (error := fitted.error(name)),
                "half_width_95": None if error is None else comparing.half_width(error, fitted.freedom),
                "error_if_independent": fitted.error(name, independent=True),
            }
            for name, value in solution.parameters.items()
        },
        "residual_sd": math.sqrt(float(np.sum((data.y - solution.fitted) ** 2)) / freedom),
        "r_squared": 1 - residuals.squares / total if total else None,
        "residual_inefficiency": residuals.inefficiency,
        "rows_used": residuals.rows,
        "expected": {"formula": solution.formula, "parameters": request.expected}
        | request.model_dump(include={"start", "rtol", "atol"}, exclude_defaults=True),
    }
    if request.error_column:
        values["reduced_chi_squared"] = residuals.variance
        values["p_value"] = _goodness(residuals)
    if request.expected:
        chances = [
            comparing.p_value(solution.parameters[name] - target, fitted.error(name) or 0.0, fitted.freedom)
            for name, target in request.expected.items()
        ]
        known = [chance for chance in chances if chance is not None]
        values["p_value"] = min(1.0, len(chances) * min(known)) if known else None
    return values


def _goodness(residuals: Residuals) -> float:
    """The chance of a chi-squared this large, counting independent rows only."""
    from scipy.special import chdtrc

    freedom = max((residuals.rows - residuals.parameters) / residuals.inefficiency, 1.0)
    return float(chdtrc(freedom, freedom * residuals.variance))


def _summary(fitted: _Fitted) -> Finding:
    request, solution, residuals = fitted.request, fitted.solution, fitted.residuals
    text = f"Fitting {solution.formula} to {request.column} gives {', '.join(map(fitted.stated, solution.parameters))}."
    if request.error_column and _goodness(residuals) < request.alpha:
        text += f" The scatter is {format_number(math.sqrt(residuals.variance), 2)} times the stated errors."
        return fitted.finding("warn", text, "Try another model, or check the error bars.")
    if residuals.systematic:
        text += " The residuals follow a pattern or wander too slowly for error bars."
        return fitted.finding("note", text, "Look at the residuals; try another model or a longer run.")
    if residuals.inefficiency > 1:
        text += f" The errors are widened {residuals.widening:.1f} times for correlated residuals."
    return fitted.finding("note", text)


def _against_expected(fitted: _Fitted, name: str) -> Finding:
    request, error = fitted.request, fitted.error(name)
    target = request.expected[name]
    miss = abs(fitted.solution.parameters[name] - target)
    text = f"In the fit of {request.column}, {fitted.stated(name)}"
    allowed = request.allowed(target, DEFAULT_RTOL)
    if fitted.residuals.exact:
        allowed += 1e-10 * max(map(abs, fitted.solution.parameters.values()))
    if error is None and miss > allowed:
        text += f" is not within tolerance of the expected {target:g}, and has no error bar by which to judge the gap."
        return fitted.finding("warn", text, "Look at the residuals: the model may not describe these rows.")
    if miss <= allowed + comparing.half_width(error or 0.0, fitted.freedom, request.alpha / len(request.expected)):
        return fitted.finding("pass", f"{text} agrees with the expected {target:g}.")
    return fitted.finding("fail", f"{text} misses the expected {target:g} by more than its error and tolerance.")


def _compared(fitted: _Fitted, data: Data) -> tuple[list[dict[str, Any]], Finding]:
    request = fitted.request
    fits, unranked = {request.model: fitted.residuals}, {}
    for model in request.compare:
        try:
            fits[model] = _fit(model, data, request).residuals
        except NoFit as reason:
            unranked[model] = str(reason)
    # A poor model's misfit looks like correlation, so the least correlated residuals speak for the noise.
    inefficiency = min(each.inefficiency for each in fits.values())
    floor = 1e-26 * float(np.sum((data.y * data.weights) ** 2)) or 1e-300
    scores = {model: score for model, each in fits.items() if (score := aicc(each, inefficiency, floor)) is not None}
    unranked |= dict.fromkeys(sorted(fits.keys() - scores.keys()), "too few independent rows")
    behind = {model: scores[model] - min(scores.values()) for model in sorted(scores, key=scores.__getitem__)}
    support = sum(math.exp(-gap / 2) for gap in behind.values())
    models: list[dict[str, Any]] = [
        {"model": model, "aicc": scores[model], "delta_aicc": gap, "weight": math.exp(-gap / 2) / support}
        for model, gap in behind.items()
    ]
    models += [{"model": model, "unranked": reason} for model, reason in unranked.items()]
    if len(behind) < 2 or request.model not in behind:
        reasons = "; ".join(f"{model}: {reason}" for model, reason in unranked.items()) or "there is only one"
        return models, fitted.finding("insufficient", f"Models of {request.column} could not be ranked ({reasons}).")
    best, second, *_ = behind
    rival = second if best == request.model else request.model
    text = f"AICc favours {best} for {request.column}, by {format_number(behind[rival], 2)} over {rival}."
    if behind[request.model] > DECISIVE_AICC:
        return models, fitted.finding("warn", text, f"Fit {best} instead.")
    return models, fitted.finding("note", text + (" That is too little to choose." if behind[rival] < 2 else ""))


def _figures(fitted: _Fitted, data: Data, table: Table, title: str) -> tuple[Figure, Figure]:
    column, model = fitted.request.column, fitted.solution.fitted
    y_axis = Axis(label=column, unit=table.unit(column))
    name, *others = data.predictors
    x, x_axis = data.x, Axis(label=name, unit=table.unit(name))
    if others:
        x, x_axis = model, Axis(label=f"fitted {column}", unit=y_axis.unit)
    order = np.argsort(x, kind="stable")

    def points(label: str, y: Array) -> Series:
        if len(y) > 600:
            return curve(label, x[order], y[order])
        errors = tuple((1 / data.weights).tolist()) if fitted.request.error_column else None
        return Series(label=label, style="points", x=tuple(x.tolist()), y=tuple(y.tolist()), error=errors)

    line = curve("fit", x[order], model[order]).model_copy(update={"style": "fit"})
    zero = Series(label="fit", style="fit", x=(float(x.min()), float(x.max())), y=(0, 0))
    caption = f"The line is {fitted.solution.formula}."
    return (
        Figure(title=title, caption=caption, x=x_axis, y=y_axis, series=(points(column, data.y), line)),
        Figure(
            title=f"Residuals of {column}",
            caption="Data minus fit. A pattern means a wrong model or correlated rows.",
            x=x_axis,
            y=Axis(label="residual", unit=y_axis.unit),
            series=(points("residual", data.y - model), zero),
        ),
    )


FIT = Method(
    "fit",
    "Fits a line, polynomial, named model or formula, with honest errors, residuals, rivals and expected values.",
    Fit,
    run,
)
