"""`isaes serve` as a user starts it, and a REST client for it."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.commands import ISAES

WORKFLOWS = "/api/assistant/workflows"
REPORTS = f"{WORKFLOWS}/reporting/reports"
AUTONOMY = f"{WORKFLOWS}/reporting/autonomy"
INVESTIGATIONS = f"{AUTONOMY}/investigations"
UNTHROTTLED = {"PF_ISAES_REQUESTS_PER_SECOND": "1000000"}


@dataclass
class Server:
    url: str
    grpc: str
    home: Path
    process: subprocess.Popen

    @property
    def token(self):
        return (self.home / "token").read_text().strip()

    def client(self, token=None, verify=False):
        """With the owner's token unless another is given; the empty one is anonymous."""
        token = self.token if token is None else token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, verify=verify, trust_env=False)


def environment(home, **settings):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PF_AI_", "PF_ISAES_"))}
    return clean | {"PF_ISAES_HOME": str(home)} | settings


@contextmanager
def serve(home, command=("serve", "--port", "0", "--grpc-port", "0"), **settings):
    env = environment(home, **settings)
    with subprocess.Popen([ISAES, *command], stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            said = re.search(r"REST at (\S+) and gRPC at (\S+)", process.stdout.readline())
            assert said, "The server did not start."
            yield Server(said[1], said[2], home, process)
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def open_workflow(client, name, **policy):
    workflow = ok(client.post(WORKFLOWS, json={"key": name, "name": name}))["id"]
    if policy:
        ok(client.put(f"{AUTONOMY}/workflows/{workflow}/policy", json={"expected_revision": 0, "policy": policy}))
    return workflow


def upload(client, workflow, files, kind="runs", **fields):
    parts = [("file", (name, content)) for name, content in files.items()]
    return client.post(f"{WORKFLOWS}/{workflow}/{kind}", files=parts, data=fields)


def samples(seed=0):
    from tests.support.runs import noisy

    return ("time,pressure\n" + "".join(f"{row},{value}\n" for row, value in enumerate(noisy(seed, 500)))).encode()


def eventually(look, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def furnish(client, name):
    """One record of each kind, by kind."""
    workflow = open_workflow(client, name, enabled=True)
    program = {"isaes.toml": b'program = ["python", "solve.py"]\n', "solve.py": f"# {name}".encode()}
    version = ok(upload(client, workflow, program, "versions"))
    run = ok(upload(client, workflow, {"samples.csv": samples()}, question=f"Is {name} steady?"))
    queued = ok(client.post(INVESTIGATIONS, json={"run_id": run["id"]}))
    investigation = ok(client.post(f"{INVESTIGATIONS}/{queued['id']}/process"))
    assert investigation["status"] == "completed"
    report = ok(client.get(f"{REPORTS}/{investigation['report_id']}"))
    read, of_report = {"report_sha256": report["sha256"]}, f"{REPORTS}/{report['id']}"
    said = {"kind": "interpretation", "commentary": f"{name} is steady.", "evidence": ["samples.csv"]}
    proposal = ok(client.post(f"{of_report}/proposals", json=read | said))
    ok(client.post(f"{REPORTS}/proposals/{proposal['id']}/approve", json={}))
    return {
        "proposal": proposal,
        "revision": ok(client.post(f"{REPORTS}/proposals/{proposal['id']}/apply", json={})),
        "view": ok(client.post(f"{of_report}/views", json=read | {"name": name, "state": {}})),
        "workflow": {"id": workflow},
        "version": version,
        "run": run,
        "report": report,
        "investigation": investigation,
    }
