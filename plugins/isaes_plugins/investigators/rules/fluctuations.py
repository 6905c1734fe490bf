"""Fluctuations of the wrong size: a property of the thermostat, or a remnant of the start?"""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    canonical = base.get("canonical")
    headline = f"The standard deviation of {lead.subject} is {base['ratio']} times the canonical one."
    rationale, evidence = headline, [base]
    if not canonical and base.get("second_half_row"):
        late = yield from desk.analyze(
            "whether the start explains the size of the fluctuations",
            "fluctuation",
            lead,
            **base.parameters | {"first_row": base.get("second_half_row")},
        )
        if late:
            evidence.append(late)
            meaning = "the start may explain it" if late.get("canonical") else "the start does not explain it"
            rationale += f" Over the second half alone the ratio is {late['ratio']}, so {meaning}."
    text = f"The fluctuations of {lead.subject} are those of the canonical ensemble."
    return [Claim(text, "supports" if canonical else "challenges", rationale, tuple(evidence), headline)]
