"""`isaes doctor`."""

import json

import pytest

from isaes.cli.doctor import doctor_command
from tests.support.chat_server import ChatServer, HttpError
from tests.support.commands import isaes, provider_settings

KEY = "sk-doctor-0123456789abcdef"


@pytest.fixture
def doctor(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")

    def run(probe=False, **settings):
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        code, printed = doctor_command(probe, True), capsys.readouterr()
        assert KEY not in printed.out + printed.err
        return code, {check["name"]: check for check in json.loads(printed.out)["checks"]}

    return run


def test_it_tries_everything_and_sends_nothing(doctor, bubblewrap):
    with ChatServer([]) as server:
        code, checks = doctor(PF_AI_API_KEY=KEY, **provider_settings(server))
    assert (code, server.requests) == (0, [])
    assert {checks[name]["status"] for name in ("store", "export html", "sandbox bubblewrap", "provider")} == {"pass"}
    assert checks["sandbox docker"]["status"] == "absent"


def test_each_fault_has_a_remedy(doctor, tmp_path):
    (tmp_path / "isaes.db").write_text("not a database" * 100)
    code, checks = doctor(
        PF_ISAES_HOME=str(tmp_path), PF_ISAES_SANDBOX="docker", PF_AI_PROVIDER=KEY, PF_AI_MODEL="m", PF_AI_API_KEY=KEY
    )
    failed = [name for name, check in checks.items() if check["status"] == "fail" and check["remedy"]]
    assert (code, failed) == (1, ["store", "sandbox docker", "provider"])


def test_bad_settings_are_a_finding():
    printed = isaes("doctor", PF_ISAES_SANDBOX_JOBS="many")
    assert printed.returncode == 1
    assert "sandbox_jobs" in printed.stdout


def obey(request):
    return [("confirm", {"word": request["tools"][0]["function"]["description"].split()[-1].rstrip(".")})]


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        (obey, "pass", "called the tool"),
        ("I have no tools.", "fail", "drops the tools"),
        (HttpError(401, {"error": {"message": f"Bad key {KEY}"}}), "fail", "PF_AI_API_KEY"),
    ],
)
def test_the_probe_makes_one_request(doctor, reply, status, words):
    with ChatServer([reply]) as server:
        _, checks = doctor(True, PF_AI_API_KEY=KEY, **provider_settings(server))
    assert (len(server.requests), checks["probe"]["status"]) == (1, status)
    assert words in checks["probe"]["detail"] + checks["probe"]["remedy"]
