import json
import signal
import threading

import pytest

from tests.support.chat_server import ChatServer
from tests.support.commands import isaes, launch, provider_settings, query
from tests.support.lab import WRAP_UP
from tests.support.runs import healthy_run


@pytest.mark.parametrize(
    ("signals", "status"),
    [([signal.SIGINT], "paused"), ([signal.SIGTERM], "queued"), ([signal.SIGINT] * 2, "running")],
    ids=["ctrl-c", "sigterm", "ctrl-c-twice"],
)
def test_a_signal_during_a_request(tmp_path, signals, status):
    asked, answer, out = threading.Event(), threading.Event(), tmp_path / "out"

    def slowly(body):
        asked.set()
        answer.wait(60)
        return WRAP_UP

    with ChatServer([slowly, WRAP_UP]) as server:
        settings = provider_settings(server)
        with launch("investigate", healthy_run(tmp_path / "run"), "--share", "--out", out, **settings) as process:
            assert asked.wait(60)
            for number in signals[:1]:
                process.send_signal(number)
                assert any("current call ends" in line for line in process.stderr)
            for number in signals[1:]:
                process.send_signal(number)
                assert process.wait(30) == -signal.SIGINT
            answer.set()
            process.communicate(timeout=60)
        [(job, stored)] = query("SELECT id, status FROM investigations")
        assert stored == status
        if status == "running":
            assert isaes("resume", job, **settings).returncode == 21
            done = isaes("retry", job, "--json", **settings)
        else:
            assert process.returncode == 21
            assert json.loads((out / "report.json").read_text())["status"] == status
            assert (out / "report.zip").exists()
            done = isaes("resume", job, "--json", "--out", tmp_path / "final", **settings)
            assert (tmp_path / "final" / "report.html").exists()
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "completed")
    assert len(server.requests) == len(signals)


def test_cancel_is_final(tmp_path):
    assert isaes("investigate", healthy_run(tmp_path / "run"), "--share", "--out", tmp_path / "out").returncode == 21
    [(job,)] = query("SELECT id FROM investigations")
    assert json.loads(isaes("cancel", job, "--json").stdout)["status"] == "cancelled"
    refused = isaes("pause", job)
    assert refused.returncode == 2
    assert "it is cancelled" in refused.stderr
