"""Evaluates one expectation with its registered method."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from isaes.science.dependencies import Blocked, Earlier, resolve
from isaes.sdk.analysis import Analysis, Finding, Outcome
from isaes.sdk.errors import BadInput, IsaesError, explain
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Method, Subject, require_metadata
from isaes.sdk.plugins import Plugins
from isaes.sdk.record import Record


def analyse(
    expectation: Expectation,
    subject: Subject,
    plugins: Plugins,
    id: str,  # noqa: A002
    earlier: Earlier | None = None,
) -> Analysis:
    """Raises BadInput for a request that cannot be evaluated as written. A method's crash is a failed analysis."""
    method = plugins.methods.get(expectation.kind)
    if method is None:
        raise BadInput(f"There is no method {expectation.kind!r}; choose one of {', '.join(plugins.methods)}.")
    subject = Subject(expectation.dataset or subject.dataset, subject.tables, subject.messages, subject.progress)
    if subject.dataset is not None:
        _ = subject.table  # Refuses an unknown dataset even where the method would not look at it.
    try:
        expectation = resolve(expectation, earlier or {})
    except Blocked as cause:
        return unevaluated(expectation, str(cause), subject, id, "blocked")
    parameters = _parameters(method, expectation)
    require_metadata(method, subject, expectation.parameters)
    try:
        # Overflow is evidence for the method to judge, not something to print on the terminal.
        with np.errstate(all="ignore"):
            return _stamp(method.run(subject, parameters), expectation, subject, id)
    except IsaesError:
        raise
    except Exception as error:  # noqa: BLE001 (a plugin may raise anything, and the other checks must still run)
        reason = explain(error) if isinstance(error, ValidationError) else f"{type(error).__name__}: {error}"
        return unevaluated(expectation, f"its method failed ({reason})", subject, id)


def unevaluated(
    expectation: Expectation,
    reason: str,
    subject: Subject,
    analysis_id: str,
    status: Literal["failed", "blocked"] = "failed",
) -> Analysis:
    """The record of a check that could not be made, so that it never looks passed."""
    column = column_of(expectation)
    what = f"The {expectation.kind} check" + (f" of {column}" if column else "")
    summary = f"{what} could not be made: {reason.rstrip('.')}."
    finding = Finding(kind=expectation.kind, status="insufficient", column=column, summary=summary)
    outcome = Outcome(title=what, status=status, error=summary, findings=(finding,))
    return _stamp(outcome, expectation, subject, analysis_id)


def column_of(expectation: Expectation) -> str | None:
    column = expectation.parameters.get("column")
    return column if isinstance(column, str) else None


def _parameters(method: Method[Any], expectation: Expectation) -> Record:
    try:
        parameters: Record = method.parameters.model_validate(expectation.parameters)
    except ValidationError as error:
        accepted = ", ".join(method.parameters.model_fields) or "no parameters"
        raise BadInput(f"Bad parameters for {method.name} ({explain(error)}); it takes {accepted}.") from None
    return parameters


def _stamp(outcome: Outcome, expectation: Expectation, subject: Subject, analysis_id: str) -> Analysis:
    dataset = expectation.dataset or subject.dataset
    sound = outcome.status in ("completed", "insufficient")

    def locate(finding: Finding) -> Finding:
        name = finding.dataset or dataset
        update: dict[str, Any] = {"analysis": analysis_id, "origin": expectation.origin, "dataset": name}
        if finding.status == "pass" and outcome.status != "completed":
            update["status"] = "insufficient"
        if finding.file is None and name is not None and name in subject.tables:
            source = subject.tables[name].dataset
            update |= {"file": source.file, "line": finding.line or source.first_line}
        return finding.model_copy(update=update)

    fields = dict(outcome) | {
        "values": _finite(outcome.values),
        "findings": tuple(map(locate, outcome.findings)),
        "estimates": tuple(each.model_copy(update={"analysis": analysis_id}) for each in outcome.estimates if sound),
    }
    return Analysis(
        **fields,
        id=analysis_id,
        method=expectation.kind,
        dataset=dataset,
        parameters=expectation.parameters,
        origin=expectation.origin,
        basis=expectation.basis,
        name=expectation.name,
    )


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
