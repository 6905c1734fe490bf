"""Findings that need no further analysis: how the run ended, what the solver said, and lost values."""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead, listed

MOST_QUOTED = 3


def completion(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    stops = [_stop(base, path) for path, run in base.entries("runs").items() if run["ending"] != "finished"]
    if not stops:
        return (yield from other(desk, lead, base))
    consequence = (
        "No average from this run should be used."
        if desk.verdict == "failed"
        else "Any result describes only the part that was written."
    )
    rationale = " ".join([*stops[:MOST_QUOTED], consequence])
    return [Claim("The solver did all that was asked of it.", "challenges", rationale, (base,), rationale)]


def _stop(base: Evidence, run: str) -> str:
    how = "ends in the solver's error" if base.get(f"{run}.ending") == "crashed" else "breaks off"
    extent = f", with {base[f'{run}.fraction']} of the requested work done" if base.get(f"{run}.fraction") else ""
    return f"The output in {base[f'{run}.file']} {how}{extent}."


def messages(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    said = {path: each for path, each in base.entries("messages").items() if each["severity"] != "note"}
    if not said:
        return (yield from other(desk, lead, base))
    worst = sorted(said, key=lambda path: (said[path]["severity"] != "error", -said[path]["count"]))
    quotes = [_quote(base, path) for path in worst[:MOST_QUOTED]]
    places = [each.get("dataset") for each in said.values()]
    averaged = list(dict.fromkeys(each.dataset for each in desk.estimates if each.dataset and each.dataset in places))
    bearing = ""
    if averaged:
        bearing = f" Estimates are drawn from {listed(averaged)}, where the solver complained."
    elif desk.estimates and all(places):
        bearing = f" The leading estimate comes from other data, {desk.estimates[0].dataset}, with no printed warning."
    desk.limit("The solver's messages were counted and placed; whether their cause harmed the results was not tested.")
    return [Claim("The solver ran without complaint.", "challenges", " ".join(quotes) + bearing, (base,), quotes[0])]


def _quote(base: Evidence, message: str) -> str:
    verb = "reported an error" if base.get(f"{message}.severity") == "error" else "warned"
    times = f" {base[f'{message}.count']} times" if base.get(f"{message}.count") > 1 else ""
    place = f" in {base[f'{message}.dataset']}" if base.get(f"{message}.dataset") else ""
    return f"The solver {verb}{times}{place}{', for example' if times else ''}: “{base[f'{message}.text']}”."


def finite(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    columns = listed(list(dict.fromkeys(each.subject for each in desk.findings if each.analysis == base.id)))
    lost = f" Values that are not finite: {base['non_finite']}." if base.get("non_finite") else ""
    headline = f"Values are missing, infinite or growing unchecked in {lead.subject}."
    if lead.status == "fail":
        headline = f"{lead.subject if lead.column else 'The run'} diverges."
    rationale = f"The check flags {columns}.{lost} The output alone does not show the cause."
    return [Claim("The run's values stay finite and bounded.", "challenges", rationale, (base,), headline)]


def other(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    outcome = f"The run {'fails' if lead.status == 'fail' else 'draws a warning from'} {lead.check}."
    rationale = f"{outcome} The rules know no further test of it, so the finding stands as reported."
    return [Claim(f"The run passes {lead.check}.", "challenges", rationale, (base,), outcome)]
