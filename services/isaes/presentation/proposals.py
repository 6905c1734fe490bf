"""Proposals, and the researcher's decisions on them. Nothing here computes anything."""

import json
import re
from typing import Any

from pydantic import JsonValue
from sqlalchemy import Connection, Row, select, update

from isaes.presentation import plans
from isaes.presentation.records import examination_of, report_row
from isaes.presentation.tables import proposals
from isaes.presentation.views import parse_view
from isaes.runtime.database import insert_new, new_id, owned, timestamp
from isaes.runtime.messages import from_row
from isaes.runtime.references import Node, blob, refer
from isaes.runtime.service import Runtime
from isaes.science.config import suggest
from isaes.sdk.errors import BadInput, Conflict
from isaes.sdk.examination import Examination
from isaes.sdk.record import Json, Record
from isaes.sdk.report import Report
from isaes.sdk.revision import Commentary
from isaes.sdk.run import Manifest
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.revisions.v1 import revisions_pb2 as pb

KINDS = ("interpretation", "analysis", "view")
MAX_TEXT, MAX_NAME, MAX_EVIDENCE = 8000, 200, 50


class Content(Record):
    """What was proposed. It never changes, so what is applied is what was reviewed."""

    commentary: str
    evidence: tuple[str, ...]
    declared_attribution: str
    before: Json
    after: Json


async def propose(
    runtime: Runtime, request: pb.ProposeRequest, actor: Actor, call: pb.DiscussionProposal | None = None
) -> Row[Any]:
    """`call` comes only from the application's own discussion; no field of a public request can stand in for it."""
    report = await report_row(runtime, request.report_id, actor, request.report_sha256)
    _check_shape(request)
    # A refusal names datasets and columns, so a model's proposal is judged by what the model may see.
    seen = await examination_of(runtime, actor.project, report.investigator_view_sha256 if call else report.view_sha256)
    if not call:
        _check_evidence(request, seen)
    before, after = await _before_and_after(runtime, request, report, seen)
    content = Content(
        commentary=request.commentary.strip(),
        evidence=tuple(dict.fromkeys(request.evidence)),
        declared_attribution=request.declared_attribution.strip(),
        before=before,
        after=after,
    )
    invocation = [call.invocation_json.encode()] if call else []
    digest, *receipt = await runtime.blobs.put(actor.project, [content.canonical(), *invocation])
    identity = {"report_id": report.id, "key": f"{'model' if call else 'client'}/{request.key or new_id('key')}"}
    new = insert_new(proposals).values(
        id=new_id("prop"),
        project=actor.project,
        report_sha256=report.sha256,
        kind=request.kind,
        status="proposed",
        content_sha256=digest,
        author=call.author if call else actor.user,
        invocation_id=call.invocation_id if call else "",
        invocation_sha256="".join(receipt),
        created_at=timestamp(),
        **identity,
    )

    def record(connection: Connection) -> Row[Any]:
        created = connection.execute(new).rowcount
        row = connection.execute(select(proposals).filter_by(**identity)).one()
        if created:
            needed = [Node("report", report.id), *map(blob, [digest, *receipt])]
            refer(connection, actor.project, Node("proposal", row.id), needed)
        elif row.content_sha256 != digest:
            raise Conflict(f"The key {request.key!r} was already used for another proposal.")
        return row

    return await runtime.database.write(record)


async def decide(runtime: Runtime, request: pb.DecideRequest, status: str, actor: Actor) -> Row[Any]:
    if len(request.note) > MAX_TEXT:
        raise BadInput(f"A note has {MAX_TEXT:,} characters at most.")
    row = await proposal_row(runtime, request.id, actor)
    await report_row(runtime, row.report_id, actor, request.report_sha256 or row.report_sha256)
    decision = update(proposals).filter_by(id=row.id, status="proposed")
    decision = decision.values(status=status, decided_by=actor.user, decided_at=timestamp(), decision_note=request.note)
    await runtime.database.write(lambda connection: connection.execute(decision))
    if (row := await proposal_row(runtime, row.id, actor)).status != status:
        raise Conflict(f"{row.id} was already {row.status} by {row.decided_by}; make a new proposal.")
    return row


async def proposal_row(runtime: Runtime, proposal_id: str, actor: Actor) -> Row[Any]:
    return await runtime.database.read(lambda connection: owned(connection, proposals, actor.project, proposal_id))


