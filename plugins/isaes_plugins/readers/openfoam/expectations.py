"""What a solver's log should show, given the algorithm that wrote it."""

import re

import numpy as np

from isaes.sdk.expectation import Expectation
from isaes.sdk.record import Json
from isaes_plugins.readers.openfoam.case import Case
from isaes_plugins.readers.openfoam.dictionary import matching_key, number, section
from isaes_plugins.readers.openfoam.steps import Steps

_CRITERION = re.compile(r'^\s+(?:field )?"?([^\s"]+?)"?:?\s+tolerance (\d[\d.]*(?:e[-+]?\d+)?)\s*$', re.MULTILINE)
_OUTER_CORRECTED_COURANT = 20.0
"""Outer correctors keep larger steps stable; past this, few transients are resolved."""


def of_steady_run(dataset: str, steps: Steps, case: Case, preamble: str, converged: bool) -> list[Expectation]:
    declared = declared_criteria(case)
    logged = {key: float(value) for key, value in _CRITERION.findall(preamble) if float(value)}
    # The log tells what the run began with. A file edited since counts only if the solver stopped by it.
    criteria = declared if (converged and declared) or "onvergence criteria" not in preamble else logged
    basis = "the case sets residualControl" if criteria else "a steady solver with no residualControl"
    found = [_expect("residuals", dataset, residual_parameters(steps.fields, criteria), basis)] if steps.fields else []
    if (errors := steps.columns.get("continuity")) is not None and len(errors) >= 20:
        # With iterations for time its size depends on the units, so it is held to what the run began with.
        start = float(np.nan_to_num(errors[:10], posinf=0).max())
        limit = max(start, 1e-3)
        parameters: Json = {
            "column": "continuity",
            "limit": limit,
            "failure": 1e3 * limit,
            "first_row": len(errors) * 9 // 10,
        }
        found.append(_expect("bounded", dataset, parameters, "iterating should not raise the continuity error"))
    return found


def of_transient_run(dataset: str, steps: Steps, case: Case, preamble: str) -> list[Expectation]:
    correctors = number(case.algorithm, "nOuterCorrectors") or 1
    if "PISO mode" not in preamble and (correctors > 1 or (not case.algorithm and "PIMPLE" in preamble)):
        courant, basis = _OUTER_CORRECTED_COURANT, "PIMPLE with outer correctors tolerates large steps"
    else:
        courant, basis = 1.0, "PISO needs a Courant number below about one"
    adaptive = case.control.get("adjustTimeStep") in ("yes", "on", "true")
    # The step follows the flow one step late, so it overshoots its target a little.
    if adaptive and (target := number(case.control, "maxCo")) and 1.5 * target > courant:
        courant, basis = 1.5 * target, f"controlDict adjusts the step to maxCo {target:g}"
    interface = max(1.0, 1.5 * (number(case.control, "maxAlphaCo") or 0))
    limits = (
        ("Courant", courant, 100 * courant, basis),
        ("Courant_interface", interface, 100 * interface, "an interface should cross about one cell a step at most"),
        ("continuity", 1e-4, 1e-1, "each step should conserve the mass in every cell"),
    )
    return [
        _expect("bounded", dataset, {"column": column, "limit": limit, "failure": failure}, why)
        for column, limit, failure, why in limits
        if column in steps.columns
    ]


def declared_criteria(case: Case) -> dict[str, float]:
    control = section(case.algorithm, "residualControl")
    return {key: value for key in control if (value := number(control, key))}


def residual_parameters(columns: list[str], criteria: dict[str, float]) -> Json:
    """The criterion of a vector or tensor holds for each of its components."""
    tolerances: Json = {}
    for column in columns:
        field = column.removesuffix("_initial")
        whole = re.sub(r"(xx|xy|xz|yy|yz|zz|[xyz])$", "", field)
        if key := matching_key(criteria, whole if whole in criteria else field) or matching_key(criteria, whole):
            tolerances[column] = criteria[key]
    return {"columns": list(columns), "tolerances": tolerances, "normalised": True}


def _expect(kind: str, dataset: str, parameters: Json, basis: str) -> Expectation:
    return Expectation(kind=kind, dataset=dataset, parameters=parameters, origin="read", basis=basis)
