"""A conserved quantity: how badly it drifts, from when, and whether the averages go with it."""

from isaes.sdk.claim import Assessment
from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead, listed

MOST_COLUMNS = 4
CALLS_TO_LIST = 5
"""The listing, the comparison, and the three claims of this rule."""

PACES = {
    "steady": "goes on at a roughly steady rate",
    "accelerating": "accelerates",
    "slowing": "slows",
    "irregular": "goes on irregularly",
    "abrupt": "is over almost at once",
    "levels_off": "later levels off",
}


def follow(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    onset = yield from find_onset(desk, lead, base)
    text = f"{lead.subject} is conserved."
    if lead.status not in ("fail", "warn"):
        return [_held(text, lead, base, onset)]
    desk.limit(unexplained(lead))
    headline = f"{lead.subject} is not conserved: it strays by up to {_departure(base)}."
    claims = [Claim(text, "challenges", f"It strays from its start by up to {_size(base)}.", (base,), headline)]
    claims += onset_claims(lead, onset)
    # A run that crashed has no averages to protect.
    if desk.verdict != "failed":
        claims += yield from _effect(desk, lead, base, onset)
    return claims


def unexplained(lead: Lead) -> str:
    return (
        f"Why {lead.subject} is not conserved is not established. Repeating the run with a smaller time step would "
        "tell integration error, which shrinks, from a leak in the model, which stays."
    )


def find_onset(desk: Desk, lead: Lead, base: Evidence) -> Steps[Evidence | None]:
    purpose = f"when any drift in {lead.subject} begins"
    return (yield from desk.analyze(purpose, "drift_onset", lead, column=lead.column, **base.rows()))


def onset_claims(lead: Lead, onset: Evidence | None) -> list[Claim]:
    if onset is None:
        return []
    if onset.get("onset") == "none":
        rationale = (
            f"No line, nor a ramp from any point, stands out from a scatter of {onset['scatter']}. A bounded "
            "oscillation, a brief spike or irregular wandering would all look like this."
        )
        return [Claim(f"The changes in {lead.subject} follow a trend.", "insufficient", rationale, (onset,))]
    rationale = f"The best fit changes by {onset['change']}."
    if onset.get("onset") == "partway":
        rationale += (
            f" The first {onset['onset_fraction']} of the series is quiet by comparison: its trend amounts to "
            f"{onset['share_before_onset']} of that. A gradual onset begins somewhat before the fitted corner."
        )
    if onset.get("pace") == "levels_off":
        rationale += f" The change is mostly over by {onset.get('axis')} {onset['end_at']}."
    if onset.get("early_rate") is not None:
        rationale += (
            f" Its rate is {onset['early_rate']} over the earlier half of the drift and {onset['late_rate']} over the "
            "later."
        )
    text = f"The drift in {lead.subject} {_course(onset)}."
    return [Claim(text, "supports", rationale, (onset,), f"The drift {_course(onset)}.")]


def _course(onset: Evidence) -> str:
    late = onset.get("onset") == "partway"
    when = f"sets in near {onset.get('axis')} {onset['onset_at']}" if late else "is there from the start"
    return f"{when} and {PACES[onset.get('pace')]}"


def _held(text: str, lead: Lead, base: Evidence, onset: Evidence | None) -> Claim:
    rationale = f"It never strays from its start by more than {_size(base)}."
    headline = f"{lead.subject} is conserved to within {_departure(base)}."
    if onset is None:
        return Claim(text, "supports", rationale, (base,), headline)
    assessment: Assessment = "supports"
    if onset.get("onset") == "none":
        rationale += " A search for a late or sudden onset found no drift that stands out from its fluctuations."
    else:
        rationale += f" A search for a trend finds one of {onset['change']}, inside that limit."
        # Only a drift of some size against the limit threatens a longer run.
        if onset.get("pace") == "accelerating" and abs(onset.get("change")) > base.get("expected.tolerance") / 10:
            assessment = "mixed"
            rationale += " It accelerates, so a longer run may exceed the limit."
            headline += " Its drift is accelerating, though."
    return Claim(text, assessment, rationale, (base, onset), headline)


def _departure(base: Evidence) -> str:
    if base.get("relative_max_deviation") is None:
        return base["max_deviation"]
    given = base.parameters
    scale = "the given scale" if given.get("scale") else "its initial value"
    if given.get("scale_column"):
        scale = f"the mean of {given['scale_column']}"
    elif name := given.get("scale_name"):
        scale = name if name.startswith(("the ", "its ")) else f"the {name}"
    return f"{base['relative_max_deviation']} of {scale}"


def _size(base: Evidence) -> str:
    if base.get("relative_max_deviation") is None or base.get("expected.atol"):
        return f"{base['max_deviation']}, against {base['expected.tolerance']}"
    return f"{base['max_deviation']}, or {_departure(base)}, against {base['expected.rtol']}"


def _effect(desk: Desk, lead: Lead, base: Evidence, onset: Evidence | None) -> Steps[list[Claim]]:
    columns = yield from _averaged_columns(desk, lead)
    if not columns:
        return []
    rows, parts = base.rows(), "from the earlier half to the later"
    if onset and onset.get("onset") == "partway":
        rows, parts = rows | {"split_row": onset.get("onset_row")}, "from before the onset to after it"
        # The transition itself would pass for noise in the later part, and hide the very shift that it makes.
        if onset.get("pace") == "levels_off":
            rows, parts = rows | {"resume_row": onset.get("end_row")}, "from before the drift to after it"
    purpose = f"whether the drift in {lead.subject} moves the averages"
    shift = yield from desk.analyze(purpose, "mean_shift", lead, columns=columns, **rows)
    if shift is None:
        return []
    results: dict[str, list[str]] = {"moved": [], "unmoved": [], "unresolved": []}
    for path, each in shift.entries("columns").items():
        results[each["result"]].append(path)
    moved, unmoved, unresolved = results.values()
    desk.settled |= {(lead.dataset, shift.get(f"{path}.column")) for path in moved}
    openings = {"moved": "Beyond chance", "unmoved": "Within chance", "unresolved": "Too uncertain to judge"}
    rationale = f"Means were compared {parts}. " + " ".join(
        f"{openings[result]}: {'; '.join(_change(shift, path) for path in paths)}."
        for result, paths in results.items()
        if paths
    )
    names = [shift.get(f"{path}.column") for path in moved + unmoved + unresolved]
    text = f"No shift in mean {listed(names)} accompanies the drift in {lead.subject}."
    if moved:
        rationale += " The shift coincides with the drift, which does not prove that the drift caused it."
        headline = f"Averages move with it and cannot be trusted: {_change(shift, moved[0])} {parts}."
        return [Claim(text, "challenges", rationale, (shift,), headline)]
    rationale += " A bias common to both parts would not show, and the failed check stands."
    if unresolved:
        return [Claim(text, "insufficient", rationale, (shift,), "Whether that moves the averages is unresolved.")]
    return [Claim(text, "supports", rationale, (shift,), "No shift in the averages was detected alongside it.")]


def _averaged_columns(desk: Desk, lead: Lead) -> Steps[list[str]]:
    """From the analyses, because findings say one thing once and a drifting column has no estimate."""
    named = [each.column for each in desk.estimates if each.dataset == lead.dataset]
    if desk.spare_calls >= CALLS_TO_LIST:
        page = yield from desk.call("science_read", section="analyses", dataset=lead.dataset)
        named += [each.get("column") for each in page.get("items", ()) if each["method"] == "stationary"]
    else:
        desk.limit(f"The budget cut short the search for averages that move with {lead.subject}.")
    return [name for name in dict.fromkeys(named) if name and name != lead.column][:MOST_COLUMNS]


def _change(shift: Evidence, path: str) -> str:
    relative = f" ({shift[f'{path}.relative_shift']})" if shift.get(f"{path}.relative_shift") else ""
    return f"mean {shift.get(f'{path}.column')} changes by {shift[f'{path}.shift']}{relative}"
