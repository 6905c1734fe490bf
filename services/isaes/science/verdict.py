"""From all that the analyses found to the findings and estimates of a report, and its verdict."""

import re
from collections.abc import Iterable, Mapping, Sequence

from isaes.sdk.analysis import Analysis, Estimate, Finding
from isaes.sdk.examination import Verdict
from isaes.sdk.numbers import format_measurement

_STATUSES = ("fail", "warn", "insufficient", "note", "pass")
_FEW_RUNS = 3
_NUMBER = re.compile(r"-?\d[\d.,]*(e[-+]?\d+)?")
_ENDINGS = ("failed", "incomplete", None)
_ORIGINS = ("declared", "read", "guessed", "adaptive")


def verdict(findings: Sequence[Finding]) -> Verdict:
    """The worst that applies, so a solver's warning does not make a run usable when nothing could be checked.

    Accepting a finding lowers it by one step: a warning no longer counts, and a failed check is a caveat.
    """
    failures = {finding.verdict for finding in findings if finding.status == "fail" and not finding.accepted}
    if "failed" in failures:
        return "failed"
    if "incomplete" in failures:
        return "incomplete"
    if failures:
        return "defective"
    if not any(finding.numerical and finding.status in ("pass", "warn", "fail") for finding in findings):
        return "unassessed"
    caveats = any(finding.status == ("fail" if finding.accepted else "warn") for finding in findings)
    return "usable_with_caveats" if caveats else "healthy"


def findings_of(analyses: Iterable[Analysis]) -> list[Finding]:
    return [finding for analysis in analyses for finding in analysis.findings]


def curate_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Worst first, with one topic over many columns of a dataset said once. A declared check keeps its own finding."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        # Each column has a target of its own, which another cannot speak for.
        alone = finding.topic in (None, "target") or finding.column is None or finding.origin == "declared"
        key = index if alone else (finding.kind, finding.topic, finding.status, finding.dataset, finding.accepted)
        groups.setdefault(key, []).append(finding)
    return tuple(sorted(map(_said_once, groups.values()), key=_severity))


def said_once_across_runs(findings: Sequence[Finding], owners: Mapping[str, str]) -> tuple[Finding, ...]:
    """What many runs of a study share is said for the worst of them. The study's table has each run's own."""
    groups: dict[object, list[tuple[str, Finding]]] = {}
    for index, finding in enumerate(findings):
        run = owners.get(finding.dataset or "") or owners.get(finding.file or "") or ""
        # Without a topic, findings are alike if only their numbers and places differ.
        subject = finding.topic or _NUMBER.sub("", finding.summary.replace(run, ""))
        key = (finding.kind, subject, finding.column, finding.status, finding.verdict, finding.accepted)
        groups.setdefault(key if run and finding.origin != "declared" else index, []).append((run, finding))
    said = []
    for group in groups.values():
        worst, lead = max(group, key=lambda each: each[1].size)
        others = [run for run in dict.fromkeys(run for run, _ in group) if run != worst]
        if len(others) < _FEW_RUNS:
            said += [_naming(run, finding) for run, finding in group]
        else:
            places = dict.fromkeys(each.dataset or each.file or run for run, each in group if run != worst)
            summary = f"{_naming(worst, lead).summary} Likewise in {listed(others, 2)}."
            said.append(lead.model_copy(update={"summary": summary, "likewise": tuple(places)}))
    return tuple(said)


def _naming(run: str, finding: Finding) -> Finding:
    """A problem says which run has it, or it would seem to be the whole study's."""
    if run in finding.summary or finding.status not in ("fail", "warn"):
        return finding
    return finding.model_copy(update={"summary": f"Run {run}: {finding.summary}"})


def _said_once(group: list[Finding]) -> Finding:
    lead = max(group, key=lambda finding: finding.size)
    others = tuple(dict.fromkeys(each.column for each in group if each.column and each.column != lead.column))
    if not others:
        return lead
    summary = f"{lead.summary} {'Also passed by' if lead.status == 'pass' else 'Also found in'} {listed(others)}."
    return lead.model_copy(update={"summary": summary, "also": others})


def _severity(finding: Finding) -> tuple[float, int, bool, int]:
    # How the run ended leads the failures; among passes it says the least.
    leads = finding.numerical if finding.status == "pass" else finding.kind == "completion"
    # What was accepted follows the problems that were not.
    rank = _STATUSES.index("warn") + 0.5 if finding.accepted else _STATUSES.index(finding.status)
    return rank, _ENDINGS.index(finding.verdict), not leads, _ORIGINS.index(finding.origin)


def curate_estimates(analyses: Sequence[Analysis]) -> tuple[Estimate, ...]:
    """In the order of the analyses, which is that of their importance."""
    findings = findings_of(analyses)
    leaking = {each.dataset for each in findings if each.kind == "conserved" and each.status == "fail"}
    drifting = {each.dataset for each in findings if each.kind == "stationary" and each.topic == "drift"}
    # Where a leak drives one column, the others are out of equilibrium too, even if their noise hides it.
    unsettled = leaking & drifting
    sound = [
        estimate
        for analysis in analyses
        for estimate in analysis.estimates
        if estimate.dataset not in unsettled or estimate.error_kind != "statistical"
    ]
    # A study of the levels and the user's own table of them give one result. The table, which is later, stays.
    latest = {_printed(each): each.dataset for each in sound if each.error_kind == "discretisation"}
    return tuple(
        each
        for each in sound
        if each.error_kind == "statistical"
        or not each.dataset.startswith("study#")
        or latest[_printed(each)] == each.dataset
    )


def _printed(estimate: Estimate) -> str:
    return format_measurement(estimate.value, estimate.standard_error, estimate.unit)


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
