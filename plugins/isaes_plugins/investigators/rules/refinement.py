"""A drift or an unconverged result: run the solver again with smaller steps, and see whether the defect shrinks."""

import re

from isaes.sdk.claim import Assessment
from isaes_plugins.investigators.replay import Result, Steps
from isaes_plugins.investigators.rules.conservation import unexplained
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead

MEASURES = {"conserved": "drift", "steady": "final", "order": "final"}
STEP_NAMES = ("dt", "timestep", "deltat", "tstep", "stepsize", "step", "h")
"""The likeliest first."""
COUNT_NAME = re.compile(r"(n|num|numberof|total|run|max)?(time)?steps|nsteps?|nt")
DIVISORS = (2, 4)
CALLS_TO_CONCLUDE = 2

RESULTS: dict[str, tuple[Assessment, str]] = {
    "shrinks": ("supports", "That is how an error of integration behaves; a fault in the model would stay."),
    "persists": ("challenges", "An error of integration would shrink, so look for the cause elsewhere."),
    "unclear": ("mixed", "It does not fall steadily, so more than the step's error is at work."),
}


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    if lead.kind not in MEASURES or lead.status not in ("fail", "warn") or not (lead.dataset and lead.column):
        return []
    if not desk.child_runs_left or desk.executions_left < 1:
        return []
    if (step := _step(desk)) is None:
        desk.limit("No follow-up was run: no time step with known bounds, such as dt, was found among the parameters.")
        return []
    if desk.refinements is None:
        desk.refinements = yield from _refine(desk, lead, step)
    if not desk.refinements:
        return []
    name, measure = step["name"], MEASURES[lead.kind]
    defect = f"the drift in {lead.subject}" if measure == "drift" else f"the step error of {lead.subject}"
    finer = [f"{label}/{lead.dataset}" for label in desk.refinements]
    purpose = f"whether {defect} shrinks with {name} over the same simulated time"
    study = yield from desk.analyze(
        purpose, "step_refinement", lead, column=lead.column, step=name, finer=finer, measure=measure
    )
    if study is None:
        return []
    desk.limitations = [each for each in desk.limitations if each != unexplained(lead)]
    assessment, meaning = RESULTS[study.get("result")]
    change = f"goes from {study['coarsest']} to {study['finest']}, at order {study['observed_order']}"
    headline = f"In follow-up runs with smaller {name}, {defect} {change}."
    text = f"Refining {name} shrinks {defect} as it should."
    return [Claim(text, assessment, f"{headline} {meaning}", (base, study), f"{headline} {meaning}")]


def _refine(desk: Desk, lead: Lead, step: Result) -> Steps[list[str]]:
    """A count of steps grows as the step shrinks, so that the simulated time stays the same."""
    counts = [each for each in _numeric(desk) if COUNT_NAME.fullmatch(_bare(each))]
    completed = []
    for divisor in DIVISORS[: desk.child_runs_left]:
        changes = [(step, step["value"] / divisor), *((each, each["value"] * divisor) for each in counts)]
        if stuck := [each["name"] for each, value in changes if not _within(each, value)]:
            desk.limit(f"The bounds of {stuck[0]} in isaes.toml allow no further refinement over the same time.")
            break
        if desk.spare_calls <= CALLS_TO_CONCLUDE:
            desk.limit("The budget did not allow further refinement.")
            break
        result = yield from desk.call(
            "science_followup",
            parameters={each["name"]: value for each, value in changes},
            rationale=f"With {step['name']} = {changes[0][1]:.12g} over the same simulated time, an error of "
            f"integration in {lead.subject} should shrink, and a fault in the model should stay.",
        )
        if result.get("status") != "completed" or "problem" in result:
            desk.limit("A follow-up run with a smaller step could not be made or did not complete.")
            break
        completed.append(result["id"])
    return completed


def _step(desk: Desk) -> Result | None:
    known = {_bare(each): each for each in _numeric(desk) if each["value"] > 0}
    return next((known[name] for name in STEP_NAMES if name in known), None)


def _numeric(desk: Desk) -> list[Result]:
    return [each for each in desk.parameters if type(each.get("value")) in (int, float)]


def _bare(parameter: Result) -> str:
    return re.sub(r"[\W_]", "", parameter["name"].lower())


def _within(parameter: Result, value: float) -> bool:
    return "min" in parameter and "max" in parameter and bool(parameter["min"] <= value <= parameter["max"])
