"""`science_followup`: the same program and inputs again, with other parameter values."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field, StrictFloat, StrictInt

from isaes.investigation import children, outline
from isaes.investigation.case import Case
from isaes.investigation.entries import Analysed, Child, Gains
from isaes.investigation.stops import Stop
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool
from isaes.sdk.claim import Decision
from isaes.sdk.errors import BadInput, Conflict
from isaes.sdk.examination import Examination
from isaes.sdk.report import FollowUp
from isaes.sdk.run import View
from isaes_protos.presentation.v1.presentation_pb2 import PrepareReportRequest
from isaes_protos.workflow.v1.workflow_pb2 import ChildRequest, Run

SECTION_BYTES = 2500


class Rerun(Arguments):
    parameters: dict[str, StrictInt | StrictFloat] = Field(min_length=1, description="Changes from the original run.")
    rationale: Text


async def vet(case: Case, arguments: Rerun) -> None:
    await _rationale(case, arguments)
    with _refusals(case):
        await case.runtime.peers.workflow.check_child(_request(case, arguments), case.actor)


async def followup(case: Case, arguments: Rerun) -> Done:
    blobs, project = case.runtime.blobs, case.actor.project
    label, changes = f"F{len(case.state.children) + 1}", dict[str, Any](arguments.parameters)
    bound = await _rationale(case, arguments)
    with _refusals(case):
        run = await case.runtime.peers.workflow.run_child(_request(case, arguments), case.actor)
    view, examination, problem = await _examine(case, run)

    analyses = children.analyses_of(examination, label, len(case.analysis_ids) + 1)
    contents = [each.canonical() for each in analyses]
    digests = await blobs.put(project, contents)
    widened = await children.widened_view(case, view, examination, label, changes)
    record = FollowUp(
        id=label,
        run=run.id,
        parameters=changes,
        status=run.status,
        verdict=examination.verdict,
        problem=problem,
        analyses=tuple(each.id for each in analyses),
        datasets=tuple(children.datasets_of(examination, label)),
        files=tuple(children.renamed(each, label) for each in examination.files),
        **bound,
    )
    child = Child(
        record=record,
        analyses=tuple(Analysed(id=each.id, sha256=digest) for each, digest in zip(analyses, digests, strict=True)),
        view_sha256=await blobs.save(project, widened),
        examination_sha256=widened.examination_sha256,
    )
    new_ids = {old.id: new.id for old, new in zip(examination.analyses, analyses, strict=True)}
    findings = [children.renamed(each, label, analysis=new_ids.get(each.analysis, "")) for each in examination.findings]
    sections = {
        "findings": [outline.of_finding(each.model_copy(update={"origin": "adaptive"})) for each in findings],
        "datasets": [outline.plain(each, "name", "rows") for each in record.datasets],
        "analyses": [outline.plain(each, "id", "title", "status") for each in analyses],
    }
    result = outline.plain(record, "id", "status", "verdict", "problem")
    result |= {name: outline.page(items, limit_bytes=SECTION_BYTES)["items"] for name, items in sections.items()}
    decision = Decision(step=case.step, kind="followup", text=f"Ran follow-up {label}")
    note = f"{label} ran with {', '.join(f'{name} = {value}' for name, value in changes.items())}: {record.verdict}"
    return Done(result, note, Gains(child=child, decision=decision), {"artifact_bytes": sum(map(len, contents))})


async def _examine(case: Case, run: Run) -> tuple[View, Examination, str | None]:
    """The child's own investigator view; or an empty one, and why."""
    problem = run.failure
    if run.manifest_sha256:
        try:
            report = await case.runtime.peers.presentation.prepare_report(
                PrepareReportRequest(run_id=run.id), case.actor
            )
        except BadInput as error:
            problem = str(error)
        else:
            blobs, project = case.runtime.blobs, case.actor.project
            view = await blobs.load(project, report.investigator_view_sha256, View)
            return view, await blobs.load(project, view.examination_sha256, Examination), None
    nothing = Examination(
        question=case.examination.question, verdict="failed" if run.status == "failed" else "unassessed"
    )
    withheld = "The run left nothing that could be examined; the reason is withheld."
    return View(examination_sha256="", tables={}), nothing, withheld if case.view.withholds else problem


async def _rationale(case: Case, arguments: Rerun) -> dict[str, Any]:
    cited = await case.analyses(re.findall(r"\{\{\s*(A\d+)\.", arguments.rationale))
    return case.bind({"rationale": arguments.rationale}, cited, proposals=True)


def _request(case: Case, arguments: Rerun) -> ChildRequest:
    return ChildRequest(key=case.key, parent_run_id=case.row.run_id, parameters_json=json.dumps(arguments.parameters))


@contextlib.contextmanager
def _refusals(case: Case) -> Iterator[None]:
    try:
        yield
    except Conflict as conflict:
        raise Stop("workflow_changed", f"No follow-up can run. {conflict}") from None
    except BadInput:
        if not case.view.withholds:
            raise
        # The workflow's own words give bounds and values, which may have been taken from a holdout.
        raise BadInput(
            f"No follow-up can run with these values. What may vary: {', '.join(case.view.variables) or 'nothing'}. "
            "Original values and bounds are withheld."
        ) from None


TOOLS: tuple[AnyTool, ...] = (
    Tool(
        "science_followup",
        "Run the unchanged solver again with new values, within their min and max, of the briefing's `parameters`. "
        "Its analyses can be cited, and its datasets (F1/name) analysed.",
        Rerun,
        followup,
        charges={"child_runs": 1},
        allowed=lambda policy: policy.allow_followup_runs and policy.budgets.max_child_runs > 0,
        vet=vet,
    ),
)
