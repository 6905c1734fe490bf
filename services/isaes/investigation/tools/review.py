"""What a reviewer is told, and the tools with which it tries to refute another investigator's claims."""

import json
import re
from collections.abc import Sequence

from pydantic import Field

from isaes.investigation import briefing as research
from isaes.investigation import outline
from isaes.investigation.case import Case
from isaes.investigation.entries import Finished, Gains
from isaes.investigation.support import weigh
from isaes.investigation.tools import generate, reading, science
from isaes.investigation.tools.investigate import Finish
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool
from isaes.sdk.claim import Review, ReviewAssessment
from isaes.sdk.errors import BadInput
from isaes_protos.executor.v1.executor_pb2 import ReplayRequest
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest

INSTRUCTIONS = """\
You are reviewing another investigator's claims about a finished simulation run. Nobody will answer you: act \
through tool calls. Try to refute each claim as it was stated and assessed. Does the cited evidence say that much? \
Does a check that it leaves out say otherwise? Does it replay, and survive another window or method? Then record \
for every claim: `upheld` (it withstood your attempt), `weakened` (it says more than the evidence does), `refuted` \
(the evidence is against it) or `untested`. Finish with what you found.

""" + research.INSTRUCTIONS[research.INSTRUCTIONS.index("Numbers\n") :].replace("a source.", "the first investigator.")
WRAP_UP = (
    "Your budget of {budget} is nearly spent: {left:,} left. "
    "Assess the remaining claims with review_assess, as `untested` if need be, then call review_finish."
)


async def briefing(case: Case) -> str:
    document = json.loads(await research.briefing(case))
    # The claims and analyses of the record are not the reviewer's own.
    document = {name: part for name, part in document.items() if not name.startswith("your_") and name != "resumed"}
    return outline.compact(document | {"claims": outline.page(claims_of(case))})


def claims_of(case: Case) -> list[outline.Item]:
    said = {each.claim: {"your_review": each.assessment} for each in case.state.reviews}
    fields = ("id", "text", "assessment", "rationale", "analyses", "citations", "caveats")
    return [outline.plain(claim, *fields) | said.get(claim.id, {}) for claim in case.state.claims]


class Read(Arguments):
    offset: int = Field(0, ge=0)


async def read(case: Case, arguments: Read) -> Done:
    items = [*claims_of(case), *research.of_literature(case)]
    return Done(outline.fenced(outline.page(items, arguments.offset)), "Read the claims")


class Replay(Arguments):
    analysis: str


async def replay(case: Case, arguments: Replay) -> Done:
    stated, peers = await case.analysis(arguments.analysis), case.runtime.peers
    request = ReplayRequest(
        key=f"{case.row.id}/replay",
        view_sha256=case.view_sha256,
        analysis_json=stated.model_dump_json(),
        literature_json=outline.compact(generate.literature_of(case)),
    )
    if stated.id not in case.state.analyses:
        run = await peers.workflow.get_run(GetRunRequest(id=case.row.run_id), case.actor)
        request.manifest_sha256 = run.manifest_sha256
    replayed = json.loads((await peers.executor.replay(request, case.actor)).replayed_json)
    return Done(outline.fenced(replayed), f"Replayed {stated.id}: {replayed['outcome'].replace('_', ' ')}")


class Assess(Arguments):
    claim: str = Field(description="Its id, such as C2.")
    assessment: ReviewAssessment
    rationale: Text
    analyses: list[str] = Field([], max_length=40)
    citations: list[str] = Field([], max_length=40)


async def assess(case: Case, arguments: Assess) -> Done:
    state = case.state
    if arguments.claim not in (known := [each.id for each in state.claims]):
        raise BadInput(f"There is no claim {arguments.claim[:80]!r}; they are {', '.join(known)}.")
    cited = await case.analyses([*arguments.analyses, *re.findall(r"\{\{\s*(A\d+)", arguments.rationale)])
    citations = case.citations([*arguments.citations, *re.findall(r"\{\{\s*(Q\d+)", arguments.rationale)])
    if arguments.assessment in ("upheld", "refuted") and not (cited or citations):
        raise BadInput(f"`{arguments.assessment}` needs evidence; put its id in `analyses` or `citations`.")
    if arguments.assessment == "refuted" and citations:
        await weigh(case, "challenges", cited, citations)
    assert state.segment
    review = Review(
        id=f"R{len(state.reviews) + 1}",
        claim=arguments.claim,
        assessment=arguments.assessment,
        attribution=state.segment.opening.investigator,
        analyses=tuple(each.id for each in cited),
        citations=tuple(each.id for each in citations),
        **case.bind({"rationale": arguments.rationale}, cited, citations),
    )
    return Done({"id": review.id}, f"{review.claim} is {review.assessment}", Gains(review=review))


async def finish(case: Case, arguments: Finish) -> Done:
    reviews = case.state.reviews
    if left := [claim.id for claim in case.state.claims if all(each.claim != claim.id for each in reviews)]:
        raise BadInput(f"Before finishing, assess {', '.join(left)} with review_assess.")
    cited = await case.analyses(name for each in reviews for name in each.analyses)
    texts: dict[str, str | Sequence[str]] = {"summary": arguments.summary, "limitations": arguments.limitations}
    bound = case.bind(texts, cited, case.citations(name for each in reviews for name in each.citations))
    return Done({"id": case.row.id, "status": "completed"}, "Finished", Gains(finish=Finished(**bound)))


TOOLS: tuple[AnyTool, ...] = (
    Tool("review_read", "Read a page of the claims under review, followed by their sources.", Read, read),
    Tool("review_replay", "Compute an analysis again, and compare.", Replay, replay, charges={"executions": 1}),
    Tool("review_assess", "Record what came of your attempt to refute one claim.", Assess, assess),
    Tool("review_finish", "End the review. Needs an assessment of every claim.", Finish, finish),
    *(tool for tool in science.TOOLS if tool.name != "science_present"),
    *generate.TOOLS,
    *reading.TOOLS,
)
