"""What an operator sees of a service: its probes, metrics and log, its bound on work, and how it stops."""

import asyncio
import json
from contextlib import suppress

import httpx
import pytest

from isaes.cli.client import Client
from isaes.cli.wiring import OWNER
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest
from tests.support.cluster import SECRET, free_port, process, until
from tests.support.commands import ISAES, query
from tests.support.lab import WRAP_UP, Lab, ScriptedModel, open_lab
from tests.support.runs import healthy_run

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("command", [["service", "investigation"], ["serve", "--port", "0"]], ids=["service", "serve"])
async def test_a_server_is_monitored_and_stops_cleanly(command, nats_url, tmp_path):
    monitor, log = f"127.0.0.1:{free_port()}", tmp_path / "log"
    (tmp_path / "secret").write_text(f"{SECRET}\n")
    settings = {
        "PF_ISAES_LISTEN": f"127.0.0.1:{free_port()}",
        "PF_ISAES_MONITOR_LISTEN": monitor,
        "PF_ISAES_NATS_URL": nats_url,
        "PF_ISAES_ACTOR_SECRET_FILE": str(tmp_path / "secret"),
        "PYTHONPROFILEIMPORTTIME": "1",
    }
    with (
        process([ISAES, *command], log, **settings) as server,
        httpx.Client(base_url=f"http://{monitor}", trust_env=False, timeout=60) as web,
    ):

        def ready():
            assert server.poll() is None, log.read_text()[-2000:]
            with suppress(httpx.TransportError):
                return web.get("/readyz").is_success

        await until(ready)
        await until(lambda: web.get("/healthz").is_success)
        await until(lambda: 'isaes_investigations{status="queued"} 0' in web.get("/metrics").text)
        if "service" in command:
            await until(lambda: "isaes_broker_connected 1" in web.get("/metrics").text)
    assert server.returncode == 0
    assert "opentelemetry.sdk" not in log.read_text()
    if "service" in command:
        lines = [json.loads(line) for line in log.read_text().splitlines() if not line.startswith("import time:")]
        assert (lines[-1]["service"], lines[-1]["message"]) == ("investigation", "Stopped.")


async def test_a_full_replica_takes_turns_between_projects(tmp_path):
    taken, go_on = [], asyncio.Event()

    async def reply(conversation):
        taken.append(running())
        await go_on.wait()
        return WRAP_UP

    def running():
        return sorted(project for (project,) in query("SELECT project FROM investigations WHERE status = 'running'"))

    async with open_lab(ScriptedModel([reply] * 4), investigations_at_once=2) as lab:
        for number, project in enumerate(["large", "large", "large", "small"]):
            actor = Actor(user=OWNER.user, project=project, role="admin")
            theirs = Lab(lab.services, Client(lab.peers, actor))
            run = await theirs.client.import_run(
                *await theirs.adopt(healthy_run(tmp_path / f"run-{number}", seed=number), share_with_provider=True)
            )
            await lab.peers.investigation.enqueue_investigation(EnqueueInvestigationRequest(run_id=run.id), actor)
        supervising = asyncio.create_task(lab.services.servicers["investigation"].supervise())
        try:
            await until(lambda: len(taken) == 2)
            assert running() == ["large", "small"]
        finally:
            go_on.set()
        await until(lambda: query("SELECT count(*) FROM investigations WHERE status = 'completed'") == [(4,)])
        supervising.cancel()
    assert max(map(len, taken)) == 2