async def invocation_of(runtime: Runtime, report: Row[Any], name: str) -> str:
    """The hash of the report's artifact `invocation-PROPOSAL.json`; empty unless a model made that proposal."""
    if not (named := re.fullmatch(r"invocation-([\w-]+)\.json", name)):
        return ""
    kept = select(proposals.c.invocation_sha256).filter_by(report_id=report.id, id=named[1])
    return await runtime.database.read(lambda connection: connection.scalar(kept)) or ""


async def as_message(runtime: Runtime, row: Row[Any]) -> pb.Proposal:
    content = await runtime.blobs.load(row.project, row.content_sha256, Content)
    return from_row(
        row,
        pb.Proposal,
        commentary=content.commentary,
        evidence=content.evidence,
        declared_attribution=content.declared_attribution,
        before_json=json.dumps(content.before),
        after_json=json.dumps(content.after),
        changes_json=json.dumps([each.model_dump() for each in plans.changes_between(content.before, content.after)]),
    )


async def as_commentary(runtime: Runtime, row: Row[Any]) -> Commentary:
    content = await runtime.blobs.load(row.project, row.content_sha256, Content)
    return Commentary(
        proposal=row.id,
        text=content.commentary,
        evidence=content.evidence,
        author=row.author,
        invocation_sha256=row.invocation_sha256 or None,
        declared_attribution=content.declared_attribution or None,
        approved_by=row.decided_by,
    )


async def commentary_on(runtime: Runtime, report: Row[Any]) -> tuple[Commentary, ...]:
    """What the report holds, then what has been approved of it since."""
    approved = select(proposals).filter_by(report_id=report.id, kind="interpretation", status="approved")
    rows = await runtime.database.read(lambda db: db.execute(approved.order_by(proposals.c.decided_at)).all())
    revised = (await runtime.blobs.load(report.project, report.sha256, Report)).revision
    return (*(revised.commentary if revised else ()), *[await as_commentary(runtime, row) for row in rows])


async def _before_and_after(
    runtime: Runtime, request: pb.ProposeRequest, report: Row[Any], seen: Examination
) -> tuple[Json, Json]:
    if request.kind == "analysis":
        manifest = await runtime.blobs.load(report.project, report.manifest_sha256, Manifest)
        try:
            change = json.loads(request.change_json or "null")
        except ValueError as error:
            raise BadInput(f"The change is not valid JSON: {error}.") from None
        return plans.plan_of(manifest), plans.changed_plan(manifest, change, seen, runtime.plugins)
    whole = await runtime.blobs.load(report.project, report.sha256, Report)
    if request.kind == "interpretation":
        texts: list[JsonValue] = [each.text for each in whole.revision.commentary] if whole.revision else []
        return {"commentary": texts}, {"commentary": [*texts, request.commentary.strip()]}
    parse_view(request.change_json, seen)
    before = whole.revision.view if whole.revision and whole.revision.view else parse_view("{}", whole)
    if (after := parse_view(request.change_json, whole)) == before:
        raise BadInput("The proposal changes nothing in the report's view.")
    return before.model_dump(mode="json"), after.model_dump(mode="json")


def _check_shape(request: pb.ProposeRequest) -> None:
    if request.kind not in KINDS:
        raise BadInput(f"There is no kind of proposal {request.kind!r}; the kinds are {', '.join(KINDS)}.")
    if not 0 < len(request.commentary.strip()) <= MAX_TEXT:
        raise BadInput(f"A proposal needs commentary, of {MAX_TEXT:,} characters at most, that says what or why.")
    if max(len(request.declared_attribution), len(request.key)) > MAX_NAME or len(request.evidence) > MAX_EVIDENCE:
        raise BadInput(f"An attribution or key has {MAX_NAME} characters at most, and evidence {MAX_EVIDENCE} items.")
    if request.kind == "interpretation" and (not request.evidence or request.change_json not in ("", "null", "{}")):
        raise BadInput("An interpretation carries commentary and at least one item of evidence, and no change.")


def _check_evidence(request: pb.ProposeRequest, seen: Examination) -> None:
    known = [each.id for each in seen.analyses] + [each.name for each in seen.datasets]
    known += [each.file for each in seen.files]
    for name in request.evidence:
        if name not in known:
            raise BadInput(f"The report has no analysis, dataset or file {name!r}; {suggest(name, known)}.")
