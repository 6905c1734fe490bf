"""A signal against what is expected of it."""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead

MEASURED = {
    "oscillation": {"frequency": "a frequency", "decay_rate": "a decay rate", "misfit": "an unexplained share"},
    "decay": {"time_constant": "a time constant", "final_value": "a final value", "misfit": "an unexplained share"},
    "modes": {"departure": "a largest departure, relative to its range,"},
    "periodic": {"swing_change": "a change in swing", "mismatch": "a difference between its last cycles"},
    "spectrum": {"frequency": "a strongest line at a frequency"},
    "gain": {"gain": "a gain"},
    "bandwidth": {"peak": "a peak magnitude", "peak_at": "a peak frequency"},
    "balance": {"change": "a net change", "relative_gap": "a largest gap in its budget"},
}
_CLAIMS = {
    "oscillation": "oscillates with the expected frequency and damping",
    "decay": "settles as expected",
    "modes": "follows the modes of its linear system",
    "periodic": "repeats from cycle to cycle",
    "spectrum": "has its strongest line where expected",
    "gain": "has the expected gain",
    "bandwidth": "reaches the expected peak",
    "balance": "changes as its sources and sinks allow",
}


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    found = []
    for path, words in MEASURED[lead.kind].items():
        if base.get(path) is not None:
            expected = f" against {base[f'expected.{path}']}" if base.get(f"expected.{path}") is not None else ""
            found.append(f"{words} of {base[path]}{expected}")
    measured = f"{lead.subject} has {'; '.join(found)}."
    text = f"{lead.subject} {_CLAIMS[lead.kind]}."
    if lead.status not in ("fail", "warn"):
        return [Claim(text, "supports" if lead.status == "pass" else "insufficient", measured, (base,), measured)]
    desk.limit(
        f"Why {lead.subject} misses its expectation is not established. Repeating the run with a finer step would "
        "tell discretisation error, which shrinks, from a difference in the model, which stays."
    )
    return [Claim(text, "challenges", measured, (base,), f"The {lead.kind} check is not met: {measured}")]
