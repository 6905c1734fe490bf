"""What the report rests on: evidence, references, follow-up runs, decisions and provenance."""

import base64
from collections.abc import Iterator

from isaes.document.bibliography import IDENTITY, entry
from isaes.document.manuscript.argument import dealt
from isaes.document.manuscript.blocks import (
    Block,
    Paragraph,
    Picture,
    Run,
    Section,
    Table,
    bound,
    in_full,
    listing,
    more,
    refer,
    say,
    shorten,
    tag,
    text,
)
from isaes.document.outline import Evidence, Outline, some
from isaes.sdk.analysis import Analysis
from isaes.sdk.numbers import format_measurement
from isaes.sdk.report import Report
from isaes.sdk.source import Citation, Source

MAX_VALUES = 12
"""The outline lists first those that the text quotes."""


def evidence(item: Evidence, report: Report) -> Iterator[Paragraph]:
    """An analysis: its method, the rows that it read and the values that it gave."""
    analysis = item.analysis
    status = [Run(" "), tag(analysis.status)] if analysis.status != "completed" else None
    yield say(Run(analysis.title, "strong"), status, label=[Run(analysis.id, "strong")], anchor=analysis.id)
    how = f", {report.standing[analysis.id]}" + ", assumed" * (analysis.origin == "guessed")
    how += f": {analysis.basis.rstrip('.')}." if analysis.basis else "."
    data = [
        f" {each.dataset}, rows {each.window}"
        + (f": {each.columns}" if each.columns else "")
        + (f" (SHA-256 {each.sha256[:12]})." if each.sha256 else ".")
        for each in item.sources.shown
    ]
    yield say(
        Run(analysis.method, "code"),
        how,
        *data,
        f" {item.sources.more:,} more datasets." * bool(item.sources.more),
        role="detail",
    )
    values = some(item.values.shown, MAX_VALUES)
    if values.shown:
        listed = "; ".join(f"{path} = {shorten(printed, 120)}" for path, printed in values.shown)
        left = values.more + item.values.more
        yield say(Run(listed + f"; {left:,} more in report.json" * bool(left) + ".", "quiet"), role="detail")
    yield from cautions(analysis)


def cautions(analysis: Analysis) -> Iterator[Paragraph]:
    """What a reader must know about a generated program's results."""
    if program := analysis.program:
        for check in analysis.findings:
            yield say(tag(check.status), " ", check.summary, role="detail")
        if program.constants:
            constants = "; ".join(f"{path} ({reason})" for path, reason in program.constants.items())
            yield say(Run("Not shown to come from the data: ", "warn"), shorten(constants, 600), role="detail")
        for note in program.notes:
            yield say(Run("Program’s note: ", "strong"), note, role="detail")


def products(analysis: Analysis, report: Report) -> Iterator[Block]:
    """The tables and images that a generated program made."""
    if not (program := analysis.program):
        return
    for table in program.tables:
        rows = some(table.rows, 50)
        cells = [
            [text("–" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else in_full(cell)) for cell in row]
            for row in rows.shown
        ]
        numeric = [
            n
            for n, column in enumerate(zip(*rows.shown, strict=False))
            if not any(isinstance(cell, str) for cell in column)
        ]
        yield from dealt(Table(table.columns, cells, numeric, table.title)) if table.columns else ()
        yield from more(rows.more, "rows")
    for drawn in program.compositions:
        if image := report.images.get(drawn.png_sha256 or ""):
            caption = text(
                Run(f"{drawn.title.rstrip('.')}. ", "strong"),
                "Drawn by the program; what the image shows is not checked.",
                refer(analysis.id),
            )
            yield Picture(base64.b64decode(image), drawn.title, caption)


def code(analysis: Analysis) -> Iterator[Paragraph]:
    if program := analysis.program:
        yield say(
            f"The program, which ran in {program.receipt.sandbox} (SHA-256 {program.receipt.source_sha256[:12]}):",
            role="detail",
        )
        yield listing(program.source)


def references(contents: Outline) -> Section:
    report = contents.report
    blocks: list[Block] = []
    for source in report.sources:
        blocks += _source(source)
        blocks += [block for each in report.citations if each.source == source.id for block in _citation(each, report)]
    blocks += [say(each, label=[Run(f"[{number}]")]) for number, each in enumerate(contents.references, 1)]
    return Section("References", blocks)


def _source(source: Source) -> Iterator[Paragraph]:
    marks = [tag(source.work.standing)] if source.work.standing in ("retracted", "corrected") else []
    marks += [
        tag(word)
        for word, holds in [("abstract only", source.abstract_only), ("ISAES report", source.own_report)]
        if holds
    ]
    named = Run(entry(source), url=f"https://doi.org/{source.work.doi}" if source.work.doi else None)
    yield say(
        named, (run for mark in marks for run in (Run(" "), mark)), label=[Run(source.id, "strong")], anchor=source.id
    )
    if source.kind == "material":
        origin = text(f"Attached as {source.name} ({source.role}){'' if source.extraction_sha256 else ', not read'}.")
    elif source.kind == "retrieved":
        url = source.final_url or ""
        link = Run(shorten(url, 120), url=url if url.startswith(("https://", "http://")) else None)
        origin = text("Retrieved from ", link, f" at {(source.retrieved_at or '')[:16].replace('T', ' ')} UTC.")
    else:
        origin = text(f"The abstract of lead {source.lead}.")
    version = f" {source.size:,} bytes, SHA-256 {source.sha256[:12]}. Identity {IDENTITY[source.work.basis]}. "
    yield say(origin, version, " ".join(source.work.notices + source.limitations), role="detail")


