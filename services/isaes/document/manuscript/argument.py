"""What the report concludes: the answer, verdict, results and claims, and what qualifies them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from isaes.document.bibliography import conflicts
from isaes.document.job import Fact
from isaes.document.manuscript.blocks import (
    TONES,
    Block,
    Paragraph,
    Picture,
    Run,
    Section,
    Table,
    bound,
    counted,
    in_full,
    more,
    refer,
    say,
    shorten,
    tag,
    text,
)
from isaes.document.outline import LEAD_INS, VERDICTS, Outline, Plate, reviews_of, some
from isaes.document.standing import MEANINGS
from isaes.sdk.analysis import Finding
from isaes.sdk.claim import Claim
from isaes.sdk.numbers import format_measurement
from isaes.sdk.report import Report

MAX_COLUMNS = 7
"""A wider table is dealt into several, each of which repeats the first column."""


def answer(report: Report) -> Iterator[Paragraph]:
    if report.status != "completed":
        yield say(Run(f"Partial report: {report.status.replace('_', ' ')}. ", "warn"), report.next_step)
    if report.summary:
        yield say(bound(report.summary, report.numbers, "summary"), role="lead")
        if report.investigation:
            yield say(f"Answer by {report.investigation.investigator}.", role="note")


def job(title: str, facts: Sequence[Fact]) -> Section:
    lines = [say(Run(f"{name}: ", "strong"), Run(said, "code") if code else said) for name, said, code in facts]
    return Section(title, lines)


def verdict(contents: Outline) -> Iterator[Paragraph]:
    name, status, _ = contents.verdict
    yield say(tag(status, f"{name}. "), meaning(contents), role="lead")
    yield from endings(contents)


def meaning(contents: Outline) -> str:
    if not (study := contents.report.study):
        return contents.verdict[2]
    counts = Counter(member.verdict for member in study.members)
    tally = ", ".join(f"{count:,} {VERDICTS[name][0].lower()}" for name, count in counts.items())
    return f"{study.description}: {tally}." + (
        "" if contents.report.verdict in counts else " The verdict comes from the findings."
    )


def endings(contents: Outline) -> Iterator[Paragraph]:
    progress = contents.report.progress
    for ending in contents.endings.shown[:2]:
        finished = ending.progress.ending == "finished"
        if not (finished and contents.report.study):
            place = _place(ending.progress.file, ending.progress.line)
            facts = " · ".join(filter(None, [ending.word, ending.extent, ending.progress.solver, place]))
            detail = "" if finished else shorten(ending.progress.detail or "", 600)
            yield say(facts, detail and [Run(": "), Run(detail, "code")], role="note")
    if len(progress) > 2:
        yield say(
            f"{sum(each.ending == 'finished' for each in progress):,} of {len(progress):,} outputs finished.",
            role="note",
        )
    if not progress:
        yield say("The files do not say whether the run finished.", role="note")


def findings(contents: Outline) -> tuple[Section, Section]:
    """Every problem and the first few others, and then the rest, which would crowd out the results."""
    problems = sum(each.status in ("fail", "warn") for each in contents.findings)
    listed = some(contents.findings)
    lines = [list(finding(each, contents.report)) for each in listed.shown]
    cut = max(contents.leading, problems)
    leading, rest = ([line for each in part for line in each] for part in (lines[:cut], lines[cut:]))
    return Section("Findings", leading), Section("Further findings", rest + more(listed.more, "findings"))


def finding(item: Finding, report: Report) -> Iterator[Paragraph]:
    label = tag("accepted" if item.accepted else "open" if item.status == "insufficient" else item.status)
    dataset = item.dataset if len(report.datasets) > 1 and item.dataset != item.file else None
    where = " · ".join(filter(None, [dataset, _place(item.file, item.line), "assumed" * (item.origin == "guessed")]))
    yield say(item.summary, where and Run(f" {where}", "quiet"), refer(item.analysis), label=[label])
    if item.accepted:
        yield say(
            Run(f"Accepted {'failure' if item.status == 'fail' else 'warning'}: ", "strong"),
            item.accepted,
            role="detail",
        )
    elif item.advice:
        yield say(Run("Next: ", "strong"), item.advice, role="detail")


def runs(report: Report) -> Section:
    if not (study := report.study):
        return Section("Runs", [])
    members = some(study.members, 1000)
    head = ["Run", "Verdict", *study.parameters, *study.quantities]
    rows = [
        [
            text(member.name),
            text(tag(member.verdict, VERDICTS[member.verdict][0])),
            *(text(in_full(member.parameters.get(name, "–"))) for name in study.parameters),
            *(
                text(format_measurement(each.value, each.standard_error, each.unit) if each else "–")
                for each in member.results
            ),
        ]
        for member in members.shown
    ]
    blocks: list[Block] = [*dealt(Table(head, rows, range(2, len(head)))), *more(members.more, "runs")]
    sound = sum(TONES.get(member.verdict) == "pass" for member in study.members)
    return Section("Runs, worst first", blocks, f"Healthy runs: {sound:,} of {len(study.members):,}")


def dealt(table: Table) -> Iterator[Table]:
    for start in range(1, max(2, len(table.head)), MAX_COLUMNS - 1):
        kept = [0, *range(start, min(start + MAX_COLUMNS - 1, len(table.head)))]
        yield Table(
            [table.head[column] for column in kept],
            [[row[column] if column < len(row) else () for column in kept] for row in table.rows],
            [place for place, column in enumerate(kept) if column in table.numeric],
            table.title,
        )


def results(contents: Outline) -> Section:
    report, shown = contents.report, contents.results.shown
    if not shown:
        return Section("Results", [])
    several = len({each.estimate.dataset for each in shown}) > 1
    rows = [
        [
            text(each.estimate.column, Run(f" {each.estimate.dataset}", "quiet") if several else None),
            text(
                Run(each.measurement, target=each.estimate.analysis),
                Run(f" {each.error_kind}", "quiet") if each.error_kind != "statistical" else None,
            ),
            text(each.window),
            text(each.samples),
        ]
        for each in shown
    ]
    doubtful = contents.verdict[1] == "fail" and not report.study
    warning = Run(f"The run is {report.verdict}. ", "fail") if doubtful else None
    blocks: list[Block] = [
        Table(["Quantity", "Value ± uncertainty", "Rows", "Indep. samples"], rows, (2, 3)),
        say(warning, "± is one standard error unless marked.", role="note"),
    ]
    headline = (
        f"Results of a run that is {report.verdict}"
        if doubtful
        else f"{shown[0].estimate.column} is {shown[0].measurement}"
    )
    return Section(
        "Results", blocks + more(contents.results.more, "results"), "" if several and not doubtful else headline
    )


def claim(item: Claim, report: Report) -> Iterator[Paragraph]:
    """The statement, then its rationale and every qualification."""
    label = text(Run(f"{item.id} ", "strong"), tag(item.assessment))
    lead_in = LEAD_INS[item.assessment]
    yield say(
        lead_in and Run(f"{lead_in} ", "strong"), bound(item.text, item.numbers, "text"), label=label, anchor=item.id
    )
    yield say(bound(item.rationale, item.numbers, "rationale"), role="detail")
    for caveat in item.caveats:
        yield say(Run("Caveat: ", "warn"), caveat, role="detail")
    for other in conflicts(item, report.claims):
        yield say(
            Run("Conflict: ", "warn"),
            Run(other.id, target=other.id),
            " assesses the same claim as ",
            tag(other.assessment),
            ".",
            role="detail",
        )
    for review in reviews_of(item, report):
        yield say(
            Run(f"Review {review.id} ", "strong"),
            tag(review.assessment),
            Run(f" by {review.attribution}: ", "quiet"),
            bound(review.rationale, review.numbers, "rationale"),
            refer(*review.analyses, *review.citations),
            role="detail",
        )
    grounds = [
        run
        for name in item.analyses
        for run in (*refer(name), Run(f" ({report.standing[name]})" if name in report.standing else "", "quiet"))
    ]
    grounds += refer(*item.citations)
    works = f"; {counted(item.independent_works, 'independent work')}" if item.citations else ""
    assessed = f"Assessed by {item.attribution}" + (" on" if grounds else ", citing no evidence")
    yield say(Run(assessed, "quiet"), grounds, Run(f"{works}.", "quiet"), role="detail")


def picture(plate: Plate, report: Report) -> Picture:
    figure, dataset = plate.figure, plate.analysis.dataset if len(report.datasets) > 1 else None
    name = Run(f"Figure {plate.number}. {figure.title.rstrip('.')}. ", "strong")
    return Picture(
        figure,
        figure.title,
        text(name, figure.caption, dataset and Run(f" {dataset}", "quiet"), refer(plate.analysis.id)),
    )


def contradictions(contents: Outline) -> Section:
    listed = contents.contradictions
    blocks = [say(each.text, refer(*each.refers_to), label=[tag(each.kind)]) for each in listed.shown]
    return Section("Contradictions", blocks + more(listed.more, "contradictions"))


def unfinished(contents: Outline) -> Section:
    listed = contents.unfinished
    blocks = [
        say(Run(f"{each.title}. ", "strong"), shorten(each.error or "", 1000), refer(each.id), label=[tag(each.status)])
        for each in listed.shown
    ]
    headline = f"{counted(len(blocks) + listed.more, 'analysis', 'analyses')} failed or reached no conclusion"
    return Section("Failed and inconclusive analyses", blocks + more(listed.more, "analyses"), headline)


def tried(report: Report) -> Section:
    tally, tests = report.tried, some(report.tried.tests)
    statuses = ", ".join(f"{count:,} {status}" for status, count in tally.by_status.items())
    refused = f" Further requests, refused before they ran: {tally.refused:,}." if report.investigation else ""
    blocks: list[Block] = [say(f"Analyses: {tally.analyses:,}", statuses and f" ({statuses})", ".", refused)]
    blocks += [
        say(Run(f"{count:,} {name}", "strong"), f": {MEANINGS[name]}.", role="item")
        for name, count in tally.by_standing.items()
    ]
    if tests.shown:
        titles = {analysis.id: analysis.title for analysis in report.analyses}
        rows = [
            [
                text(titles[each.analysis], f" ({each.path})" * (each.path != "p_value"), refer(each.analysis)),
                text(report.standing[each.analysis]),
                text(f"{each.p_value:.2g}"),
                text(f"{each.holm_p_value:.2g}"),
            ]
            for each in tests.shown
        ]
        blocks += [
            say(
                f"Distinct tests that gave a p-value: {tally.distinct_tests:,}. Holm’s adjustment allows for their "
                "number, but not for choosing a test after seeing the data."
            ),
            Table(["Test", "Standing", "p", "Holm-adjusted p"], rows, (2, 3)),
            *more(tests.more, "tests"),
        ]
    return Section("Everything tried", blocks)


def methods(contents: Outline) -> Section:
    paragraph = say(f"The output was analysed with ISAES {contents.report.isaes_version}. {contents.methods}")
    return Section("Methods", [paragraph] if contents.methods else [])


def limitations(report: Report) -> Section:
    assumed, skipped = some(report.assumptions), some(report.skipped)
    blocks = [
        *(
            say(bound(each, report.numbers, f"limitations.{n}"), role="item")
            for n, each in enumerate(report.limitations)
        ),
        *(say(Run("Assumed: ", "strong"), each, role="item") for each in assumed.shown),
        *more(assumed.more, "assumptions"),
        *(
            say(Run("Not read: ", "strong"), Run(each.file, "code"), f": {each.reason}", role="item")
            for each in skipped.shown
        ),
        *more(skipped.more, "files"),
    ]
    return Section("Limitations", blocks)


def _place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""
