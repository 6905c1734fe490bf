import asyncio
import os
import threading
from pathlib import Path

import pytest
from sqlalchemy import update

from isaes.cli.client import LocalRun
from isaes.cli.wiring import OWNER
from isaes.runtime.catalogue import pins
from isaes.runtime.references import Node, blob, refer
from isaes.runtime.s3 import BucketStore
from isaes.runtime.settings import Settings
from isaes.runtime.stores import FolderStore
from isaes.sdk.errors import Conflict, NotFound, StorageFailure
from isaes.sdk.run import Manifest
from isaes_protos.accounts.v1.accounts_pb2 import ListAuditRequest
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1 import investigation_pb2 as investigation
from isaes_protos.lifecycle.v1 import lifecycle_pb2 as pb
from isaes_protos.presentation.v1.presentation_pb2 import ListReportsRequest, PrepareReportRequest
from isaes_protos.workflow.v1 import workflow_pb2
from tests.literature.test_sources import RETRIEVE, SEARCH, cite, pages, read
from tests.sandboxes.test_generated import generate, returning
from tests.support.commands import query
from tests.support.lab import WRAP_UP, ScriptedModel, open_lab
from tests.support.runs import healthy_run
from tests.support.tls_server import serve_web
from tests.workflows.test_workflows import DELEGATED, FOLLOW_UP, workflow

pytestmark = pytest.mark.anyio
SECRET = "quokka-xylophone"


def home():
    return Path(os.environ["PF_ISAES_HOME"])


def stored():
    if bucket := Settings().bucket:
        return {Path(each["path"]).name for each in BucketStore(bucket)._s3.list().collect()}
    return {file.name for file in (home() / "blobs").glob("*/*/*")}


