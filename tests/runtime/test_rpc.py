"""Calls between services over real gRPC."""

import asyncio
import json
import logging
import subprocess
import threading
from contextlib import aclosing, asynccontextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from isaes.runtime import logs, rpc
from isaes.runtime.channel import Peers
from isaes.runtime.events import Dispatcher, emit
from isaes.runtime.patience import PatientChannel
from isaes.runtime.peer_tls import peer_tls
from isaes.runtime.records import open_records
from isaes.runtime.settings import Settings
from isaes.runtime.tracing import export_to, span
from isaes.sdk.errors import BadInput, IsaesError, Unavailable
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import GetPolicyRequest, PolicyRevision
from isaes_protos.workflow.v1.workflow_pb2 import RunCompleted
from tests.support.cluster import SECRET, free_port, until

pytestmark = pytest.mark.anyio
TOKENS = rpc.ActorTokens(SECRET)


class Replica:
    """Answers with its own number, after its work."""

    def __init__(self, number=1, work=None):
        self.number, self.work, self.calls = number, work, 0

    def __getattr__(self, _):
        return self.answer

    async def answer(self, request, actor):
        self.calls += 1
        if self.work:
            await self.work()
        return PolicyRevision(revision=self.number)

    def at(self, address, tls=None, grace_seconds=10):
        return rpc.serving("policy", self, address, TOKENS, tls, grace_seconds)


@asynccontextmanager
async def caller(address, tls=None, patient=True):
    async with aclosing(rpc.GrpcChannel({"policy": address}, TOKENS, tls)) as channel, asyncio.timeout(60):
        policy = Peers.over(PatientChannel(channel) if patient else channel).policy

        async def call():
            return (await policy.get_policy(GetPolicyRequest(), Actor())).revision

        yield call


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


async def test_calls_spread_over_replicas_and_leave_one_that_stops(address):
    other = f"127.0.0.1:{free_port()}"
    async with Replica(1).at(address), caller(f"ipv4:{address},{other}") as call:
        async with Replica(2).at(other):
            while {await call() for _ in range(2)} != {1, 2}:
                pass
            assert sorted([await call() for _ in range(6)]) == [1, 1, 1, 2, 2, 2]
        assert {await call() for _ in range(4)} == {1}


async def test_a_call_that_was_cut_off_is_answered_after_the_restart(address, monkeypatch):
    monkeypatch.setattr(rpc, "TOKEN_SECONDS", 2)
    first = Replica(1, asyncio.Event().wait)
    async with caller(address) as call:
        async with first.at(address, grace_seconds=0):
            answer = asyncio.create_task(call())
            await until(lambda: first.calls)
        await asyncio.sleep(2.5)  # Longer than a token lasts.
        async with Replica(2).at(address):
            assert await answer == 2


async def test_a_stopping_service_finishes_its_calls(address):
    slow = Replica(1, lambda: asyncio.sleep(0.3))
    async with caller(address, patient=False) as call:
        async with slow.at(address):
            answer = asyncio.create_task(call())
            await until(lambda: slow.calls)
        assert await answer == 1


async def test_a_fault_is_not_repeated_and_is_logged_with_its_investigation_and_no_secret(address, caplog, monkeypatch):
    async def fail():
        raise ValueError("sk-123, hush@db and old-key")

    given = {
        "PF_AI_API_KEY": "sk-123",
        "database_url": "postgresql://u:hush%40db@h/d",
        "encryption_keys": "new,old-key",
    }
    monkeypatch.setattr(caplog.handler, "formatter", logs.JsonLines("policy", Settings(**given)))
    broken = Replica(1, fail)
    async with broken.at(address), caller(address) as call:
        token = logs.investigation_id.set("inv-7")
        with caplog.at_level(logging.ERROR), pytest.raises(IsaesError, match="ValueError was raised"):
            await call()
        logs.investigation_id.reset(token)
    line = json.loads(caplog.text)
    assert broken.calls == 1
    assert (line["service"], line["level"], line["investigation_id"]) == ("policy", "error", "inv-7")
    assert line["exception"].endswith("ValueError: [secret], [secret] and [secret]")


async def test_mutual_tls_admits_only_the_authority_s_certificates(address, program, tmp_path, monkeypatch):
    def issue(name, *signer):
        command = [program("openssl", "openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "group:P-256", "-noenc"]
        command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}", *signer]
        subprocess.run([*command, "-keyout", f"{name}.key", "-out", f"{name}.pem"], cwd=tmp_path, check=True)
        files = {"peer_cert": f"{name}.pem", "peer_key": f"{name}.key", "peer_ca": "ca.pem"}
        return peer_tls(Settings(**{key: tmp_path / file for key, file in files.items()}))

    issue("ca")
    policy, gateway = (issue(name, "-CA", "ca.pem", "-CAkey", "ca.key") for name in ("policy", "gateway"))
    async with Replica().at(address, policy):
        async with caller(address, gateway, patient=False) as call:
            assert await call() == 1
        monkeypatch.setattr(rpc, "QUICK_SECONDS", 0.5)
        for stranger in (None, issue("stranger")):
            async with caller(address, stranger, patient=False) as call:
                with pytest.raises(Unavailable):
                    await call()
    with pytest.raises(BadInput, match="needs all of"):
        peer_tls(Settings(peer_ca=tmp_path / "ca.pem"))
    with pytest.raises(BadInput, match="unencrypted key"):
        peer_tls(Settings(peer_ca=tmp_path / "ca.pem", peer_cert=tmp_path / "ca.pem", peer_key=tmp_path / "policy.key"))


async def test_one_trace_follows_a_call_and_its_event(address):
    exported = ExportTraceServiceRequest()

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            exported.MergeFromString(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    async def handle(event, actor): ...

    with HTTPServer(("127.0.0.1", 0), Collector) as collector, open_records(Settings()) as (database, _):
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        emitter = Replica(1, lambda: database.write(lambda db: emit(db, RunCompleted(), Actor(), "run-1")))
        with export_to(f"http://127.0.0.1:{collector.server_port}", "test"):
            async with emitter.at(address), caller(address) as call:
                with span("request"):
                    await call()
            await Dispatcher(database, {RunCompleted: handle}).drain("run-1")
        collector.shutdown()
    spans = {one.name: one for each in exported.resource_spans for scope in each.scope_spans for one in scope.spans}
    assert spans["policy/GetPolicy"].parent_span_id == spans["request"].span_id
    assert spans["run.completed"].parent_span_id == spans["policy/GetPolicy"].span_id
