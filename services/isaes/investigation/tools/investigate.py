"""The tools that keep the investigation's own record: its plan, its claims and its finish."""

import json
import re
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from isaes.document.values import values_of
from isaes.investigation import outline
from isaes.investigation.briefing import INSTRUCTIONS, briefing, budgets_left, of_literature
from isaes.investigation.case import Case
from isaes.investigation.entries import Finished, Gains
from isaes.investigation.support import NEEDS_NO_EVIDENCE, compared_with, weigh
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import Assessment, Claim, Decision
from isaes.sdk.errors import BadInput

FAILURES_TO_ADDRESS = 5
HOW_TO_REACH = {
    "plan": "record a plan with investigate_plan",
    "claims": "assess at least one claim with investigate_assess",
    "presentation": "call science_present after the last change of plan, claims or analyses",
}


class Read(Arguments):
    section: Literal["status", "briefing", "plan", "claims", "decisions", "sources"] = "status"
    offset: int = Field(0, ge=0)


async def read(case: Case, arguments: Read) -> Done:
    state = case.state
    match arguments.section:
        case "status":
            result: outline.Item = {"to_finish": _unmet(case), "budgets": budgets_left(case)}
        case "briefing":
            result = {"instructions": INSTRUCTIONS, **json.loads(await briefing(case))}
        case "plan":
            result = outline.plain(state.plan, "steps", "gaps") if state.plan else {"steps": [], "gaps": []}
        case "claims":
            fields = ("id", "text", "assessment", "rationale", "analyses", "citations")
            result = outline.page([outline.plain(claim, *fields) for claim in state.claims], arguments.offset)
        case "sources":
            result = outline.fenced(outline.page(of_literature(case), arguments.offset))
        case "decisions":
            result = outline.page(
                [outline.plain(each, "step", "kind", "text") for each in state.decisions], arguments.offset
            )
    return Done(result, f"Read its own {arguments.section}")


class Plan(Arguments):
    steps: list[Text] = Field(min_length=1, max_length=40)
    gaps: list[Text] = Field([], max_length=40, description="What the evidence at hand cannot settle.")


async def plan(case: Case, arguments: Plan) -> Done:
    mentioned = _quoted(*arguments.steps, *arguments.gaps)
    bound = case.bind(
        {"steps": arguments.steps, "gaps": arguments.gaps}, await case.analyses(mentioned), proposals=True
    )
    revision = 1 + sum(decision.kind == "plan" for decision in case.state.decisions)
    text = "Made a plan" if revision == 1 else "Revised the plan"
    return Done({"id": f"P{revision}"}, text, Gains(decision=Decision(step=case.step, kind="plan", text=text, **bound)))


def _quoted(*texts: str) -> list[str]:
    """The analyses whose values the texts print, and so cite."""
    return re.findall(r"\{\{\s*(A\d+)", " ".join(texts))


class Assess(Arguments):
    claim: Text = Field(description="One statement that evidence could refute.")
    assessment: Assessment = Field(description="How the cited evidence bears on the claim.")
    rationale: Text
    analyses: list[str] = Field([], max_length=40)
    citations: list[str] = Field([], max_length=40)


async def assess(case: Case, arguments: Assess) -> Done:
    cited = await case.analyses([*arguments.analyses, *_quoted(arguments.claim, arguments.rationale)])
    printed = re.findall(r"\{\{\s*(Q\d+)", f"{arguments.claim} {arguments.rationale}")
    compared = [name for analysis in cited if analysis.origin == "adaptive" for name in compared_with(analysis)]
    citations = case.citations([*arguments.citations, *printed, *compared])
    weight = await weigh(case, arguments.assessment, cited, citations)
    assert case.state.segment
    claim = Claim(
        id=f"C{len(case.state.claims) + 1}",
        assessment=arguments.assessment,
        attribution=case.state.segment.opening.investigator,
        analyses=tuple(each.id for each in cited),
        citations=tuple(each.id for each in citations),
        **weight,
        **case.bind({"text": arguments.claim, "rationale": arguments.rationale}, cited, citations),
    )
    if arguments.assessment not in NEEDS_NO_EVIDENCE:
        _refuse_constants(claim, cited)
    result = {"id": claim.id, "text": claim.text} | (weight if citations else {})
    return Done(result, f"{claim.id} ({claim.assessment}) {claim.text}", Gains(claim=claim))


def _refuse_constants(claim: Claim, cited: list[Analysis]) -> None:
    """What a generated program merely stated may stand beside evidence, but not in its place."""
    values = [value for analysis in cited if analysis.program for value in values_of(analysis)]
    computing = {value.analysis for value in values if value.content is not None and not value.expected}
    constants = {(value.analysis, value.path) for value in values if value.constant}
    grounded = any(each.status == "completed" and (not each.program or each.id in computing) for each in cited)
    grounded |= bool(claim.citations) and not any(each.program for each in cited)
    stated = [number for number in claim.numbers if number.field == "text"] or claim.numbers
    quotes_constant = any((number.analysis, number.path) in constants for number in stated)
    if not grounded or (quotes_constant and not any(number.kind == "computed" for number in stated)):
        raise BadInput(
            "This claim rests only on constants of a generated program, which cannot support it; "
            "cite a value computed from the data, or assess it as `insufficient`."
        )


class Finish(Arguments):
    summary: Text = Field(description="The answer, in a few sentences. Numbers come from what your claims cite.")
    limitations: list[Text] = Field([], max_length=40)


async def finish(case: Case, arguments: Finish) -> Done:
    if unmet := _unmet(case):
        raise BadInput(f"Before finishing: {'; then '.join(unmet)}.")
    texts: dict[str, str | Sequence[str]] = {"summary": arguments.summary, "limitations": arguments.limitations}
    bound = case.bind(texts, await claimed(case), case.claimed_citations)
    return Done({"id": case.row.id, "status": "completed"}, "Finished", Gains(finish=Finished(**bound)))


async def claimed(case: Case) -> list[Analysis]:
    """The evidence that a title or summary may draw on."""
    return await case.analyses(each for claim in case.state.claims for each in claim.analyses)


def _unmet(case: Case) -> list[str]:
    """The finish contract."""
    unmet = [HOW_TO_REACH[stage] for stage in case.state.missing_stages if stage in HOW_TO_REACH]
    failed = [finding.analysis for finding in case.examination.findings if finding.status == "fail"]
    cited = {each for claim in case.state.claims for each in claim.analyses}
    if ignored := [each for each in dict.fromkeys(failed[:FAILURES_TO_ADDRESS]) if each not in cited]:
        unmet.insert(0, f"cite each failed check in a claim ({', '.join(ignored)})")
    return unmet


TOOLS: tuple[AnyTool, ...] = (
    Tool("investigate_read", "Read your own record. `status` lists what finishing still needs.", Read, read),
    Tool("investigate_plan", "Record or revise your plan. It may hold proposed numbers.", Plan, plan),
    Tool("investigate_assess", "Record a claim, and name the analyses and citations that it rests on.", Assess, assess),
    Tool(
        "investigate_finish",
        "End the investigation. Needs a plan, claims that cite the failed checks, and a current presentation.",
        Finish,
        finish,
    ),
)
