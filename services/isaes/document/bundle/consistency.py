"""Checks a report against the records that it was made from, and each of its statements against its evidence."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from isaes.document.bundle.contents import Contents, run_name
from isaes.document.cited import citation_stating, printed_figure, says
from isaes.document.differences import differences
from isaes.document.literals import Literal, find_literals
from isaes.document.standing import standing_of, tried
from isaes.document.values import Value, values_of
from isaes.sdk.bundle import ORIGINAL
from isaes.sdk.claim import BoundNumber, Claim, Decision, Review
from isaes.sdk.examination import Examination
from isaes.sdk.extraction import Extraction
from isaes.sdk.record import sha256
from isaes.sdk.report import FollowUp, Report
from isaes.sdk.source import Citation

Statement = Report | Claim | Review | Decision | FollowUp
NAMED = 5
"""How many differences of one record are named."""


def against_receipts(contents: Contents) -> Iterator[str]:
    report, run = contents.report, contents.runs[ORIGINAL]
    assert run.examination
    stated, examined = report.model_dump(mode="json"), run.examination.model_dump(mode="json")
    for field in (each for each in Examination.model_fields if each != "analyses"):
        yield from _told(stated[field], examined[field], field, run_name(ORIGINAL))

    seen = run.view.model_dump(mode="json")["analyses"] if run.view else []
    routine = {each["id"]: each for each in (*examined["analyses"], *seen)}
    adopted = [each for child in contents.logbook.gains("child") for each in child["analyses"]]
    hashes = {each["id"]: each["sha256"] for each in (*contents.logbook.gains("analysis"), *adopted)}
    if sorted(each.id for each in report.analyses) != sorted(routine.keys() | hashes.keys()):
        yield "report.json does not have exactly the analyses of the receipts and the journal."
    for analysis, fields in zip(report.analyses, stated["analyses"], strict=True):
        if analysis.id in routine:
            yield from _told(fields, routine[analysis.id], analysis.id, run_name(ORIGINAL))
        elif analysis.digest() != hashes.get(analysis.id):
            yield f"report.json: analysis {analysis.id} does not have the hash that the journal recorded."
        if analysis.program and sha256(analysis.program.source.encode()) != analysis.program.receipt.source_sha256:
            yield f"report.json: the code of {analysis.id} is not what its receipt says was run."

    counted = tried(run.examination, report.analyses, report.decisions).model_dump(mode="json")
    yield from _told(stated["tried"], counted, "tried", "a recount")
    standing = {each.id: standing_of(each, run.examination) for each in report.analyses}
    yield from _told(stated["standing"], standing, "standing", "a recount")


def against_journal(contents: Contents) -> Iterator[str]:
    stated, gains = contents.report.model_dump(mode="json", exclude={"analyses"}), contents.logbook.gains
    recorded = {f"{kind}s": gains(kind) for kind in ("claim", "citation", "decision")}
    recorded["followups"] = [child["record"] for child in gains("child")]
    recorded["reviews"] = list({each["claim"]: each for each in gains("review")}.values())
    if job := stated["job"]:
        yield from _told(job["candidates"], gains("candidate"), "job.candidates", "the journal")
        answers: list[Any] = [*gains("gate"), *(each["gate"] for each in contents.logbook.entries if "gate" in each)]
        latest = {each["name"]: each for each in answers}
        for gate in (each for each in job["gates"] if each["status"] != "pending"):
            yield from _told(gate, latest.get(gate["name"]), f"gate {gate['name']}", "the journal")
    for field, entries in recorded.items():
        yield from _told(stated[field], entries, field, "the journal")
    finish = (gains("finish") or [{"summary": "", "limitations": []}])[-1]
    yield from _told(stated["summary"], finish["summary"], "summary", "the journal")
    own = stated["limitations"][: len(finish["limitations"])]
    yield from _told(own, finish["limitations"], "limitations", "the journal")
    for presentation in gains("presentation")[-1:]:
        yield from _told(stated["title"], presentation["title"], "title", "the journal")
    sources = {each["id"]: each for each in stated["sources"]}
    for name, source in {each["id"]: each for each in gains("source")}.items():
        yield from _told(sources.get(name), source, name, "the journal")


def broken_references(report: Report) -> Iterator[str]:
    analyses = {each.id: each for each in report.analyses}
    known = {"", *analyses, *(each.id for each in report.citations), *(each.id for each in report.sources)}
    references = [(claim.id, name) for claim in report.claims for name in (*claim.analyses, *claim.citations)]
    references += [(each.id, name) for each in report.reviews for name in (*each.analyses, *each.citations)]
    references += [("A finding", each.analysis) for each in report.findings]
    references += [("An estimate", each.analysis) for each in report.estimates]
    references += [(f"Step {each.step}", each.analysis or "") for each in report.decisions]
    references += [(each.id, name) for each in report.followups for name in each.analyses]
    references += [(each.id, each.source) for each in report.citations]
    yield from (
        f"{holder} refers to {name}, which the report lacks." for holder, name in references if name not in known
    )
    for estimate in (each for each in report.estimates if each.analysis in analyses):
        made = [(each.value, each.standard_error) for each in analyses[estimate.analysis].estimates]
        if (estimate.value, estimate.standard_error) not in made:
            yield f"The estimate of {estimate.column}, {estimate.value}, is none that {estimate.analysis} made."
    for digest, image in report.images.items():
        if sha256(b64decode(image)) != digest:
            yield f"The image {digest} in report.json has another hash."


def statements(report: Report) -> list[tuple[str, Statement]]:
    named: list[tuple[str, Statement]] = [("The report", report), *((each.id, each) for each in report.claims)]
    named += [(each.id, each) for each in report.reviews]
    return named + [(f"Step {each.step}", each) for each in report.decisions] + [(f.id, f) for f in report.followups]


def unbound_numbers(report: Report) -> Iterator[str]:
    values = {(each.analysis, each.path): each for analysis in report.analyses for each in values_of(analysis)}
    citations = {each.id: each for each in report.citations}
    inputs = [(each.name, each.value) for each in report.parameters]
    inputs += [pair for child in report.followups for pair in child.parameters.items()]  # type: ignore[misc]
    for name, statement in statements(report):
        for number in statement.numbers:
            field, _, index = number.field.partition(".")
            text = getattr(statement, field)
            written = (text[int(index)] if index else text)[number.start : number.end]
            place = f"{name} says {written[:200]!r} in its {number.field}"
            if number.kind in ("computed", "expected"):
                value = values.get((number.analysis or "", number.path or ""))
                if not value or not _states(written, number, value):
                    yield f"{place}, but {number.analysis}.{number.path} is {value.content if value else 'absent'}."
            elif number.kind == "parameter":
                if (number.path, number.value) not in inputs or not _rounds(written, number.value):
                    yield f"{place}, which is not the run's {number.path}."
            elif number.kind != "proposal" and not _cites(written, number, citations.get(number.citation or "")):
                yield f"{place}, which {number.citation} does not."


def misquotations(report: Report, texts: Mapping[str, Extraction]) -> Iterator[str]:
    """`texts` is by source id."""
    hashes = {each.id: each.sha256 for each in report.sources}
    for citation in report.citations:
        if hashes.get(citation.source) != citation.source_sha256 or citation.source not in texts:
            yield f"{citation.id} cites another version of {citation.source} than the bundle's."
        elif not citation.figure:
            text = texts[citation.source]
            found = re.sub(r"\u00ad\s*", "", text.text[citation.start : citation.end])
            yield from _told(citation.quote, found, f"{citation.id}.quote", citation.source)
            yield from _told(
                citation.page, text.block_at(citation.start or 0).page, f"{citation.id}.page", "its source"
            )
            if citation.rows and list(map(list, citation.rows)) not in [each.rows for each in text.tables]:
                yield f"The table of {citation.id} is not in {citation.source}."


def _states(written: str, number: BoundNumber, value: Value) -> bool:
    printed = written in (value.printed(), value.printed(with_error=False))
    return number.value == (None if value.number is None else float(value.number)) and (
        printed or _rounds(written, value.number)
    )


def _rounds(written: str, value: float | None) -> bool:
    scales: Sequence[float] = () if value is None else (value, value * 100)
    return any(each.rounds_from(scaled) for each in _literals(written) for scaled in scales[: 1 + each.percent])


def _literals(written: str) -> list[Literal]:
    """Out of its sentence, a spelt-out number counts as one only with a unit after it."""
    return [replace(each, unit=None) for each in find_literals(f"{written} K")]


def _cites(written: str, number: BoundNumber, citation: Citation | None) -> bool:
    if citation is None:
        return False
    if number.kind == "quotation":
        return says(citation.quote, written.strip(" ,.;:"))
    if citation.figure:
        return written == printed_figure(citation)
    return any(citation_stating(each, [citation]) for each in _literals(written))


def _told(stated: Any, found: Any, path: str, witness: str) -> Iterator[str]:
    return (f"report.json: {each.told(witness)}" for each in islice(differences(stated, found, path), NAMED))
