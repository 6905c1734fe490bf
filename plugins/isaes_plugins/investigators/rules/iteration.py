"""A solver's own diagnostics: its residuals, its monitors, and the limits of its algorithm."""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead

RESIDUAL_STATES = {
    "converged": "Every residual ends within its limit.",
    "unconverged": "It had not levelled off, so more iterations may be enough.",
    "stalled": "It had stopped falling, so more iterations alone are unlikely to help.",
    "diverging": "It had risen far above its lowest level, so the iterations were moving away from a solution.",
}


def residuals(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    headline = (
        f"After {base['iterations']} iterations the residual of {lead.subject} is {base['worst.final']}, "
        f"against a limit of {base['expected.tolerance']}."
    )
    converged = base.get("state") == "converged"
    if not converged:
        desk.limit("How far the last iterate lies from the converged solution cannot be told from its residuals.")
    rationale = f"{headline} {RESIDUAL_STATES[base.get('state')]}"
    text = f"The iterations in {lead.dataset} converged."
    return [Claim(text, "supports" if converged else "challenges", rationale, (base,), headline)]


def steady(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    state = base.get("state")
    headline = f"Over the last tenth of the run, {lead.subject} varies by {base['relative_change']} of its scale."
    meaning = {
        "flat": f"It ends at {base['final']}.",
        "fluctuates": "Its level and amplitude hold through the second half, so it is steady on average.",
        "evolving": "The run follows a flow in time, so this is no fault, but the quantity has no steady value yet.",
        "oscillates": "It swings to and fro, so its last value depends on where the iterations stopped.",
        "moving": "It is still on its way, so its last value is not the converged one.",
    }[state]
    settled = state in ("flat", "fluctuates")
    text = f"{lead.subject} has settled."
    return [Claim(text, "supports" if settled else "challenges", f"{headline} {meaning}", (base,), headline)]


def bounded(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    headline = f"{lead.subject} reaches {base['maximum']}, against a limit of {base['expected.limit']}."
    text = f"{lead.subject} stays within its limit."
    if base.get("first_above") is None:
        return [Claim(text, "supports", headline, (base,), headline)]
    desk.limit(f"The effect of {lead.subject} on the results is not known without a run that keeps within the limit.")
    rationale = (
        f"{headline} It first passes the limit at {base['first_above']}, peaks at {base['maximum_at']}, "
        f"and is above it in {base['share_above']} of the rows."
    )
    return [Claim(text, "mixed" if lead.status == "note" else "challenges", rationale, (base,), headline)]
