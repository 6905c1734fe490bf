import asyncio
import json
import os
import re
import subprocess
import threading
from pathlib import Path

import pytest

from isaes import AutonomyService
from isaes.sdk.errors import BadInput, Conflict, Denied, NotFound, Unavailable
from tests.support.chat_server import ChatServer, HttpError
from tests.support.cluster import free_port
from tests.support.commands import ISAES, isaes, launch, provider_settings
from tests.support.lab import PLAN
from tests.support.runs import healthy_run

ROOT = Path(__file__).parents[2]


@pytest.fixture
def serve(monkeypatch):
    started = []

    def start():
        started.append(launch("serve", "--port", 0, "--grpc-port", 0))
        url = re.search(r"http://\S+", started[-1].stdout.readline())
        assert url, started[-1].stderr.read()
        monkeypatch.setenv("PF_ISAES_SERVER", url[0])
        return url[0]

    yield start
    for server in started:
        server.kill()
        server.communicate()


def example(page, heading, language):
    return re.search(rf"{heading}\n.*?```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_python_example_runs_inside_a_running_event_loop(monkeypatch, capsys):
    async def cell():
        exec(example("python.md", "# Python", "python"), {})

    monkeypatch.chdir(ROOT)
    asyncio.run(cell())
    assert capsys.readouterr().out.startswith("completed ")


def test_the_submit_example_runs_against_a_server_and_makes_one_investigation(serve, tmp_path):
    url, settings = serve(), {"TMPDIR": str(tmp_path), "PATH": f"{Path(ISAES).parent}:{os.environ['PATH']}"}
    script = example("commands.md", "## Submitting runs", "sh")
    done = subprocess.run(["sh", "-ec", script], cwd=ROOT, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "max_tool_calls=80" in done.stdout
    assert json.loads((tmp_path / "orbit" / "report.json").read_text())["status"] == "completed"
    with AutonomyService() as service:
        workflow_id = service.workflow("orbits")["id"]
        service.set_policy(workflow_id, {"enabled": True}, 1)
        service.import_run(ROOT / "examples/orbit/run", workflow="orbits")
    token = (Path(os.environ["PF_ISAES_HOME"]) / "token").read_text()
    elsewhere = {"PF_ISAES_HOME": str(tmp_path / "unused"), "PF_ISAES_TOKEN": token, "PF_ISAES_SERVER": ""}
    [only] = json.loads(isaes("list", "--json", "--server", url, **elsewhere).stdout)
    assert (only["policy_revision"], (tmp_path / "unused").exists()) == (1, False)


@pytest.mark.parametrize("on_server", [False, True])
def test_control_and_refusals_are_the_same_here_and_on_a_server(on_server, serve, tmp_path, monkeypatch):
    asked, answer = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        answer.wait(30)
        return [PLAN]

    refusal = HttpError(401, {"error": {"message": "Bad key."}})
    with ChatServer([slow, refusal, refusal]) as model:
        for name, value in provider_settings(model).items():
            monkeypatch.setenv(name, value)
        with AutonomyService(serve() if on_server else None) as service:
            run = service.import_run(healthy_run(tmp_path / "run"))
            assert service.list() == []
            policy = {"enabled": True, "share_with_provider": True}
            service.set_policy(run["workflow_id"], policy, 0)
            with pytest.raises(Conflict):
                service.set_policy(run["workflow_id"], policy, 0)
            with pytest.raises(BadInput, match="true or false"):
                service.set_policy(run["workflow_id"], {"enabled": "yes"}, 1)
            for absent in ("inv-0", "", "..", "a/b?c"):
                with pytest.raises(NotFound):
                    service.get(absent)

            job = service.enqueue(run["id"])["id"]
            assert asked.wait(30)
            assert service.pause(job)["requested"] == "pause"
            answer.set()
            paused = service.process(job)
            assert json.loads(service.artifact(job, paused["artifacts"][0]["name"]))["status"] == "paused"
            service.resume(job)
            assert service.process(job)["status"] in ("blocked", "failed")
            service.retry(job)
            assert (service.process(job)["attempts"], len(model.requests)) == (3, 3)
            service.cancel(job)
            assert service.process(job)["status"] == "cancelled"


def test_a_run_is_the_same_run_whichever_way_it_comes_in(serve, tmp_path, monkeypatch):
    folder = healthy_run(tmp_path / "run")
    (folder / "sub").mkdir()
    (folder / "sub" / 'é "x"; 100%.csv').write_text("a,b\r\n1,2\r\n")
    (folder / "empty.log").touch()
    (folder / "traj.xtc").write_bytes(b"bulk")
    (folder / "isaes.toml").write_text('question = "Stable?"\n')
    (note := tmp_path / "note.txt").write_text("A note.")
    with AutonomyService(serve()) as there, AutonomyService("") as here:
        sent, kept = (each.import_run(folder, materials=[f"method={note}"]) for each in (there, here))
        assert sent == kept


def test_submit_says_so_when_the_policy_is_off(tmp_path):
    done = isaes("submit", healthy_run(tmp_path / "run"), "--wait", "--out", tmp_path / "out")
    assert (done.returncode, "isaes policy set" in done.stderr) == (21, True)


@pytest.mark.parametrize(
    ("server", "token", "error", "words"),
    [
        ("http://isaes.invalid", "secret", BadInput, "unencrypted"),
        ("http://127.0.0.1.invalid", None, BadInput, "unencrypted"),
        ("https://isaes.invalid", None, Denied, "Set PF_ISAES_TOKEN"),
        ("https://me:secret@isaes.invalid", "secret", BadInput, "plain URL"),
        ("isaes.invalid:8040", "secret", BadInput, "plain URL"),
        ("https://isaes.invalid", "two\nlines", Denied, "spaces"),
    ],
)
def test_a_token_goes_nowhere_unsafe(server, token, error, words, monkeypatch):
    monkeypatch.setattr("isaes.cli.remote.RestChannel", lambda *_, **__: pytest.fail("A channel was opened."))
    (Path(os.environ["PF_ISAES_HOME"]) / "token").write_text("local")
    with pytest.raises(error, match=words):
        AutonomyService(server, token=token)


def test_a_server_that_is_not_running_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with AutonomyService(url, token="any") as service, pytest.raises(Unavailable, match="did not answer"):
        service.list()
