"""An observed order: whether it is the expected one, and whether it survives leaving levels out."""

from isaes.sdk.claim import Assessment
from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead

LEAST_ORDER = 0.25
"""Below this, refinement gains next to nothing."""

STABILITY: dict[str, tuple[Assessment, str]] = {
    "stable": ("supports", "so it is no accident of one level, of coarse steps or of round-off"),
    "part_of_range": ("mixed", "and while it rests on no single level, it holds over only part of the range"),
    "unstable": ("challenges", "and leaving out a single level changes it; finer levels are needed"),
}


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    order, flagged = base.get("observed_order"), lead.status in ("fail", "warn")
    if order is None or order < LEAST_ORDER:
        rationale = "On the finest levels its changes alternate or fail to shrink, so it cannot be extrapolated."
        headline = f"{lead.subject} shows no order of convergence."
        return [Claim(f"{lead.subject} converges steadily.", "challenges", rationale, (base,), headline)]

    claims = []
    observed = f"{lead.subject} converges at order {base['observed_order']}"
    claimed = base.get("expected.order") is not None
    if claimed:
        observed += f", against {base['expected.order']}"
        rationale = f"The finest usable levels give order {base['observed_order']}, against {base['expected.order']}."
        if base.get("extrapolated") is not None:
            rationale += f" Extrapolating with the observed order gives {base['extrapolated']}."
        text = f"{lead.subject} reaches the order expected of the scheme."
        claims.append(Claim(text, "challenges" if flagged else "supports", rationale, (base,), f"{observed}."))
    if flagged:
        desk.limit(
            "Why the order falls short is not established. A wrong stage, a boundary or source term of lower order "
            "and a solution that is not smooth would each have this effect; the source code was not examined."
        )

    purpose = f"whether the order of {lead.subject} holds on subsets of the levels"
    subsets = yield from desk.analyze(purpose, "order_stability", lead, **base.parameters)
    if subsets is None:
        rationale = "It is measured on the finest usable levels alone, and was not tested on others."
        return claims or [Claim(f"{observed}.", "supports", rationale, (base,), f"{observed}.")]
    assessment, meaning = STABILITY[subsets.get("result")]
    spread = f"between {subsets['lowest_order']} and {subsets['highest_order']}"
    rationale = (
        f"Over {subsets['subsets_tried']} subsets (each level left out, and each run of consecutive levels) the order "
        f"lies {spread}, {meaning}."
    )
    text = f"The observed order of {lead.subject}, {base['observed_order']}, holds whichever levels are used."
    headline = ("" if claimed else f"{observed}. ") + f"On subsets of the levels the order lies {spread}."
    return [*claims, Claim(text, assessment, rationale, (base, subsets), headline)]
