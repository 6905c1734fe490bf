"""What the literature can and cannot do for a claim."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from isaes.document.cited import names_unit, stated_in
from isaes.investigation.case import Case
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import Assessment
from isaes.sdk.errors import BadInput
from isaes.sdk.source import Citation, Source, Work

NEEDS_NO_EVIDENCE = ("insufficient", "not_comparable")
CITATION_ID = re.compile(r"\bQ\d+\b")
TITLE_WORDS = 4
"""A shorter title is shared by unrelated works."""


async def weigh(
    case: Case, assessment: Assessment, analyses: Sequence[Analysis], citations: Sequence[Citation]
) -> dict[str, Any]:
    """The claim's `independent_works` and `caveats`. Refuses an assessment that this evidence cannot bear."""
    sources = [case.sources[name] for name in dict.fromkeys(each.source for each in citations)]
    void = {source.id: reason for source in sources if (reason := _void(case, source))}
    if assessment not in NEEDS_NO_EVIDENCE:
        await _refuse_incomparable(case, analyses, citations)
        standing = any(each.status == "completed" for each in analyses) or len(void) < len(sources)
        if void and (assessment == "supports" or not standing):
            reasons = " ".join(void.values())
            raise BadInput(f"{reasons} Leave out what rests on it, or assess the claim as `insufficient`.")
        if not standing:
            raise BadInput(
                f"`{assessment}` needs a completed analysis or a citation; put its id in `analyses` or `citations`, "
                "or assess it as `insufficient`."
            )
    caveats = list(void.values())
    independent: list[Source] = []
    for source in (each for each in sources if each.id not in void):
        if source.purpose == "source_repair":
            caveats.append(f"{source.id} repairs a citation, and is no new independent evidence.")
        elif twin := next((each for each in independent if same_work(each, source)), None):
            caveats.append(f"{source.id} is another version of {twin.id}, and is no independent evidence.")
        else:
            independent.append(source)
        if source.work.standing == "corrected":
            caveats.append(f"A correction or notice has been published for {source.id}.")
    caveats += [f"{each.id} is {each.qualifier}." for each in citations if each.qualifier]
    return {"independent_works": len(independent), "caveats": tuple(caveats)}


def same_work(one: Source, other: Source) -> bool:
    alike = one.sha256 == other.sha256 or (one.lead is not None and one.lead == other.lead)
    return alike or bool(marks(one.work) & marks(other.work))


def marks(work: Work) -> set[str]:
    """Two works that share one are versions of each other."""
    words = re.findall(r"\w+", work.title.casefold())
    return {work.doi, *work.identifiers, " ".join(words) if len(words) >= TITLE_WORDS else ""} - {""}


def compared_with(analysis: Analysis) -> list[str]:
    """The citations whose values an analysis took, and which a claim on it therefore cites."""
    return CITATION_ID.findall(str(analysis.parameters.get("citation") or ""))


def with_cited_values(case: Case, parameters: dict[str, Any]) -> dict[str, Any]:
    """A comparison that names a citation may use only the numbers and units that the citation holds."""
    named = CITATION_ID.findall(str(parameters.get("citation") or ""))
    if not named:
        return parameters
    citation, *others = case.citations(named)
    if others or {"expression", "reference_dataset"} & parameters.keys():
        raise BadInput("Give one citation, with a `value` or `points` that it holds.")
    labelled = parameters | {"citation": ", ".join(filter(None, [citation.id, citation.qualifier]))}
    if figure := citation.figure:
        return labelled | {"value": figure.value, "error": figure.uncertainty, "unit": figure.unit}
    stated = stated_in(citation)
    held = {float(each.value) for each in stated}
    for number in _numbers([parameters.get(name) for name in ("value", "points", "error")]):
        if not isinstance(number, int | float) or number not in held:
            listed = ", ".join(str(each.value) for each in stated[:30]) or "no number"
            raise BadInput(f"{citation.id} does not state {str(number)[:40]}; it has {listed}. Give them as written.")
    beside = ("%" if each.percent else each.unit for each in stated if float(each.value) == parameters.get("value"))
    written = [unit for unit in beside if unit]
    unit = parameters.get("unit") or next(iter(written), None)
    if written and unit not in written:
        raise BadInput(f"{citation.id} gives this value in {written[0]}. Pass that unit; the method converts it.")
    for each in filter(None, (unit, parameters.get("x_unit"))):
        if not names_unit(citation, str(each)):
            raise BadInput(f"{citation.id} has no unit {str(each)[:40]!r}. Cite a passage with the unit, as written.")
    return labelled | {"unit": unit} if unit else labelled


def require_unit(case: Case, dataset: str | None, parameters: dict[str, Any]) -> None:
    """The method would otherwise take a cited number to be in the run's own unit."""
    if parameters.get("unit") or not CITATION_ID.search(str(parameters.get("citation") or "")):
        return
    columns = (column for each in case.examination.datasets if dataset in (None, each.name) for column in each.columns)
    if unit := next((each.unit for each in columns if each.name == parameters.get("column")), None):
        raise BadInput(f"The column is in {unit}, so give `unit` as the citation writes it.")


def _void(case: Case, source: Source) -> str | None:
    if any(each.work.standing == "retracted" and same_work(each, source) for each in case.sources.values()):
        return f"{source.id} has been retracted, and cannot count as support."
    if source.own_report:
        return f"{source.id} is a report by ISAES, so citing it as support would be circular."
    return None


async def _refuse_incomparable(case: Case, analyses: Sequence[Analysis], citations: Sequence[Citation]) -> None:
    """Leaving a failed comparison out of the claim does not make its citation comparable."""
    failed = [each for each in analyses if each.values.get("comparable") is False]
    made = await case.analyses(case.state.analyses) if citations else []
    for citation in citations:
        tried = [each for each in made if citation.id in compared_with(each)]
        if not any(each.status == "completed" for each in tried):
            failed += [each for each in tried if each.values.get("comparable") is False]
    if failed:
        raise BadInput(f"{failed[0].id} found: {failed[0].error} Assess the claim as `not_comparable`.")


def _numbers(node: object) -> Iterator[object]:
    if isinstance(node, list):
        for each in node:
            yield from _numbers(each)
    elif node is not None:
        yield node
