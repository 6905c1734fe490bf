"""`isaes proposal` and `isaes revision`."""

import asyncio
import json
import tomllib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.message import Message

from isaes.cli.client import Client, every
from isaes.cli.connection import connect, settings_at
from isaes.cli.delivery import INCOMPLETE
from isaes.cli.terminal import print_rows, print_table
from isaes.runtime.messages import to_json
from isaes.sdk.errors import BadInput
from isaes.sdk.numbers import format_measurement
from isaes_protos.investigation.v1.investigation_pb2 import GetInvestigationRequest
from isaes_protos.presentation.v1.presentation_pb2 import GetReportRequest, ListReportsRequest, ReadReportRequest
from isaes_protos.revisions.v1 import revisions_pb2 as pb

T = TypeVar("T")
Rows = Iterator[tuple[str, str | None]]


def add_command(request: pb.ProposeRequest, change: Path | None, server: str | None, as_json: bool) -> None:
    request.change_json = _read_change(change) if change else ""

    async def propose(client: Client) -> pb.Proposal:
        request.report_id = await _report_id(client, request.report_id)
        if not request.report_sha256:
            named = GetReportRequest(id=request.report_id)
            request.report_sha256 = (await client.peers.presentation.get_report(named, client.actor)).sha256
        return await client.peers.revisions.propose(request, client.actor)

    _show(_run(server, propose), as_json)


def act_command(method: str, request: Message, server: str | None, as_json: bool) -> int:
    async def act(client: Client) -> Any:
        if isinstance(request, pb.ReportId):
            request.id = await _report_id(client, request.id)
        return await getattr(client.peers.revisions, method)(request, client.actor)

    _show(answer := _run(server, act), as_json)
    return INCOMPLETE if method == "run_revision" and answer.status != "completed" else 0


def list_command(what: str, report: str, server: str | None, as_json: bool) -> None:
    """`what` is proposals or revisions."""
    kind = pb.ListProposalsRequest if what == "proposals" else pb.ListOfReportRequest

    async def gather(client: Client) -> list[Any]:
        listing = getattr(client.peers.revisions, f"list_{what}")
        if report:
            ids = [await _report_id(client, report)]
        else:
            reports = await every(client.peers.presentation.list_reports, ListReportsRequest(), client.actor)
            ids = [each.id for each in reports]
        return [found for each in ids for found in await every(listing, kind(report_id=each), client.actor)]

    found = _run(server, gather)
    if as_json:
        print(json.dumps([to_json(each) for each in found], indent=2))
    elif found:
        rows = ((each.id, each.report_id, each.kind, each.status) for each in found)
        print_table(("ID", "Report", "Kind", "Status"), rows)
    else:
        print(f"There are no {what}.")


def compare_command(a: str, b: str, server: str | None, as_json: bool) -> None:
    async def compare(client: Client) -> pb.ReportComparison:
        request = pb.CompareReportsRequest(id=await _report_id(client, a), other_id=await _report_id(client, b))
        return await client.peers.revisions.compare_reports(request, client.actor)

    _show(_run(server, compare), as_json)


def export_command(report: str, file: Path, server: str | None) -> None:
    async def read(client: Client) -> bytes:
        request = ReadReportRequest(id=await _report_id(client, report), name=f"report{file.suffix.lower()}")
        return b"".join([chunk.data async for chunk in client.peers.presentation.read_report(request, client.actor)])

    content = _run(server, read)
    try:
        with file.open("xb") as out:
            out.write(content)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
    print_rows([("Report", str(file))])


def _run(server: str | None, work: Callable[[Client], Awaitable[T]]) -> T:
    async def connected() -> T:
        async with connect(settings_at(server)) as client:
            return await work(client)

    return asyncio.run(connected())


async def _report_id(client: Client, named: str) -> str:
    if named.startswith("inv-"):
        request = GetInvestigationRequest(id=named, brief=True)
        return (await client.peers.investigation.get_investigation(request, client.actor)).report_id
    if named.startswith("rev-"):
        revision = await client.peers.revisions.get_revision(pb.RevisionId(id=named), client.actor)
        if not revision.result_report_id:
            raise BadInput(f"{named} is {revision.status}, so it has no report.")
        return revision.result_report_id
    return named


def _read_change(file: Path) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return json.dumps(json.loads(text) if file.suffix.lower() == ".json" else tomllib.loads(text))
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"{file} cannot be read as a change: {error}.") from None


def _show(answer: Any, as_json: bool) -> None:
    if as_json:
        print(json.dumps(to_json(answer), indent=2))
    elif isinstance(answer, pb.Proposal):
        print_rows(_proposal(answer))
    elif isinstance(answer, pb.Revision):
        print_rows(_revision(answer))
    else:
        print_rows(_comparison(answer))


def _proposal(proposal: pb.Proposal) -> Rows:
    yield "Proposal", f"{proposal.id}, {proposal.kind} of {proposal.report_id}"
    yield "Status", proposal.status + (f" by {proposal.decided_by}" if proposal.decided_by else "")
    yield "Note", proposal.decision_note
    yield "Model" if proposal.invocation_id else "Author", proposal.author
    yield "Declared", proposal.declared_attribution and f"{proposal.declared_attribution} (without proof)"
    yield "Commentary", proposal.commentary
    yield "Evidence", ", ".join(proposal.evidence)
    if proposal.kind != "interpretation":
        yield from _changes(json.loads(proposal.changes_json))
    yield "Revision", proposal.revision_id
    if proposal.status != "rejected" and not proposal.revision_id:
        yield "Next", f"isaes proposal {'apply' if proposal.status == 'approved' else 'approve'} {proposal.id}"


def _revision(revision: pb.Revision) -> Rows:
    yield "Revision", f"{revision.id}, {revision.kind} of {revision.report_id}"
    yield "Status", revision.status
    yield "Problem", revision.failure
    yield "New report", revision.result_report_id
    if revision.status == "completed":
        yield "Next", f"isaes revision export {revision.id} report.html"
    elif revision.status != "running":
        yield "Next", f"isaes revision {'retry' if revision.status in ('failed', 'cancelled') else 'run'} {revision.id}"


def _comparison(comparison: pb.ReportComparison) -> Rows:
    yield from _changes(json.loads(comparison.changes_json))
    for label, findings in (("A", comparison.findings_only_in_a_json), ("B", comparison.findings_only_in_b_json)):
        yield from ((f"Only in {label}", f"{each['status']}: {each['summary']}") for each in json.loads(findings))
    quantities = json.loads(comparison.results_json)["quantities"]
    differing = [each for each in quantities if each["result"] != "consistent"]
    for each in differing:
        a, b = (
            format_measurement(each[side]["value"], each[side]["standard_error"], each[side]["unit"]) for side in "ab"
        )
        yield each["a"]["column"], f"{a} in A, {b} in B ({each['result']})"
    yield "Results", f"{len(quantities) - len(differing)} of {len(quantities)} shared quantities agree."


def _changes(changes: Sequence[dict[str, Any]]) -> Rows:
    for change in changes:
        for label, side in (("Removed", "before"), ("Added", "after")):
            if change[side] is not None:
                yield label, f"{change['path']}: {json.dumps(change[side], ensure_ascii=False)}"
