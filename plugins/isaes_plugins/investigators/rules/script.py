"""Plan from the findings, follow each up, record the claims, present and finish."""

import re
from collections.abc import Sequence

from isaes_plugins.investigators.replay import Result, Steps
from isaes_plugins.investigators.rules import reading, refinement
from isaes_plugins.investigators.rules.desk import Claim, Desk, Lead, listed
from isaes_plugins.investigators.rules.table import rule_for

MOST_PROBLEMS = 8
MOST_ESTIMATES = 4
MOST_PASSES = 3
MOST_PAGES = 3
MOST_HEADLINES = 6
MOST_LIMITATIONS = 10
LONGEST_TITLE = 130

TITLES = {
    "healthy": "The run passes its checks",
    "usable_with_caveats": "The run is usable, with caveats",
    "unassessed": "Nothing in the run could be checked numerically",
    "defective": "The run fails a check",
    "incomplete": "The run was cut short",
    "failed": "The run crashed or diverged",
}
SCOPE = (
    "Fixed rules made this investigation. They test the numerical soundness of the recorded output; they do not "
    "interpret the wording of the question, judge the physical model or assess the literature."
)


def investigate(briefing: Result) -> Steps[None]:
    budgets = briefing.get("budgets", {})
    desk = Desk(
        verdict=briefing["verdict"],
        findings=[Lead.model_validate(each) for each in briefing.get("findings", ())],
        estimates=[Lead.model_validate(each) for each in briefing.get("estimates", ())],
        calls_left=budgets["tool_calls_left"],
        executions_left=budgets["executions_left"],
        child_runs_left=budgets.get("child_runs_left", 0),
        parameters=briefing.get("parameters", []),
    )
    yield from _read_other_findings(desk, briefing.get("omitted", {}).get("findings", 0))
    leads, left_out = _choose(desk, {each["name"]: each["rows"] for each in briefing.get("datasets", ())})
    yield from _plan(desk, leads)

    claims: list[Claim] = []
    for lead in leads:
        if lead.status != "fail" and lead.kind in ("stationary", "estimate") and _settled(desk, lead):
            continue
        # The least that a lead costs: reading its analysis, and one claim.
        base = (yield from desk.read(lead.analysis)) if desk.spare_calls >= 2 else None
        made = (yield from rule_for(lead).follow(desk, lead, base)) if base else []
        recorded = yield from _record(desk, lead, made)
        if recorded and base:
            recorded += yield from _record(desk, lead, (yield from refinement.follow(desk, lead, base)))
        claims += recorded
        if not recorded:
            left_out.append(lead)
    headlines = yield from _account_for_the_rest(desk, claims, left_out)
    if "searches_left" in budgets:
        yield from reading.search(desk, leads, budgets["searches_left"])
        yield from reading.quote_materials(desk, leads, briefing["question"], briefing.get("sources", []))
    yield from _finish(
        desk, _title(desk, claims), headlines + [claim.headline for claim in claims if claim.headline], left_out
    )


def _read_other_findings(desk: Desk, omitted: int) -> Steps[None]:
    total = len(desk.findings) + omitted
    for _ in range(MOST_PAGES):
        if len(desk.findings) >= total or desk.spare_calls < 2 * MOST_PROBLEMS:
            break
        page = yield from desk.call("science_read", section="findings", offset=len(desk.findings))
        desk.findings += [Lead.model_validate(each) for each in page.get("items", ())]
    if len(desk.findings) < total:
        desk.limit("The run has more findings than the rules read; they took the worst first.")


def _choose(desk: Desk, rows: dict[str, int]) -> tuple[list[Lead], list[Lead]]:
    """The leads to follow, worst first, and those that there is no room for."""
    findings = _distinct([each for each in desk.findings if each.origin != "adaptive"])
    problems = [each for each in findings if each.status in ("fail", "warn")]
    # One of each kind comes before a second of any, so that a hundred like failures hide no unlike one.
    ranks = [sum(other.kind == each.kind for other in problems[:index]) for index, each in enumerate(problems)]
    order = sorted(range(len(problems)), key=lambda index: (problems[index].status != "fail", ranks[index]))
    problems = [problems[index] for index in order]
    if desk.verdict == "failed":
        return problems[:MOST_PROBLEMS], problems[MOST_PROBLEMS:]

    passes = [each for each in findings if each.status in ("pass", "note") and rule_for(each).tries_passes]
    passes.sort(key=lambda each: (each.origin != "declared", -rows.get(each.dataset or "", 0)))
    # A short settling stage says little beside the production run that follows it.
    shortest = max((rows.get(each.dataset or "", 0) for each in findings if each.kind == "conserved"), default=0) / 10
    passes = [
        each
        for each in passes
        if each.origin == "declared" or each.kind == "order" or rows.get(each.dataset or "", shortest) >= shortest
    ]
    means = [each for each in desk.estimates if each.error_kind == "statistical"]
    leads = problems[:MOST_PROBLEMS] + passes[:MOST_PASSES] + _unlike(means)[:MOST_ESTIMATES]
    return leads, [each for each in problems + passes + means if each not in leads]


def _unlike(means: list[Lead]) -> list[Lead]:
    """Columns with the very same correlation, as temperature and kinetic energy have, are one series in two units."""
    first: dict[object, Lead] = {}
    for mean in means:
        count = mean.effective_samples or 0
        # A whole number is the row count, which all uncorrelated columns share.
        first.setdefault((mean.dataset, f"{count:.5g}") if count % 1 else mean.analysis, mean)
    return list(first.values())


