import asyncio
import itertools
import resource
import signal
import time
from contextlib import contextmanager

import pytest
from sqlalchemy import update

from isaes.cli.wiring import OWNER
from isaes.investigation import loop, worker
from isaes.investigation.exclusion import Leases
from isaes.investigation.journal import Journal
from isaes.investigation.tables import investigations
from isaes.sdk.errors import StorageFailure
from isaes_protos.investigation.v1.investigation_pb2 import DrainInvestigationsRequest
from tests.support.commands import query
from tests.support.lab import PLAN, WRAP_UP, ScriptedModel, open_lab
from tests.support.recovery import TOKENS_A_REPLY, SteadyModel, check_accounts, entries, receipts
from tests.support.runs import healthy_run

pytestmark = pytest.mark.anyio


class Crash(BaseException):
    """Passes every handler, so that nothing more is written."""


@contextmanager
def crash_at(number):
    """Just before that commit, when all that it was to record has happened."""
    write, count = Journal._write, itertools.count()

    async def crashing(*arguments):
        if next(count) == number:
            raise Crash
        return await write(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Journal, "_write", crashing)
        yield


async def crash(lab, investigation, number):
    with crash_at(number), pytest.raises(Crash):
        await lab.do("process", investigation)


async def lapse(lab):
    """Without file locks, a dead worker's successor waits for the lease."""
    if lab.services.runtime.settings.database_url:
        await alter(lab, lease_until=time.time())


async def alter(lab, **columns):
    await lab.services.runtime.database.write(lambda db: db.execute(update(investigations).values(columns)))


@pytest.mark.parametrize("share", [False, True], ids=["rules", "model"])
async def test_a_crash_at_any_boundary_changes_no_result(tmp_path, monkeypatch, share):
    ran, run_tool, uncertain = [], loop.run_tool, 0
    monkeypatch.setattr(loop, "run_tool", lambda case, call: ran.append(case.step) or run_tool(case, call))
    async with open_lab(SteadyModel()) as lab:
        expected = await lab.report(await lab.investigate(healthy_run(tmp_path), share_with_provider=share))
        for number in itertools.count():
            job = await lab.enqueue(tmp_path, share_with_provider=share, budgets={"max_searches": 100 + number})
            try:
                with crash_at(number):
                    await lab.do("process", job)
                break
            except Crash:
                before = entries(job.id)
            ran.clear()
            await lapse(lab)
            done = await lab.do("process", job)
            if before[-1].kind == "asked":
                assert (done.status, done.stop_reason) == ("blocked", "uncertain_request")
                done, uncertain = await lab.do("process", await lab.do("retry", job)), uncertain + 1
            report = await lab.report(done)
            assert all(report[key] == expected[key] for key in ("status", "claims", "analyses", "summary"))
            assert entries(job.id)[: len(before)] == before
            assert not set(ran) & set(receipts(before))
            check_accounts(done, entries(job.id))
    assert number > 8
    assert uncertain == (3 if share else 0)


async def test_a_step_is_tried_three_times_unasked(tmp_path):
    async with open_lab() as lab:
        job = await lab.enqueue(healthy_run(tmp_path))
        for _ in range(3):
            await crash(lab, job, 1)
            await lapse(lab)
        assert (await lab.do("process", job)).stop_reason == "repeated_interruption"
        assert (await lab.do("process", await lab.do("retry", job))).status == "completed"


async def test_interrupted_time_is_charged_and_idle_time_is_not(tmp_path, monkeypatch):
    now = time.time
    async with open_lab() as lab:
        job = await lab.enqueue(healthy_run(tmp_path))
        await crash(lab, job, 2)
        with monkeypatch.context() as a_day_later:
            a_day_later.setattr(time, "time", lambda: now() + 86400)
            done = await lab.do("process", job)
        assert done.status == "completed"
        assert 15 <= done.usage["active_seconds"] < 60

        job = await lab.enqueue(tmp_path, budgets={"max_active_seconds": 10})
        await crash(lab, job, 2)
        monkeypatch.setattr(time, "time", lambda: now() + 86400)
        done = await lab.do("process", job)
        assert (done.status, done.usage["active_seconds"]) == ("budget_exhausted", 10)


