"""What a user of any deployment does: sends a run, has a model write code for it, and verifies the bundle."""

import json
import re
import subprocess
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from unittest.mock import patch

import grpc

from isaes_protos.investigation.v1 import investigation_pb2 as investigations
from isaes_protos.investigation.v1.investigation_pb2_grpc import InvestigationServiceStub
from isaes_protos.policy.v1 import policy_pb2 as policies
from isaes_protos.policy.v1.policy_pb2_grpc import PolicyServiceStub
from isaes_protos.workflow.v1 import workflow_pb2 as workflows
from isaes_protos.workflow.v1.workflow_pb2_grpc import WorkflowServiceStub
from tests.sandboxes.test_generated import TREND, generate
from tests.support.chat_server import ChatServer
from tests.support.commands import isaes
from tests.support.lab import PLAN, PRESENT
from tests.support.runs import healthy_run
from tests.support.server import eventually

ADDRESS = "10.90.0.1"
"""On the loopback device of the tests' own network namespace, where its containers can reach it."""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


@contextmanager
def scripted_model():
    """Yields the settings of a model that investigates twice."""

    def conclude(request):
        name = json.loads(request["messages"][-1]["content"])["id"]
        claim = {"claim": f"The mean is {{{{{name}.mean}}}}.", "assessment": "supports", "rationale": "A fit."}
        finish = ("investigate_finish", {"summary": "It is level."})
        return [("investigate_assess", claim | {"analyses": [name]}), PRESENT, finish]

    def listen(_, handler):
        return ThreadingHTTPServer((ADDRESS, 0), handler)

    with patch("tests.support.chat_server.ThreadingHTTPServer", listen):
        model = ChatServer([[PLAN, generate(TREND)], conclude] * 2)
    with model:
        url = model.url.replace("127.0.0.1", ADDRESS)
        yield {"PF_AI_PROVIDER": "openai-compatible", "PF_AI_MODEL": "scripted", "PF_AI_BASE_URL": url}


def first_user(*admin):
    """The steps of docs/cluster.md. Gives a token."""
    run(*admin, "organisation", "add", "uni")
    run(*admin, "organisation", "ai", "uni", "--on", "--installation-model")
    run(*admin, "project", "add", "plasma", "uni")
    run(*admin, "user", "add", "analyst", input="a password of the tests\n")
    run(*admin, "member", "set", "plasma", "analyst", "admin")
    return re.search(r"isaes_\S+", run(*admin, "token", "create", "analyst", "plasma"))[0]


def submit_by_rest(server, token, folder):
    command = partial(isaes, PF_ISAES_SERVER=server, PF_ISAES_TOKEN=token)
    for arguments in (
        ("policy", "set", "--share", "--allow", "code"),
        ("submit", healthy_run(folder / "run"), "--wait", "--out", folder / "out"),
    ):
        done = command(*arguments, "--workflow", "rest")
        assert done.returncode == 0, done.stdout + done.stderr
    return folder / "out" / "report.zip"


def submit_by_grpc(address, token, folder):
    call = {"metadata": [("authorization", f"Bearer {token}")], "timeout": 300}
    with grpc.insecure_channel(address) as channel:
        flows, cases = WorkflowServiceStub(channel), InvestigationServiceStub(channel)
        workflow = flows.OpenWorkflow(workflows.OpenWorkflowRequest(key="grpc", name="grpc"), **call)
        policy = policies.Policy(enabled=True, share_with_provider=True, allow_generated_code=True)
        PolicyServiceStub(channel).SetPolicy(
            policies.SetPolicyRequest(workflow_id=workflow.id, expected_revision=0, policy=policy), **call
        )
        parts = [workflows.ImportRunRequest(header=workflows.RunHeader(workflow_id=workflow.id, name="run"))]
        for file in healthy_run(folder / "run").iterdir():
            parts.append(workflows.ImportRunRequest(part=workflows.FilePart(name=file.name, data=file.read_bytes())))
        sent = flows.ImportRun(iter(parts), **call)

        def ended():
            """Nobody asks for it: the event that the run sent through NATS starts it."""
            listed = cases.ListInvestigations(investigations.ListInvestigationsRequest(), **call).investigations
            return [each for each in listed if each.run_id == sent.id and each.status not in ("queued", "running")]

        [case] = eventually(ended, 300)
        assert case.status == "completed", case
        chunks = cases.ReadArtifact(investigations.ReadArtifactRequest(id=case.id, name="report.zip"), **call)
        (folder / "report.zip").write_bytes(b"".join(chunk.data for chunk in chunks))
    return folder / "report.zip"


def check_bundle(bundle, sandbox):
    verified = isaes("verify", bundle)
    assert verified.returncode == 0, verified.stdout + verified.stderr
    with zipfile.ZipFile(bundle) as archive:
        text = archive.read("report.json").decode()
    assert json.loads(text)["usage"]["executions"] == 1
    assert re.search(r"The mean is [45]\.\d", text)
    assert re.search(rf'"sandbox": ?"{sandbox}"', text)
