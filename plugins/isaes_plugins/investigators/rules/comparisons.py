"""Comparisons with a reference, another sample or a fitted model: what was compared, and how large the gap is."""

from isaes.sdk.claim import Assessment
from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    if base.status != "completed":
        rationale = "The comparison could not be made, so it shows nothing either way."
        return [Claim(f"The run passes {lead.check}.", "insufficient", rationale, (base,))]
    flagged = lead.status in ("fail", "warn")
    assessment: Assessment = "challenges" if flagged else "supports"
    if lead.kind == "reference":
        text = f"{lead.subject} agrees with its reference."
        verb = "departs from" if flagged else "agrees with"
        outcome = f"{lead.subject} {verb} its reference: {_gap(base)}."
        if flagged:
            desk.limit("Whether the reference holds under the conditions of this run was not examined.")
    elif lead.kind == "two_sample":
        relation = "differs from" if base.parameters.get("expect") == "different" else "matches"
        text = f"The mean of {lead.subject} {relation} that of the other sample."
        outcome = f"The mean of {lead.subject} minus that of the other sample is {base['difference']}."
    else:
        text = f"The fit of {lead.subject} bears out the declared model and values."
        found = ", ".join(f"{name} = {base[f'parameters.{name}.value']}" for name in base.get("parameters"))
        outcome = f"The fit of {lead.subject} gives {found}, and {'does not pass' if flagged else 'passes'} its check."
    return [Claim(text, assessment, outcome, (base,), outcome)]


def _gap(base: Evidence) -> str:
    if base.get("max_deviation") is not None:
        return f"the largest deviation is {base['max_deviation']}"
    key, label = ("mean", "mean") if base.get("mean") is not None else ("last", "last value")
    return f"its {label} is {base[key]}, against {base['expected.reference']}"
