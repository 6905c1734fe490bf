"""`isaes discuss`."""

import asyncio
import contextlib
import json
import re
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from isaes.cli.client import Client, LocalRun, every
from isaes.cli.connection import connect
from isaes.cli.delivery import INCOMPLETE
from isaes.cli.following import on_first
from isaes.cli.terminal import print_progress, print_rows, print_table
from isaes.runtime.messages import to_json
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput
from isaes_protos.discussion.v1 import discussion_pb2 as pb
from isaes_protos.investigation.v1.investigation_pb2 import GetInvestigationRequest
from isaes_protos.presentation.v1.presentation_pb2 import GetReportRequest, PrepareReportRequest, Report

T = TypeVar("T")

UNASSESSED = "The answer is unassessed: its statements, numbers and references have not been checked."
REFERENCES = "awaits your review; its references were checked only as having been supplied"


def discuss_command(
    subject: str | None, message: str | None, acts: list[str], settings: Settings, as_json: bool
) -> int:
    """`acts` are those of resume, pause, invocations and delete that were asked for."""
    if len(acts) + (message is not None) > 1:
        raise BadInput("Give only one of a message, --resume, --pause, --invocations and --delete.")
    if acts and not _is_id(subject or "", "session"):
        raise BadInput(f"--{acts[0]} needs the id of a discussion; `isaes discuss` lists them.")

    def run(work: Callable[[Client], Awaitable[T]]) -> T:
        async def connected() -> T:
            async with connect(settings) as client:
                return await work(client)

        return asyncio.run(connected())

    if subject is None:
        return run(lambda client: _list(client, as_json))
    if acts:
        return run(lambda client: _act(client, pb.DiscussionId(session_id=subject), acts[0], as_json))
    typing = message is None and sys.stdin.isatty() and not as_json
    if not _is_id(subject, "session") and not typing and not (message or "").strip():
        raise BadInput("Give your question as the second argument.")
    discussion = run(lambda client: _open(client, subject, settings))
    code = _show(discussion, as_json, whole=True) if message is None else 0
    for text in _typed() if typing else () if message is None else (message,):
        request = pb.SendMessageRequest(session_id=discussion.id, text=text.encode(errors="replace").decode())
        code = _show(run(partial(_answer, request=request)), as_json)
    return code


async def _open(client: Client, subject: str, settings: Settings) -> pb.Discussion:
    service = client.peers.discussion
    if _is_id(subject, "session"):
        return await service.get_discussion(pb.DiscussionId(session_id=subject), client.actor)
    report = await _report(client, subject, settings)
    request = pb.CreateDiscussionRequest(report_id=report.id, report_sha256=report.sha256)
    return await service.create_discussion(request, client.actor)


async def _report(client: Client, subject: str, settings: Settings) -> Report:
    peers, actor = client.peers, client.actor
    if _is_id(subject, "inv"):
        request = GetInvestigationRequest(id=subject, brief=True)
        subject = (await peers.investigation.get_investigation(request, actor)).report_id
    if _is_id(subject, "report"):
        return await peers.presentation.get_report(GetReportRequest(id=subject), actor)
    if not _is_id(subject, "run"):
        run = LocalRun.at(Path(subject))
        run.check_apart_from(settings)
        subject = (await client.import_run(await client.open_workflow(run), run)).id
    return await peers.presentation.prepare_report(PrepareReportRequest(run_id=subject), actor)


async def _answer(client: Client, request: pb.SendMessageRequest | pb.ResumeDiscussionRequest) -> pb.Discussion:
    """Ctrl-C pauses. A server is watched, since a proxy would cut off one silent request."""
    service, actor, named = client.peers.discussion, client.actor, pb.DiscussionId(session_id=request.session_id)

    async def pause() -> None:
        if (await service.pause_discussion(named, actor)).requested:
            print_progress("Pausing when the current call ends; press Ctrl-C again to leave at once")

    request.background = not client.services
    with on_first(signal.SIGINT, pause):
        if isinstance(request, pb.SendMessageRequest):
            await service.send_message(request, actor)
        else:
            await service.resume_discussion(request, actor)
        if request.background:
            async for _ in service.watch_discussion(pb.WatchDiscussionRequest(session_id=named.session_id), actor):
                pass
    return await service.get_discussion(named, actor)


async def _act(client: Client, named: pb.DiscussionId, act: str, as_json: bool) -> int:
    service = client.peers.discussion
    if act == "resume":
        return _show(await _answer(client, pb.ResumeDiscussionRequest(session_id=named.session_id)), as_json)
    if act == "pause":
        _show(await service.pause_discussion(named, client.actor), as_json)
    elif act == "delete":
        deleted = await service.delete_discussion(named, client.actor)
        print(json.dumps(to_json(deleted)) if as_json else f"Deleted {named.session_id}. Its proposals are kept.")
    else:
        records = await service.list_invocations(named, client.actor)
        if as_json:
            print(json.dumps(to_json(records), indent=2))
        else:
            print_table(("ID", "Model", "Outcome", "Evidence", "Proposals"), map(_invocation, records.invocations))
    return 0


async def _list(client: Client, as_json: bool) -> int:
    found = await every(client.peers.discussion.list_discussions, pb.ListDiscussionsRequest(), client.actor)
    if as_json:
        print(json.dumps([to_json(each) for each in found], indent=2))
    elif found:
        rows = ((each.id, each.run_name, each.status, each.title) for each in found)
        print_table(("ID", "Run", "Status", "First question"), rows)
    else:
        print('You have no discussions. Begin one with `isaes discuss PATH "QUESTION"`.')
    return 0


def _show(discussion: pb.Discussion, as_json: bool, *, whole: bool = False) -> int:
    if as_json:
        print(json.dumps(to_json(discussion), indent=2))
    else:
        rows = [row for each in discussion.exchanges[0 if whole else -1 :] for row in _exchange(each, whole)]
        pausing = discussion.requested and "It will pause when its current call ends."
        print_rows([*rows, ("Next", pausing or discussion.next_step), ("Discussion", discussion.id)])
    return 0 if whole or discussion.status == "idle" else INCOMPLETE


def _exchange(exchange: pb.Exchange, with_question: bool) -> Iterator[tuple[str, str]]:
    if with_question:
        yield "You", exchange.question
    if exchange.outcome == "answered":
        yield from (("" if number else "Answer", line) for number, line in enumerate(exchange.answer.splitlines()))
        yield "Note", UNASSESSED
    else:
        yield "No answer", exchange.stop_reason.replace("_", " ") or "not yet"
    yield "Supplied", ", ".join(exchange.evidence)
    yield from (("Proposal", f"{each} {REFERENCES}") for each in exchange.proposal_ids)


def _invocation(each: pb.Invocation) -> tuple[str, ...]:
    sections = dict.fromkeys(page.section for page in each.evidence)
    outcome = f"{each.outcome} {each.failure}".strip()
    return each.id, f"{each.provider}/{each.model}", outcome, ", ".join(sections), ", ".join(each.proposal_ids)


def _typed() -> Iterator[str]:
    print("Ask a question; an empty line ends.")
    with contextlib.suppress(EOFError):
        while text := input("> ").strip():
            yield text


def _is_id(subject: str, prefix: str) -> bool:
    """A folder that happens to be named like an id is written ./NAME."""
    return bool(re.fullmatch(rf"{prefix}-[0-9a-f]{{12}}", subject))
