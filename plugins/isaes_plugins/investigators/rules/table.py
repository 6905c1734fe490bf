"""Which rule follows up which kind of finding. A new kind needs one function and one row."""

from collections.abc import Callable
from dataclasses import dataclass

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules import (
    averages,
    comparisons,
    conservation,
    convergence,
    fluctuations,
    health,
    iteration,
    ramps,
    sampling,
    signals,
    studies,
)
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead


@dataclass(frozen=True)
class Rule:
    follow: Callable[[Desk, Lead, Evidence], Steps[list[Claim]]]
    """Given the analysis behind the finding. Its first claim must cite that analysis; later ones may go unrecorded."""
    step: str
    """For the plan; may use {subject} and {check}."""
    tries_passes: bool = False
    """Whether a check that passed is worth trying to break."""


RULES = {
    "completion": Rule(health.completion, "Establish how far the solver got."),
    "messages": Rule(health.messages, "Weigh the solver's own messages against the data that the estimates use."),
    "finite": Rule(health.finite, "Record where values stop being finite or bounded."),
    "conserved": Rule(
        conservation.follow, "Look for the onset of any drift in {subject}, and for its effect on averages.", True
    ),
    "stationary": Rule(averages.follow, "Test whether {subject} settles, and what its mean depends on."),
    "estimate": Rule(averages.follow, "Try to break the mean of {subject} with other windows and burn-ins."),
    "residuals": Rule(iteration.residuals, "Weigh the last residuals against their criterion."),
    "steady": Rule(iteration.steady, "Record whether {subject} has stopped changing."),
    "bounded": Rule(iteration.bounded, "Find when and how far {subject} passes its limit."),
    "fluctuation": Rule(fluctuations.follow, "Test whether the size of the fluctuations of {subject} persists."),
    "ramp": Rule(ramps.follow, "Record how closely {subject} follows its set point.", True),
    "order": Rule(convergence.follow, "Measure the order of {subject} again on subsets of the levels.", True),
    "chains": Rule(sampling.chains, "Test whether the chains of {subject} mix, and whether a longer warm-up helps."),
    "hamiltonian": Rule(sampling.hamiltonian, "Count the sampler's divergences and saturated trees."),
    "reference": Rule(comparisons.follow, "Record how far {subject} lies from its reference.", True),
    "two_sample": Rule(comparisons.follow, "Record how far {subject} lies from the other sample.", True),
    "fit": Rule(comparisons.follow, "Record what the fit of {subject} gives.", True),
    "error_bars": Rule(sampling.error_bars, "Weigh the error quoted for {subject} against the data."),
    "change_points": Rule(sampling.change_points, "Record where {subject} changes level."),
    "replicas": Rule(studies.replicas, "Record whether the replicas agree on {subject}.", True),
    "sensitivity": Rule(studies.sensitivity, "Record how {subject} responds to the swept input.", True),
    **dict.fromkeys(signals.MEASURED, Rule(signals.follow, "Compare {subject} with what is expected of it.", True)),
}
OTHER = Rule(health.other, "Record the result of {check}.")


def rule_for(lead: Lead) -> Rule:
    return RULES.get(lead.kind, OTHER)