def holding(text):
    return [file for file in home().rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def delete(lab, record_id, cascade=False, actor=OWNER):
    return lab.peers.lifecycle.delete_record(pb.ChangeRecordRequest(id=record_id, cascade=cascade), actor)


def sweep(lab):
    return lab.peers.lifecycle.sweep_storage(pb.SweepStorageRequest(), OWNER)


async def imported(lab, folder):
    return await lab.client.import_run(*await lab.adopt(folder))


@pytest.mark.embedded
async def test_all_of_a_rich_investigation_is_reachable_and_all_of_it_goes(tmp_path, bubblewrap):
    (tmp_path / "note.txt").write_text(f"The {SECRET} was held at 300 K throughout.")
    program = generate(returning("{'values': {'mean': float(data['e.csv']['E'].mean())}}"))
    calls = [FOLLOW_UP, SEARCH, RETRIEVE, read("S1"), read("S2"), cite(source="S2"), program]
    model = ScriptedModel([calls, WRAP_UP])
    async with serve_web(pages()) as web, open_lab(model, egress=web.egress) as lab:
        folder = workflow(tmp_path, drift="0")
        workflow_id, _ = await lab.adopt(folder, online_research=True, allow_generated_code=True, **DELEGATED)
        local = LocalRun.at(folder, f"Is {SECRET} sound?", materials=[str(tmp_path / "note.txt")])
        started = await lab.client.start_run(workflow_id, local, {})
        run = await lab.peers.workflow.process_run(workflow_pb2.GetRunRequest(id=started.id), OWNER)
        request = investigation.EnqueueInvestigationRequest(run_id=run.id)
        done = await lab.do("process", await lab.peers.investigation.enqueue_investigation(request, OWNER))
        assert (done.status, [each for each in model.results if "error" in each]) == ("completed", [])
        needed = query("SELECT target_id FROM \"references\" WHERE target_kind = 'blob'")
        assert stored() == {digest for (digest,) in needed}
        assert query("SELECT * FROM blob_pins") == []

        child, before = (await lab.report(done))["followups"][0]["run"], stored()
        for record in (workflow_id, run.version_id, run.id, child):
            with pytest.raises(Conflict, match=f"investigation {done.id} depends on it"):
                await delete(lab, record)
        assert stored() == before
        assert holding(SECRET)

        await delete(lab, done.id)
        assert {each.kind for each in (await delete(lab, child)).records} == {"run", "report"}
        assert (await delete(lab, workflow_id, cascade=True)).waiting_files == 0
        assert (stored(), holding(SECRET)) == (set(), [])
        tables = [name for (name,) in query("SELECT name FROM sqlite_master WHERE type = 'table'")]
        left = {name for name in tables if query(f'SELECT * FROM "{name}"')}
        assert left <= {"alembic_version", "discovery_slots", "audit_log"}
        with pytest.raises(StorageFailure):
            await lab.services.runtime.blobs.load("local", run.manifest_sha256, Manifest)


async def test_running_unknown_and_foreign_records_block(tmp_path):
    async with open_lab() as lab:
        queued = await lab.enqueue(healthy_run(tmp_path))
        with pytest.raises(Conflict, match=f"{queued.id} is queued or running"):
            await delete(lab, queued.workflow_id, cascade=True)
        with pytest.raises(NotFound):
            await delete(lab, queued.id, actor=Actor(user="other", project="other"))
        found = await lab.peers.lifecycle.get_dependents(pb.RecordId(id=queued.run_id), OWNER)
        report, _ = found.dependents
        assert [(each.kind, bool(each.obstacle)) for each in found.dependents] == [
            ("report", False),
            ("investigation", True),
        ]
        with pytest.raises(Conflict, match="only with its run"):
            await delete(lab, report.id)
        await delete(lab, (await lab.do("cancel", queued)).id)
        await lab.services.runtime.database.write(
            lambda db: refer(db, "local", Node("notebook", "n-1"), [Node("run", queued.run_id)])
        )
        with pytest.raises(Conflict, match="notebook n-1 depends on it and cannot be examined"):
            await delete(lab, queued.run_id, cascade=True)


async def test_an_archived_record_is_hidden_and_readable_until_it_is_brought_back(tmp_path):
    async with open_lab() as lab:
        run, service = await imported(lab, healthy_run(tmp_path)), lab.peers.workflow

        async def listed(**more):
            return [each.id for each in (await service.list_runs(workflow_pb2.ListRunsRequest(**more), OWNER)).runs]

        async def reports(**more):
            return len((await lab.peers.presentation.list_reports(ListReportsRequest(**more), OWNER)).reports)

        await lab.peers.presentation.prepare_report(PrepareReportRequest(run_id=run.id), OWNER)
        await lab.peers.lifecycle.archive_record(pb.ChangeRecordRequest(id=run.workflow_id, cascade=True), OWNER)
        assert (await reports(), await reports(run_id=run.id)) == (0, 1)
        assert (await listed(), await listed(include_archived=True)) == ([], [run.id])
        assert (await service.get_run(workflow_pb2.GetRunRequest(id=run.id), OWNER)).archived_at
        await lab.peers.lifecycle.unarchive_record(pb.ChangeRecordRequest(id=run.id), OWNER)
        assert (await listed(), await reports()) == ([run.id], 1)


async def test_archiving_and_deletion_are_audited_and_a_refusal_is_not(tmp_path):
    async with open_lab() as lab:
        run = await imported(lab, healthy_run(tmp_path))
        await lab.peers.lifecycle.archive_record(pb.ChangeRecordRequest(id=run.id), OWNER)
        await lab.peers.lifecycle.unarchive_record(pb.ChangeRecordRequest(id=run.id), OWNER)
        with pytest.raises(Conflict):
            await delete(lab, run.workflow_id)
        await delete(lab, run.workflow_id, cascade=True)
        logged = (await lab.peers.accounts.list_audit(ListAuditRequest(), OWNER)).entries
    assert [(each.user, each.action, each.subject) for each in logged if each.action.startswith(("run", "work"))] == [
        ("owner", "run.deleted", run.id),
        ("owner", "workflow.deleted", run.workflow_id),
        ("owner", "run.unarchived", run.id),
        ("owner", "run.archived", run.id),
    ]


async def test_a_replaced_version_stays_needed_by_its_runs(tmp_path):
    async with open_lab() as lab:
        workflow_id, local = await lab.adopt(workflow(tmp_path, files={"e.csv": "t,E\n0,1\n"}))
        first = await lab.client.register(workflow_id, local)
        run = await lab.client.import_run(workflow_id, local, first)
        second = await lab.client.register(*await lab.adopt(workflow(tmp_path, drift="0")))
        with pytest.raises(Conflict, match=run.id):
            await delete(lab, first)
        await delete(lab, second)
        assert query("SELECT active_version_id FROM workflows") == [("",)]


async def test_bytes_that_another_writer_has_pinned_outlive_the_deletion(tmp_path):
    async with open_lab() as lab:
        blobs, content = lab.services.runtime.blobs, (healthy_run(tmp_path) / "samples.csv").read_bytes()
        [digest] = await asyncio.create_task(blobs.put("local", [content]))
        await imported(lab, tmp_path)
        assert (await delete(lab, (await imported(lab, tmp_path)).id)).waiting_files == 1
        assert blobs.read("local", digest) == content

        database, abandoned = lab.services.runtime.database, blobs.incoming / "abandoned"
        abandoned.touch()
        os.utime(abandoned, (0, 0))
        await database.write(lambda db: db.execute(update(pins).values(pinned_at=0)))
        assert ((await sweep(lab)).erased_bytes, stored(), abandoned.exists()) == (len(content), set(), False)
        with pytest.raises(Conflict, match="was deleted"):
            await database.write(lambda db: refer(db, "local", Node("run", "late"), [blob(digest)]))


async def test_a_writer_that_arrives_while_its_bytes_are_being_erased_writes_them_anew(tmp_path, monkeypatch):
    erasing, proceed, erase = threading.Event(), threading.Event(), FolderStore.erase

    def slowly(store, keys):
        erasing.set()
        proceed.wait(20)
        erase(store, keys)

    monkeypatch.setattr(FolderStore, "erase", slowly)
    async with open_lab() as lab:
        run, before = await imported(lab, healthy_run(tmp_path)), stored()
        deletion = asyncio.create_task(delete(lab, run.id))
        assert await asyncio.to_thread(erasing.wait, 20)
        again = asyncio.create_task(imported(lab, tmp_path))
        await asyncio.sleep(0.3)
        proceed.set()
        await asyncio.gather(deletion, again)
        assert stored() == before


async def test_writers_and_deleters_of_the_same_bytes_never_lose_them(tmp_path):
    async def churn(folder):
        async with open_lab() as lab:
            for _ in range(6):
                run = await imported(lab, folder)
                request = workflow_pb2.ReadRunFileRequest(id=run.id, name="samples.csv")
                parts = [part.data async for part in lab.peers.workflow.read_run_file(request, OWNER)]
                assert b"".join(parts) == (folder / "samples.csv").read_bytes()
                await delete(lab, run.id)

    await asyncio.gather(*(churn(healthy_run(tmp_path / name)) for name in "abc"))
    assert stored() == set()
