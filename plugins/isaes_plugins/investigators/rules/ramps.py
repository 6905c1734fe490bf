"""A ramp, whose check leaves nothing more to vary."""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    said = f"Over the worse half of the ramp, {lead.subject} differs from its set point by {base['miss']}."
    text = f"{lead.subject} follows its set point."
    return [Claim(text, "supports" if base.get("follows") else "challenges", said, (base,), said)]
