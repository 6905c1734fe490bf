"""The fault run: investigations on two replicas, with each part of the cluster broken in turn. `make faults`."""

import asyncio
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import nats

from isaes.cli.wiring import OWNER
from isaes.investigation.entries import ENTRY
from isaes.investigation.journal import LEASE_SECONDS
from isaes.runtime.events import emit
from isaes.runtime.messages import from_json
from isaes.runtime.postgres import open_postgres
from isaes.sdk.errors import Unavailable
from isaes_protos.investigation.v1.investigation_pb2 import (
    GetInvestigationRequest,
    InvestigationId,
    InvestigationQueued,
)
from isaes_protos.policy.v1.policy_pb2 import Policy
from isaes_protos.presentation.v1.presentation_pb2 import ReportReady
from isaes_protos.workflow.v1.workflow_pb2 import RunCompleted
from tests.support.fleet import Provider, case, fleet
from tests.support.recovery import ROUNDS, check_accounts

INVESTIGATIONS = 100
BOUND_SECONDS = 900
# Room for one lost request and no more, so that a repeated call would also break a budget.
POLICY = {"enabled": True, "share_with_provider": True, "budgets": {"max_provider_calls": len(ROUNDS) + 1}}
JOURNAL = "SELECT investigation_id, sequence, entry FROM journal ORDER BY 1, 2"


def main(count):
    folder = Path(tempfile.mkdtemp(prefix="faults-"))
    print(f"Logs are in {folder}, and stay there if the run fails.", flush=True)
    with Provider(ROUNDS, seconds=0.5) as provider, fleet(provider, 2, folder) as cluster:
        asyncio.run(asyncio.wait_for(_run(cluster, provider, count), BOUND_SECONDS))
    shutil.rmtree(folder)


async def _run(cluster, provider, count):
    await cluster.listening()
    faults = {f"kill {name}": partial(_kill, name) for name in cluster.listen if name != cluster.replicas[1]}
    faults |= {
        "crash PostgreSQL for longer than a lease": _crash_postgres,
        "wipe the stream": _wipe_stream,
        "repeat every event": _repeat_events,
        "freeze a worker past its lease": _freeze,
    }
    began, acknowledged, seen = time.monotonic(), {}, set()
    async with cluster.client() as client:
        workflow = await client.open_workflow(case(cluster.folder, 0))
        await client.adopt_policy(workflow, from_json(POLICY, Policy))

        async def submit(number):
            run = case(cluster.folder, number)
            acknowledged[f"case-{number}"] = (await _patiently(client.import_run, workflow, run)).id

        for wave, (name, fault) in enumerate(faults.items()):
            asked = provider.asked.total()
            submitting = asyncio.gather(*map(submit, range(wave, count, len(faults))))
            # The fault strikes when the first of the wave are with the provider and the last are still on their way.
            await _until(lambda asked=asked: provider.asked.total() > asked + 1)
            seen.update(cluster.query(JOURNAL))
            print(f"{time.monotonic() - began:4.0f} s  {name}; {dict(_statuses(cluster))}", flush=True)
            await fault(cluster)
            await submitting

        settled = partial(_until, lambda: _at_rest(cluster, count))
        await settled()
        stopped = cluster.query("SELECT id, stop_reason, next_step FROM investigations WHERE status != 'completed'")
        assert not [job for job in stopped if job[1] != "uncertain_request"], stopped
        for job, *_ in stopped:
            await client.peers.investigation.retry_investigation(InvestigationId(id=job), OWNER)
        await settled()
        await _check(cluster, client, provider, acknowledged, seen, retried={job for job, *_ in stopped})
    print(
        f"All {count} completed in {time.monotonic() - began:.0f} s: {count - len(stopped)} unaided, {len(stopped)} "
        f"after one retry of a request in flight. The provider had {provider.asked.total()} requests."
    )


async def _check(cluster, client, provider, acknowledged, seen, retried):
    assert _statuses(cluster) == {"completed": len(acknowledged)}
    assert not provider.violations
    assert all(running.poll() is None for running in cluster.processes.values()), "a process ended by itself"
    jobs, journal = cluster.query("SELECT run_name, run_id, id FROM investigations"), cluster.query(JOURNAL)
    assert {name: run for name, run, _ in jobs} == acknowledged
    assert seen <= set(journal), "a committed entry was lost or changed"
    for name, _, job in jobs:
        entries = [ENTRY.validate_json(entry) for owner, _, entry in journal if owner == job]
        kinds = Counter(entry.kind for entry in entries)
        done = await client.peers.investigation.get_investigation(GetInvestigationRequest(id=job), OWNER)
        check_accounts(done, entries)
        sent = sum(provider.asked[name, number] for number in range(len(ROUNDS)))
        assert kinds["replied"] == len(ROUNDS) <= sent <= kinds["asked"] == len(ROUNDS) + (job in retried), job
        assert "report.json" in await client.reports(done)  # Each file is checked against its hash.


async def _kill(name, cluster):
    cluster.kill(name)
    await asyncio.sleep(2)
    cluster.start(name)
    await cluster.listening(name)


async def _crash_postgres(cluster):
    cluster.postgres.crash()
    await asyncio.sleep(LEASE_SECONDS + 3)
    cluster.postgres.start()
    await asyncio.to_thread(cluster.postgres.wait)


async def _wipe_stream(cluster):
    async with await nats.connect(cluster.nats_url) as connection:
        streams = await connection.jetstream().streams_info()
        assert streams
        for stream in streams:
            await connection.jetstream().delete_stream(stream.config.name)


async def _repeat_events(cluster):
    events = [
        (event, run)
        for job, run in cluster.query("SELECT id, run_id FROM investigations")
        for event in (RunCompleted(run_id=run), ReportReady(run_id=run), InvestigationQueued(investigation_id=job))
    ]
    database = open_postgres(cluster.database_url)
    await database.write(lambda connection: [emit(connection, event, OWNER, run) for event, run in events])
    database.close()


async def _freeze(cluster):
    """Each replica in turn, until one had work in hand and lost it to the other."""
    fences = "SELECT id, fence FROM investigations WHERE status = 'running'"
    for name in cluster.replicas:
        cluster.processes[name].send_signal(signal.SIGSTOP)
        held, deadline = dict(cluster.query(fences)), time.monotonic() + LEASE_SECONDS + 40

        def taken_over(held=held):
            now = dict(cluster.query("SELECT id, fence FROM investigations"))
            return any(now[job] > fence for job, fence in held.items())

        await asyncio.sleep(LEASE_SECONDS)
        await _until(lambda deadline=deadline: taken_over() or time.monotonic() > deadline)
        cluster.processes[name].send_signal(signal.SIGCONT)
        if taken_over():
            return
    raise AssertionError("No frozen worker's investigation was taken over.")


def _statuses(cluster):
    return Counter(status for (status,) in cluster.query("SELECT status FROM investigations"))


def _at_rest(cluster, count):
    statuses = _statuses(cluster)
    busy = statuses["queued"] or statuses["running"] or cluster.query("SELECT 1 FROM outbox")
    return statuses.total() >= count and not busy


async def _patiently(call, *arguments):
    """What was not acknowledged is sent again, as its user would."""
    while True:
        try:
            return await call(*arguments)
        except Unavailable:
            await asyncio.sleep(0.5)


async def _until(condition):
    while not condition():  # noqa: ASYNC110 - it watches other processes
        await asyncio.sleep(0.2)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else INVESTIGATIONS)
