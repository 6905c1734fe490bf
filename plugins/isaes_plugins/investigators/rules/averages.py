"""An average: whether the series settles, meets its target, and keeps its mean in other windows."""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules import conservation, health, sampling
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    if base.method == "chains":
        return (yield from sampling.chains(desk, lead, base))
    if base.method != "stationary":
        return [] if lead.status == "pass" else (yield from health.other(desk, lead, base))
    desk.settled.add((lead.dataset, lead.column))
    if base.get("rare_switches"):
        rationale = (
            f"It switches between two states {base['rare_switches']} times, which leaves about "
            f"{base['effective_samples']} independent samples."
        )
        headline = f"{lead.subject} switches between two states too rarely to be averaged."
        return [Claim(f"{lead.subject} is well sampled.", "challenges", rationale, (base,), headline)]
    if base.get("drifts"):
        onset = yield from conservation.find_onset(desk, lead, base)
        rationale = (
            f"A line fitted after any warm-up changes by {base['fitted_change']}. Its mean depends on when the run "
            "stopped, and is no equilibrium average."
        )
        headline = f"{lead.subject} does not settle, so it has no equilibrium average."
        unsettled = Claim(f"{lead.subject} has settled.", "challenges", rationale, (base,), headline)
        return [unsettled, *conservation.onset_claims(lead, onset)]

    claims = [_missed_target(lead, base)] if lead.status == "fail" else []
    if lead.status == "warn":
        claims.append(_warm_up(lead, base))
    if base.get("standard_error") is None or desk.verdict == "failed":
        return claims
    rows = base.rows() | {"first_row": base.get("first_row") or base.get("expected.first_row") or 0}
    purpose = f"whether the mean of {lead.subject} depends on the window"
    window = yield from desk.analyze(purpose, "window_sensitivity", lead, column=lead.column, **rows)
    if window:
        desk.limit("Error bars are statistical only. They leave out time-step, finite-size and model errors.")
        claims.append(_robustness(lead, base, window))
    return claims


def _missed_target(lead: Lead, base: Evidence) -> Claim:
    rationale = f"Its mean is {base['mean']}, against {base['expected.target']}: further than its error explains."
    headline = f"{lead.subject} misses its target: {base['mean']} against {base['expected.target']}."
    return Claim(f"The mean of {lead.subject} meets its target.", "challenges", rationale, (base,), headline)


def _warm_up(lead: Lead, base: Evidence) -> Claim:
    size = f", or {base['warm_up_bias_in_errors']} standard errors" if base.get("warm_up_bias_in_errors") else ""
    rationale = (
        f"The first {base['first_row']} rows are a warm-up. Keeping them would shift the mean by "
        f"{base['warm_up_bias']}{size}; the estimate leaves them out."
    )
    headline = f"The first {base['first_row']} rows of {lead.subject} are a warm-up, which the estimate leaves out."
    return Claim(f"All rows of {lead.subject} can be averaged.", "challenges", rationale, (base,), headline)


def _robustness(lead: Lead, base: Evidence, window: Evidence) -> Claim:
    text = f"The mean of {lead.subject} is {base['mean']}, and holds in other averaging windows."
    rationale = (
        f"It rests on about {window['effective_samples']} independent samples. Longer burn-ins, halves and quarters "
        f"of the window give means from {window['lowest.mean']} to {window['highest.mean']}"
    )
    worst = f"{window.get('worst.window')} moves it by {window['worst.shift']}"
    mean, evidence = f"Mean {lead.subject} is {base['mean']}", (base, window)
    if window.get("result") == "robust":
        rationale += ", no wider than chance allows for shorter windows."
        return Claim(text, "supports", rationale, evidence, f"{mean}.")
    if window.get("result") == "doubtful":
        rationale += f"; {worst}, which is at the edge of chance. A longer run would decide."
        return Claim(text, "mixed", rationale, evidence, f"{mean}, but may depend on the window.")
    rationale += f"; {worst}, which is beyond chance, so the error bar understates the uncertainty."
    return Claim(text, "challenges", rationale, evidence, f"{mean}, but depends on the window: {worst}.")