def _citation(citation: Citation, report: Report) -> Iterator[Paragraph]:
    if figure := citation.figure:
        measurement = format_measurement(figure.value, figure.uncertainty, figure.unit)
        words = f"{measurement}, the investigator’s estimate. Method: {figure.method}"
    else:
        words = "; ".join(" | ".join(row) for row in citation.rows) or f"“{citation.quote}”"
    place = f"page {citation.page}" if citation.page else f"characters {citation.start:,}–{citation.end:,}"
    citing = refer(*(claim.id for claim in report.claims if citation.id in claim.citations))
    qualifier = citation.qualifier and Run(f" {citation.qualifier}", "warn")
    yield say(
        words,
        qualifier,
        Run(f" {citation.id}, {place}" + "; cited by" * bool(citing), "quiet"),
        citing,
        role="quote",
        anchor=citation.id,
    )


def followups(report: Report) -> Section:
    blocks: list[Block] = []
    for run in report.followups:
        changes = ", ".join(f"{name} = {value}" for name, value in run.parameters.items())
        blocks += [
            say(Run(f"{changes} ", "strong"), tag(run.verdict), label=[Run(run.id, "strong")]),
            say(
                bound(run.rationale, run.numbers, "rationale"),
                run.problem and f" Problem: {shorten(run.problem, 1000)}",
                role="detail",
            ),
            say(Run(f"Run {run.run}, {run.status}; exploratory.", "quiet"), refer(*run.analyses[:20]), role="detail"),
        ]
    return Section("Follow-up runs", blocks)


def decisions(report: Report) -> Section:
    blocks: list[Block] = []
    for each in report.decisions:
        words = bound(each.text, each.numbers, "text")
        blocks.append(
            say(
                Run(f"{each.kind.capitalize()}. ", "strong"),
                words,
                refer(each.analysis),
                label=[Run(f"Step {each.step}", "quiet")],
            )
        )
        blocks += [
            say(f"{n + 1}. ", bound(step, each.numbers, f"steps.{n}"), role="detail")
            for n, step in enumerate(each.steps)
        ]
        blocks += [
            say(Run("Gap: ", "strong"), bound(gap, each.numbers, f"gaps.{n}"), role="detail")
            for n, gap in enumerate(each.gaps)
        ]
        for lead in each.search.leads if each.search else ():
            mark = Run(" Retracted.", "fail") if lead.retracted else None
            blocks.append(
                say(
                    f"Lead {lead.id}, not evidence: {lead.title or 'Untitled'} ",
                    Run(lead.doi or lead.url or "", "quiet"),
                    mark,
                    role="detail",
                )
            )
    return Section("Decisions", blocks)


def provenance(report: Report) -> Section:
    def fact(name: str, *parts: str | Run, anchor: str | None = None) -> Paragraph:
        return say(*parts, label=[Run(name, "quiet")], anchor=anchor)

    blocks: list[Block] = [fact("Run", f"{report.run_name}, analysed with ISAES {report.isaes_version}")]
    if inquiry := report.investigation:
        blocks.append(
            fact(
                "Record",
                f"Investigation {inquiry.id} of run {inquiry.run}, by {inquiry.investigator}, "
                f"under policy revision\xa0{inquiry.policy_revision}",
            )
        )
        blocks.append(fact("Evidence", Run(inquiry.evidence_sha256, "code")))
    if any(report.usage.values()):
        blocks.append(
            fact(
                "Usage", " · ".join(f"{name.replace('_', ' ')} {used:,}" for name, used in report.usage.items() if used)
            )
        )
    if report.parameters:
        settings = some(
            list(
                dict.fromkeys(
                    f"{each.name} = {shorten(in_full(each.value), 200)} {each.unit or ''}".strip()
                    for each in report.parameters
                )
            )
        )
        blocks += [fact("Inputs", "; ".join(settings.shown), anchor="parameters"), *more(settings.more, "parameters")]
    messages, files = some(report.messages, 20), some(report.files)
    for message in messages.shown:
        times = f", {message.count:,} times" * (message.count > 1)
        blocks.append(
            fact(
                message.severity.capitalize(),
                Run(shorten(message.text, 600), "code"),
                Run(f" {message.file}{times}", "quiet"),
            )
        )
    blocks += more(messages.more, "solver messages")
    for each in files.shown:
        blocks.append(fact("File", each.file, Run(f" {each.size:,} bytes, with SHA-256", "quiet")))
        blocks.append(say(Run(each.sha256, "code"), role="detail"))
    return Section("Provenance", blocks + more(files.more, "files"))