def _distinct(findings: list[Lead]) -> list[Lead]:
    """The worst finding of each analysis, since a rule reads the whole analysis."""
    worst: dict[str, Lead] = {}
    for finding in findings:
        worst.setdefault(finding.analysis, finding)
    return list(worst.values())


def _settled(desk: Desk, lead: Lead) -> bool:
    return (lead.dataset, lead.column) in desk.settled


def _plan(desk: Desk, leads: Sequence[Lead]) -> Steps[None]:
    steps = list(dict.fromkeys(rule_for(lead).step.format(subject=lead.subject, check=lead.check) for lead in leads))
    steps = steps or ["Record that the run offers nothing to test."]
    gaps = [f"The data did not allow {checks}." for checks in _unchecked(desk)]
    result = yield from desk.call("investigate_plan", steps=steps, gaps=gaps)
    if "error" in result:
        yield from desk.call("investigate_plan", steps=["Follow up the findings, worst first."], gaps=[])


def _record(desk: Desk, lead: Lead, claims: Sequence[Claim]) -> Steps[list[Claim]]:
    recorded = []
    for claim in (each.in_sentences(lead.column) for each in claims):
        if desk.spare_calls < 1:
            desk.limit("The budget ran out before every result could be recorded as a claim.")
            break
        completed = any(each.status == "completed" for each in claim.evidence)
        result = yield from desk.call(
            "investigate_assess",
            claim=claim.text,
            assessment=claim.assessment if completed else "insufficient",
            rationale=claim.rationale,
            analyses=[each.id for each in claim.evidence],
            citations=[],
        )
        if "error" in result:
            desk.limit("A claim was refused and is left out; the findings and analyses stand without it.")
        else:
            recorded.append(claim)
    return recorded


def _account_for_the_rest(desk: Desk, claims: Sequence[Claim], left_out: Sequence[Lead]) -> Steps[list[str]]:
    """Every failed check is cited, and there is always a claim. It names nothing, so that it cannot be refused."""
    cited = {each.id for claim in claims for each in claim.evidence}
    failed = [
        each.analysis for each in _distinct(desk.findings) if each.status == "fail" and each.analysis not in cited
    ]
    if failed:
        claim = "The run passes the checks that were not followed up."
        assessment, rationale = "challenges", "The cited checks failed, and their findings stand as reported."
    elif not claims:
        claim, assessment = "The run's results can be trusted.", "insufficient"
        rationale = (
            "No finding could be followed up, so the checks stand as reported, untested."
            if left_out
            else "No expectation about the numbers could be tested. Declare in isaes.toml what should be conserved, "
            "stationary or convergent."
        )
    else:
        return []
    yield from desk.call(
        "investigate_assess",
        claim=claim,
        assessment=assessment,
        rationale=rationale,
        analyses=failed[:MOST_PROBLEMS],
        citations=[],
    )
    return ["Some failed checks were not followed up, and stand as reported." if failed else rationale]


def _title(desk: Desk, claims: Sequence[Claim]) -> str:
    """The first clause of the leading claim's headline, if that claim is what the verdict rests on."""
    general, sound = TITLES[desk.verdict], desk.verdict == "healthy"
    if not claims or not claims[0].headline or claims[0].assessment != ("supports" if sound else "challenges"):
        return general
    clause = re.split(r"(?:, for example)?: |\.(?: |$)", claims[0].headline)[0]
    title = f"{clause}, and the run passes its checks" if sound else clause
    return title if len(title) <= LONGEST_TITLE else general


def _finish(desk: Desk, title: str, headlines: Sequence[str], left_out: Sequence[Lead]) -> Steps[None]:
    verdict = TITLES[desk.verdict]
    limitations = [f"The data did not allow {checks}." for checks in _unchecked(desk)]
    untested = [each for each in left_out if each.status == "fail" or not _settled(desk, each)]
    if names := [f"the mean of {each.subject}" if each.kind == "estimate" else each.check for each in untested]:
        limitations.append(f"Not followed up: {listed(list(dict.fromkeys(names)))}.")
    limitations += [
        f"Not followed up: what {each.check} found, in {listed(each.likewise, 2)}."
        for each in desk.findings
        if each.likewise
    ]
    limitations += desk.limitations
    if len(limitations) > MOST_LIMITATIONS:
        limitations[MOST_LIMITATIONS:] = ["Further follow-ups were left untested for like reasons."]
    if "error" in (yield from desk.call("science_present", title=title)):
        yield from desk.call("science_present", title=verdict)
    # A headline that is fit for the title says more about a problem than the verdict's general words.
    opening = [f"{verdict}."] if title == verdict or desk.verdict in ("healthy", "usable_with_caveats") else []
    summary = " ".join([*opening, *list(dict.fromkeys(headlines))[:MOST_HEADLINES]])
    result = yield from desk.call("investigate_finish", summary=summary, limitations=[*limitations, SCOPE])
    if "error" in result:
        plain = "The full summary and limitations were refused; not every finding may have been followed up."
        yield from desk.call("investigate_finish", summary=f"{verdict}; see the claims.", limitations=[plain, SCOPE])


def _unchecked(desk: Desk) -> list[str]:
    checks = list(dict.fromkeys(each.check for each in desk.findings if each.status == "insufficient"))
    return [listed(checks)] if checks else []