@pytest.mark.parametrize("successor", ["blocked", "running"])
async def test_a_frozen_workers_reply_settles_the_account_and_no_more(tmp_path, monkeypatch, successor):
    monkeypatch.setattr(worker, "exclusion_for", lambda runtime: Leases(runtime.database))
    asked, thaw = asyncio.Event(), asyncio.Event()

    async def freeze(conversation):
        asked.set()
        await thaw.wait()
        return [PLAN, PLAN]

    async def late_reply(conversation):
        thaw.set()
        await first.services.servicers["investigation"].aclose()
        return WRAP_UP

    script = [late_reply if successor == "running" else WRAP_UP]
    async with open_lab(ScriptedModel([freeze])) as first, open_lab(ScriptedModel(script)) as second:
        job = await first.enqueue(healthy_run(tmp_path), share_with_provider=True)
        working = asyncio.create_task(first.do("process", job))
        await asked.wait()
        drain = second.peers.investigation.drain_investigations
        assert not (await drain(DrainInvestigationsRequest(), OWNER)).investigations
        await alter(second, lease_until=time.time())
        assert len((await drain(DrainInvestigationsRequest(), OWNER)).investigations) == 1
        assert (await second.do("process", job)).stop_reason == "uncertain_request"
        if successor == "blocked":
            await late_reply(None)
            settled = await working
            assert (settled.status, settled.usage["tokens"]) == ("blocked", TOKENS_A_REPLY)
        done = await second.do("process", await second.do("retry", job))
        await working
    assert (done.status, done.usage["tokens"], done.usage["tool_calls"]) == ("completed", 2 * TOKENS_A_REPLY, 4)


async def test_a_deadline_during_a_commit_leaves_the_journal_whole(tmp_path, monkeypatch):
    write = Journal._write

    async def slow(journal, added, *rest):
        result = await write(journal, added, *rest)
        if added and added[0].kind == "called":
            await asyncio.sleep(1)
        return result

    monkeypatch.setattr(Journal, "_write", slow)
    async with open_lab(SteadyModel()) as lab:
        done = await lab.investigate(healthy_run(tmp_path), share_with_provider=True, budgets={"max_active_seconds": 1})
    assert done.status == "budget_exhausted"
    check_accounts(done, entries(done.id))


@contextmanager
def no_file_beyond(size):
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.embedded
@pytest.mark.parametrize("room", [0, 60_000, 150_000, 250_000])
async def test_a_full_disk_is_a_visible_failure_and_loses_nothing(tmp_path, room):
    async with open_lab() as lab:
        job = await lab.enqueue(healthy_run(tmp_path))
        log = lab.services.runtime.settings.home / "isaes.db-wal"
        with no_file_beyond(log.stat().st_size + room):
            try:
                told = (await lab.do("process", job)).next_step
            except StorageFailure as error:
                told = str(error)
    assert "The database failed" in told
    assert query("PRAGMA integrity_check") == [("ok",)]
    async with open_lab() as lab:
        if (done := await lab.do("process", job)).status == "failed":
            done = await lab.do("process", await lab.do("retry", job))
    assert done.status == "completed"
    check_accounts(done, entries(job.id))


async def test_lost_evidence_fails_the_job_and_does_not_leave_it_running(tmp_path):
    async with open_lab() as lab:
        job = await lab.enqueue(healthy_run(tmp_path))
        await alter(lab, view_sha256="0" * 64)
        failed = await lab.do("process", job)
    assert (failed.status, failed.stop_reason, failed.partial_report) == ("failed", "storage_failure", "")
    assert "No partial report" in failed.next_step
