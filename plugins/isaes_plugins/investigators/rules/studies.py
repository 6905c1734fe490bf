"""What the runs of a study say together: whether replicas agree, and what a swept input changes."""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead


def replicas(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    text = f"Independent runs agree on {lead.column} within their errors."
    rationale = f"At worst they scatter {base['scatter_ratio']} times as much as their error bars predict"
    if not base.get("agree"):
        desk.limit("Why runs disagree is not established: slow sampling and an unrecorded input would look alike.")
        headline = f"The runs disagree on {lead.column}, so it is not pooled."
        return [Claim(text, "challenges", f"{rationale}, which is beyond chance.", (base,), headline)]
    pooled = "" if base.parameters.get("by") else f"; pooled, it is {base['points.0.mean']}"
    headline = f"The replicas agree on {lead.column}{pooled}."
    return [Claim(text, "supports", f"{rationale}, which is no material excess.", (base,), headline)]


def sensitivity(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    parameter = base.parameters["parameter"]
    text = f"{lead.column} depends on {parameter} over the swept range."
    rationale = f"From the first point to the last it changes by {base['change']}"
    if not base.get("depends"):
        headline = f"{lead.column} shows no dependence on {parameter}."
        return [Claim(text, "challenges", f"{rationale}, and no point stands out from the rest.", (base,), headline)]
    if base.get("steepest_slope") is not None:
        rationale += f", with a steepest slope of {base['steepest_slope']}"
    headline = f"{lead.column} ranges from {base['lowest']} to {base['highest']} across {parameter}."
    return [Claim(text, "supports", f"{rationale}.", (base,), headline)]
