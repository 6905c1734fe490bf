"""Proposals and revisions through the services' contracts and the commands, with no model configured."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from isaes.cli.wiring import OWNER
from isaes.executor.service import ExecutorServicer
from isaes.presentation import environment
from isaes.sdk.errors import BadInput, Conflict, NotFound
from isaes.sdk.record import sha256
from isaes_protos.presentation.v1 import presentation_pb2 as reports
from isaes_protos.revisions.v1 import revisions_pb2 as pb
from isaes_protos.workflow.v1.workflow_pb2 import ListWorkflowsRequest
from tests.support.commands import isaes
from tests.support.lab import open_lab
from tests.support.runs import drifting_run

LOOSER = {"checks": [{"kind": "conserved", "dataset": "energy.csv", "column": "E", "rtol": 0.5}]}
VIEW = {"plots": [{"dataset": "energy.csv", "x": "time", "y": "E"}], "selection": {"energy.csv": [3, 5]}}


class Desk:
    def __init__(self, lab, report):
        self.lab, self.report, self.service = lab, report, lab.peers.revisions

    async def propose(self, kind="analysis", change=LOOSER, **fields):
        fields = {"report_id": self.report.id, "report_sha256": self.report.sha256, "commentary": "<b>Why"} | fields
        return await self.service.propose(pb.ProposeRequest(kind=kind, change_json=json.dumps(change), **fields), OWNER)

    async def approved(self, *arguments, **fields):
        proposal = await self.propose(*arguments, **fields)
        return await self.service.approve_proposal(pb.DecideRequest(id=proposal.id), OWNER)

    async def apply(self, proposal, **fields):
        return await self.service.apply_proposal(pb.ApplyRequest(id=proposal.id, **fields), OWNER)

    async def do(self, action, revision):
        return await getattr(self.service, f"{action}_revision")(pb.RevisionId(id=revision.id), OWNER)

    async def revise(self, *arguments, **fields):
        done = await self.do("run", await self.apply(await self.approved(*arguments, **fields)))
        assert (done.status, done.failure) == ("completed", "")
        return done.result_report_id

    async def read(self, report_id, name="report.json"):
        chunks = self.lab.peers.presentation.read_report(reports.ReadReportRequest(id=report_id, name=name), OWNER)
        return b"".join([chunk.data async for chunk in chunks])

    async def reports(self):
        return (await self.lab.peers.presentation.list_reports(reports.ListReportsRequest(), OWNER)).reports


@asynccontextmanager
async def open_desk(run):
    async with open_lab() as lab:
        retained = await lab.client.import_run(*await lab.adopt(run, enabled=False))
        request = reports.PrepareReportRequest(run_id=retained.id)
        yield Desk(lab, await lab.peers.presentation.prepare_report(request, OWNER))


def at_desk(story):
    def test(tmp_path, monkeypatch):
        async def told():
            async with open_desk(drifting_run(tmp_path / "run")) as desk:
                await story(desk, monkeypatch)

        asyncio.run(told())

    return test


@at_desk
async def test_each_act_is_separate_and_a_decision_is_final(desk, monkeypatch):
    proposal = await desk.propose()
    with pytest.raises(Conflict, match="isaes proposal approve"):
        await desk.apply(proposal)
    await desk.service.reject_proposal(pb.DecideRequest(id=proposal.id), OWNER)
    for attempt in (desk.apply(proposal), desk.service.approve_proposal(pb.DecideRequest(id=proposal.id), OWNER)):
        with pytest.raises(Conflict, match="rejected"):
            await attempt
    approved = await desk.approved()
    queued = await desk.apply(approved)
    assert (approved.revision_id, queued.status, len(await desk.reports())) == ("", "queued", 1)
    assert (await desk.do("cancel", queued)).status == "cancelled"
    with pytest.raises(Conflict, match="isaes revision retry"):
        await desk.do("run", queued)
    assert [(await desk.do(action, queued)).status for action in ("retry", "run")] == ["queued", "completed"]


@at_desk
async def test_applying_and_running_twice_or_at_once_gives_one_child(desk, monkeypatch):
    proposal = await desk.approved()
    applied = [*await asyncio.gather(*(desk.apply(proposal) for _ in range(4))), await desk.apply(proposal)]
    done = await asyncio.gather(*(desk.do("run", each) for each in applied))
    assert len({(each.id, each.result_report_id, each.attempts) for each in [*done, await desk.apply(proposal)]}) == 1
    assert [each.parent_report_id for each in await desk.reports()].count(desk.report.id) == 1
    again = reports.PrepareReportRequest(run_id=desk.report.run_id)
    assert await desk.lab.peers.presentation.prepare_report(again, OWNER) == desk.report


def test_a_crash_leaves_the_same_revision_to_be_taken_up(tmp_path, monkeypatch):
    async def crash(*_):
        raise MemoryError

    async def story(run):
        async with open_desk(run) as desk:
            queued = await desk.apply(proposal := await desk.approved())
            with monkeypatch.context() as patch:
                patch.setattr(ExecutorServicer, "examine", crash)
                with pytest.raises(MemoryError):
                    await desk.do("run", queued)
        async with open_desk(run) as desk:
            again = await desk.apply(proposal)
            assert (again.id, again.status, len(await desk.reports())) == (queued.id, "interrupted", 1)
            done = await desk.do("run", again)
            assert (done.status, done.attempts, len(await desk.reports())) == ("completed", 2, 2)

    asyncio.run(story(drifting_run(tmp_path / "run")))


@at_desk
async def test_an_analysis_revision_recomputes_and_can_be_compared(desk, monkeypatch):
    child = await desk.revise()
    before, after = [json.loads(await desk.read(each)) for each in (desk.report.id, child)]
    assert sha256(await desk.read(desk.report.id)) == desk.report.sha256 == after["revision"]["parent_sha256"]
    assert before["verdict"] == "defective" != after["verdict"]
    compared = await desk.service.compare_reports(pb.CompareReportsRequest(id=desk.report.id, other_id=child), OWNER)
    assert compared.same_run
    assert json.loads(compared.changes_json)[-1]["after"] == LOOSER["checks"][0]
    assert "fail" in {each["status"] for each in json.loads(compared.findings_only_in_a_json)}


@at_desk
async def test_a_view_revision_recomputes_nothing(desk, monkeypatch):
    monkeypatch.delattr(ExecutorServicer, "examine")
    child = await desk.revise("view", VIEW)
    before, after = [json.loads(await desk.read(each)) for each in (desk.report.id, child)]
    assert all(before[key] == after[key] for key in ("analyses", "standing", "verdict"))
    page = (await desk.read(child, "report.html")).decode()
    assert "Saved view" in page
    assert "&lt;b&gt;Why" in page
    assert [(await desk.read(child, f"report.{each}"))[:2] for each in ("pdf", "pptx")] == [b"%P", b"PK"]


@at_desk
async def test_another_hash_is_refused(desk, monkeypatch):
    for attempt in (desk.propose(report_sha256="0" * 64), desk.apply(await desk.approved(), report_sha256="0" * 64)):
        with pytest.raises(Conflict, match="read the report again"):
            await attempt


@at_desk
async def test_changed_code_or_libraries_are_refused_until_the_report_is_regenerated(desk, monkeypatch):
    waiting, queued = await desk.approved(), await desk.apply(await desk.approved())
    installed = json.loads(environment.environment())
    for name, named in (("code", "the reporting code"), ("numpy", "numpy")):
        for module in ("environment", "records", "revisions"):
            changed = json.dumps(installed | {name: "other"})
            monkeypatch.setattr(f"isaes.presentation.{module}.environment", lambda changed=changed: changed)
        for attempt in (desk.apply(waiting), desk.do("run", queued)):
            with pytest.raises(Conflict, match=f"{named}.*isaes revision regenerate {desk.report.id}"):
                await attempt
    fresh = await desk.do("run", await desk.service.regenerate_report(pb.ReportId(id=desk.report.id), OWNER))
    desk.report = next(each for each in await desk.reports() if each.id == fresh.result_report_id)
    assert await desk.revise()


@at_desk
async def test_a_paused_workflow_is_refused(desk, monkeypatch):
    waiting, queued = await desk.approved(), await desk.apply(await desk.approved())
    (workflow,) = (await desk.lab.peers.workflow.list_workflows(ListWorkflowsRequest(), OWNER)).workflows
    assert (await asyncio.to_thread(isaes, "workflow", "pause", workflow.id)).returncode == 0
    for attempt in (desk.apply(waiting), desk.do("run", queued)):
        with pytest.raises(Conflict, match=f"isaes workflow unpause {workflow.id}"):
            await attempt


@at_desk
async def test_a_clients_attribution_is_no_invocation_record(desk, monkeypatch):
    child = await desk.revise("interpretation", None, evidence=["energy.csv"], declared_attribution="openai/gpt")
    (said,) = json.loads(await desk.read(child))["revision"]["commentary"]
    assert (said["author"], said["invocation_sha256"], said["assessment"]) == (OWNER.user, None, "unassessed")
    assert "attributed without proof" in (await desk.read(child, "report.html")).decode()
    with pytest.raises(NotFound):
        await desk.read(desk.report.id, f"invocation-{said['proposal']}.json")


@at_desk
async def test_a_change_beyond_the_plan_or_the_report_is_refused(desk, monkeypatch):
    for kind, change, cause in (
        ("analysis", {"program": ["sh"]}, "cannot change 'program'"),
        ("analysis", {}, "changes nothing"),
        ("analysis", {"add": {"checks": [{"kind": "conserved", "column": "Q"}]}}, "no column"),
        ("view", {"selection": {"energy.csv": [2000]}}, "no observation"),
        ("interpretation", None, "evidence"),
    ):
        with pytest.raises(BadInput, match=cause):
            await desk.propose(kind, change)


def test_the_commands_revise_an_executed_run_which_is_then_not_prespecified(tmp_path, program):
    def command(*arguments):
        done = isaes(*arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    program("bwrap", "bubblewrap")
    run = drifting_run(tmp_path / "run")
    (run / "solve.py").write_text(f"open('energy.csv', 'w').write({(run / 'energy.csv').read_text()!r})")
    (run / "energy.csv").unlink()
    (run / "isaes.toml").write_text('program = ["python", "solve.py"]\n' + (run / "isaes.toml").read_text())
    (change := tmp_path / "change.json").write_text(json.dumps(LOOSER))
    before = command("run", run, "--out", tmp_path / "out", "--formats", "json", "--json")
    assert "prespecified" in before["standing"].values()

    investigation = before["investigation"]["id"]
    proposal = command("proposal", "add", investigation, "analysis", "Too strict.", "--change", change, "--json")["id"]
    assert '"rtol": 0.5' in command("proposal", "approve", proposal)
    revision = command("proposal", "apply", proposal, "--json")["id"]
    assert "completed" in command("revision", "run", revision)
    assert revision in command("revision", "list")
    assert "Only in A" in command("revision", "compare", investigation, revision)
    for name in ("revised.json", "revised.zip"):
        command("revision", "export", revision, tmp_path / name)
    after = json.loads((tmp_path / "revised.json").read_text())
    assert set(after["standing"].values()) - {"routine"} == {"exploratory"}
    command("verify", tmp_path / "revised.zip")
