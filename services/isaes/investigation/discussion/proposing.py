"""The tools by which a model proposes. Reviewing and applying are the researcher's, and have no tool."""

import json
from typing import Any

from pydantic import Field

from isaes.investigation.case import Case
from isaes.investigation.discussion.evidence import labelled
from isaes.investigation.discussion.transcript import Transcript
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool
from isaes.runtime.messages import to_json
from isaes.sdk.analysis import Analysis
from isaes.sdk.errors import BadInput, Conflict
from isaes.sdk.examination import Examination
from isaes.sdk.record import Json
from isaes.sdk.run import View
from isaes_protos.discussion.v1.discussion_pb2 import Invocation
from isaes_protos.revisions.v1.revisions_pb2 import CompleteInvocationRequest, DiscussionProposal, ProposeRequest

MAX_PROPOSALS = 8
"""For one question."""
MAX_DATASETS = 10
"""How many stand for a check of the whole run."""
REFERENCE_CHECK = "Each reference was supplied in this conversation. Whether the commentary follows is unassessed."
WITHHELD_REFUSAL = "The proposal is not valid for this report. The reason is withheld, since it may name a holdout."


class Interpretation(Arguments):
    commentary: Text
    evidence: list[Text] = Field(min_length=1, max_length=40, description="From the `references` of pages you read.")


class AnalysisChange(Interpretation):
    checks: list[dict[str, Any]] = Field([], max_length=20, description='{"kind","dataset","column",...} to add.')
    overrides: list[dict[str, Any]] = Field(
        [], max_length=20, description='{"kind","dataset","column"} of existing checks, with their new parameters.'
    )


class ViewChange(Interpretation):
    plots: list[dict[str, Any]] = Field(
        min_length=1,
        max_length=12,
        description='{"dataset","x","y"} or {"analysis","figure":0}; optionally "y_axis":{"log","range"}, "x_axis".',
    )


async def interpret(case: Case, arguments: Interpretation) -> Done:
    return await _propose(case, "interpretation", arguments)


async def change_analysis(case: Case, arguments: AnalysisChange) -> Done:
    """It only adds to the plan, since the plan may name holdouts and the model is not shown it."""
    if not (added := arguments.model_dump(include={"checks", "overrides"}, exclude_defaults=True)):
        raise BadInput("Give `checks` or `overrides`.")
    return await _propose(case, "analysis", arguments, {"add": added})


async def change_view(case: Case, arguments: ViewChange) -> Done:
    if case.view.withholds and any("analysis" in plot for plot in arguments.plots):
        raise BadInput("Your analyses are not the report's own, since some data is withheld; plot a dataset instead.")
    return await _propose(case, "view", arguments, {"plots": list(arguments.plots)})


async def _propose(case: Case, kind: str, arguments: Interpretation, change: Json | None = None) -> Done:
    transcript = await Transcript.so_far(case)
    if len(transcript.exchanges[-1].proposal_ids) >= MAX_PROPOSALS:
        raise BadInput(f"One question may lead to {MAX_PROPOSALS} proposals, and they are made. Answer it now.")
    for unseen in (each for each in arguments.evidence if each not in transcript.supplied):
        raise BadInput(
            f"{unseen[:200]!r} was not supplied in this conversation. Read it first, "
            "and in a later reply cite it as the page's `references` name it."
        )
    names = await _names_in_report(case)
    proposal = ProposeRequest(
        key=case.key,
        report_id=case.row.report_id,
        report_sha256=case.row.brief["report_sha256"],
        kind=kind,
        commentary=arguments.commentary,
        evidence=[name for each in arguments.evidence for name in names.get(each, [each])],
        change_json=json.dumps(change) if change else "",
    )
    (invocation,) = transcript.with_content(transcript.invocations[-1:])
    proposal_id = await _retain(case, proposal, invocation)
    result = {"id": proposal_id, "status": "awaits the researcher's review", "reference_check": REFERENCE_CHECK}
    return Done(result, f"Made the {kind} proposal {proposal_id}")


async def _retain(case: Case, proposal: ProposeRequest, invocation: Invocation) -> str:
    """The proposal is kept together with its record, which then gains the proposal's id."""
    revisions = case.runtime.peers.revisions

    def record() -> str:
        return json.dumps(to_json(invocation) | {"reference_check": REFERENCE_CHECK})

    request = DiscussionProposal(
        proposal=proposal,
        invocation_id=invocation.id,
        author=f"{invocation.provider}/{invocation.model}",
        invocation_json=record(),
    )
    try:
        retained = await revisions.propose_from_discussion(request, case.actor)
    except (BadInput, Conflict) as refusal:
        raise BadInput(WITHHELD_REFUSAL if case.view.withholds else str(refusal)) from None
    invocation.proposal_ids.append(retained.id)
    completed = CompleteInvocationRequest(invocation_id=invocation.id, invocation_json=record())
    await revisions.complete_invocation(completed, case.actor)
    return retained.id


async def _names_in_report(case: Case) -> dict[str, list[str]]:
    """For each analysis of a view without holdouts: the report's same analysis, or else the datasets that it read."""
    if not case.view.withholds:
        return {}
    blobs, project = case.runtime.blobs, case.actor.project
    view = await blobs.load(project, case.row.brief["view_sha256"], View)
    examination = await blobs.load(project, view.examination_sha256, Examination)
    whole = {_identity(each): [each.id] for each in examination.analyses}
    visible = [each.name for each in case.examination.datasets[:MAX_DATASETS]]
    return {
        name: whole.get(_identity(each)) or ([each.dataset] if each.dataset else visible)
        for name, each in labelled(case).items()
    }


def _identity(analysis: Analysis) -> str:
    return analysis.model_dump_json(include={"method", "dataset", "parameters", "values"})


TOOLS: tuple[AnyTool, ...] = (
    Tool("propose_interpretation", "Propose commentary for the report.", Interpretation, interpret),
    Tool("propose_analysis", "Propose further or altered checks. Nothing is run.", AnalysisChange, change_analysis),
    Tool("propose_view", "Propose the plots that the report shows.", ViewChange, change_view),
)
