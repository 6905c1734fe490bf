import json
import os
import re
import shutil
import ssl
import subprocess
import sys

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.conftest import ROOT
from tests.support.cluster import SECRET, cluster
from tests.support.commands import isaes
from tests.support.server import (
    INVESTIGATIONS,
    WORKFLOWS,
    eventually,
    furnish,
    ok,
    open_workflow,
    samples,
    serve,
    upload,
)


def test_the_documented_examples_run(tmp_path, program):
    for name in ("curl", "jq", "zip"):
        program(name, name)
    program("grpcurl", "grpcurl (or take it from conda-forge)")
    page = (ROOT / "docs/api.md").read_text()
    shell, python = (re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL) for language in ("sh", "python"))
    shutil.copytree(ROOT / "examples/orbit/run", tmp_path / "run")
    with serve(tmp_path / "home") as server:
        env = os.environ | {"SERVER": server.url, "GRPC": server.grpc, "PF_ISAES_HOME": str(server.home)}

        def run(*command, **more):
            done = subprocess.run(command, cwd=tmp_path, env=env | more, capture_output=True, text=True, timeout=90)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        said = run("bash", "-euo", "pipefail", "-c", "\n".join(shell))
        assert " completed " in run(sys.executable, "-c", *python, TOKEN=server.token)
    for expected in ("event: end", "isaes.policy.v1.PolicyService", '"SERVING"', '"sequence": "'):
        assert expected in said
    assert "energy" in (tmp_path / "report.html").read_text()


def test_both_ports_speak_tls(tmp_path, program):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl", "openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    with (
        serve(tmp_path / "home", PF_ISAES_TLS_CERTIFICATE=str(certificate), PF_ISAES_TLS_KEY=str(key)) as server,
        server.client(verify=ssl.create_default_context(cafile=certificate)) as client,
        grpc.secure_channel(server.grpc, grpc.ssl_channel_credentials(certificate.read_bytes())) as channel,
    ):
        assert "Secure" in client.post("/api/session", json={"code": server.token}).headers["set-cookie"]
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert answer.status == answer.SERVING


def test_a_flood_is_throttled_and_locks_nobody_else_out(tmp_path):
    with serve(tmp_path, PF_ISAES_REQUESTS_PER_SECOND="2") as server, server.client("wrong") as stranger:
        assert {stranger.get(WORKFLOWS).status_code for _ in range(10)} == {401, 429}
        with server.client() as owner:
            answers = [owner.get(WORKFLOWS) for _ in range(30)]
        assert answers[0].status_code == 200
        assert {each.headers.get("retry-after") for each in answers if each.status_code == 429} == {"1"}
        assert ok(stranger.get("/readyz"))["grpc_port"] == int(server.grpc.rpartition(":")[2])
        taken = isaes("serve", "--port", server.url.rpartition(":")[2])
        assert (taken.returncode, "cannot listen" in taken.stderr) == (2, True)


def test_work_accepted_before_a_shutdown_is_finished_after_it(tmp_path):
    with serve(tmp_path) as server, server.client() as owner:
        workflow = open_workflow(owner, "restarted", enabled=True)
        for seed in range(2):
            ok(upload(owner, workflow, {"samples.csv": samples(seed)}))
    with serve(tmp_path) as server, server.client() as owner:
        eventually(
            lambda: [it["status"] for it in ok(owner.get(INVESTIGATIONS))["investigations"]] == ["completed"] * 2
        )


def test_the_gateway_runs_as_its_own_process(tmp_path, nats_url, monkeypatch):
    monkeypatch.setenv("PF_ISAES_HOME", str(tmp_path / "home"))
    with cluster(nats_url, tmp_path) as addresses:
        settings = {"PF_ISAES_PEERS": json.dumps(addresses), "PF_ISAES_ACTOR_SECRET": SECRET}
        ports = {"PF_ISAES_LISTEN": "127.0.0.1:0", "PF_ISAES_REST_PORT": "0"}
        with serve(tmp_path / "home", ("service", "gateway"), **settings, **ports) as server:
            with server.client("") as stranger:
                eventually(lambda: stranger.get("/readyz").status_code == 200)
            with server.client() as owner:
                assert furnish(owner, "clustered")["investigation"]["artifacts"]
