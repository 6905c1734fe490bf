"""Lost, late and repeated events change no outcome."""

import pytest

from isaes.cli.wiring import OWNER
from isaes.runtime.events import emit
from isaes.sdk.errors import BadInput, Conflict, NotFound
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import (
    GetInvestigationRequest,
    InvestigationQueued,
    ListInvestigationsRequest,
)
from isaes_protos.presentation.v1.presentation_pb2 import ReportReady
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest, RunCompleted
from tests.support.commands import journal, query
from tests.support.lab import open_lab
from tests.support.runs import healthy_run

pytestmark = pytest.mark.anyio


async def listed(lab, **request):
    return await lab.peers.investigation.list_investigations(ListInvestigationsRequest(**request), OWNER)


async def test_a_completed_run_is_investigated_unasked_and_once(tmp_path):
    async with open_lab() as lab:
        run = await lab.client.import_run(*await lab.adopt(healthy_run(tmp_path)))
        await lab.services.dispatcher.drain(run.id)
        [queued] = (await listed(lab)).investigations
        assert (await lab.do("process", queued)).status == "completed"
        before = journal()

        repeats = [
            RunCompleted(run_id=run.id),
            ReportReady(run_id=run.id),
            InvestigationQueued(investigation_id=queued.id),
        ]
        await lab.services.runtime.database.write(lambda db: [emit(db, event, OWNER, run.id) for event in repeats])
        await lab.services.dispatcher.drain(run.id)
        assert len((await listed(lab)).investigations) == 1
    assert journal() == before
    assert query("SELECT count(*) FROM outbox") == [(0,)]


@pytest.mark.parametrize(("before", "after"), [({"enabled": False}, {}), ({}, {"budgets": {"max_tool_calls": 9}})])
async def test_a_late_event_does_not_trigger_under_a_later_policy(tmp_path, before, after):
    async with open_lab() as lab:
        run = await lab.client.import_run(*await lab.adopt(healthy_run(tmp_path), **before))
        await lab.adopt(tmp_path, **after)
        await lab.services.dispatcher.drain(run.id)
        assert not (await listed(lab)).investigations


async def test_one_investigation_for_each_run_and_revision(tmp_path):
    healthy_run(tmp_path)
    async with open_lab() as lab:
        first, again = await lab.enqueue(tmp_path), await lab.enqueue(tmp_path)
        revised = await lab.enqueue(tmp_path, budgets={"max_tool_calls": 99})
        healthy_run(tmp_path, seed=1)
        rerun = await lab.enqueue(tmp_path, budgets={"max_tool_calls": 99})
        assert first.id == again.id
        assert (revised.run_id, revised.policy_revision) == (first.run_id, 2)
        assert (rerun.run_id != first.run_id, rerun.policy_revision) == (True, 2)

        page = await listed(lab, page_size=2)
        rest = await listed(lab, page_size=2, page_token=page.next_page_token)
        assert [each.id for each in (*page.investigations, *rest.investigations)] == [rerun.id, revised.id, first.id]
        assert rest.investigations[0].policy.budgets.max_tool_calls == 150
        assert (await lab.do("process", first)).stop_reason == "policy_changed"
        with pytest.raises(Conflict, match="turned off"):
            await lab.enqueue(tmp_path, enabled=False)


async def test_another_owner_finds_nothing(tmp_path):
    stranger = Actor(user="someone", project="elsewhere")
    async with open_lab() as lab:
        queued = await lab.enqueue(healthy_run(tmp_path))
        with pytest.raises(NotFound):
            await lab.peers.investigation.get_investigation(GetInvestigationRequest(id=queued.id), stranger)
        with pytest.raises(NotFound):
            await lab.peers.workflow.get_run(GetRunRequest(id=queued.run_id), stranger)
        assert not (
            await lab.peers.investigation.list_investigations(ListInvestigationsRequest(), stranger)
        ).investigations


async def test_a_holdout_declared_in_a_subfolder_is_never_silently_exposed(tmp_path):
    healthy_run(tmp_path / "first")
    (tmp_path / "first" / "isaes.toml").write_text('[datasets."samples.csv"]\nrole = "holdout"\n')
    async with open_lab() as lab:
        with pytest.raises(BadInput, match=r"first/samples\.csv a holdout"):
            await lab.enqueue(tmp_path)
        (tmp_path / "isaes.toml").write_text('[datasets."first/samples.csv"]\nrole = "holdout"\n')
        assert (await lab.enqueue(tmp_path)).status == "queued"
