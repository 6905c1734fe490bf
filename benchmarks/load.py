"""One `isaes serve` under load: simultaneous investigations against a 1-second model, status reads and listing."""

import asyncio
import http.client
import json
import os
import random
import re
import secrets
import sqlite3
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psutil

from benchmarks.measure import ISAES, ROOT, print_table
from isaes import AutonomyService

SIMULTANEOUS = 200
LISTED = (200, 10_000)
MODEL_SECONDS = 1
INVESTIGATIONS = "/api/assistant/workflows/reporting/autonomy/investigations"
READ = ("science_read", {"section": "datasets"})
MEAN = ("science_analyze", {"method": "stationary", "dataset": "samples.csv", "parameters": {"column": "pressure"}})
CLAIM = ("investigate_assess", {"claim": "The run is sound.", "assessment": "insufficient", "rationale": "Untested."})
TURNS: list[tuple[str, dict[str, Any]]] = [
    ("investigate_plan", {"steps": ["Check the run."]}),
    ("science_methods", {}),
    READ,
    MEAN,
    ("science_read", {"section": "analyses"}),
    ("science_analyze", {"method": "describe", "dataset": "samples.csv", "parameters": {"column": "pressure"}}),
    ("investigate_read", {}),
    CLAIM,
]
"""One call a turn. The next turn would present, so the clock stops when the model is asked for it."""


def main() -> None:
    (ROOT / "build").mkdir(exist_ok=True)
    model = Model()
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as scratch, serving(Path(scratch), model) as server:
        runs = prepare(server, Path(scratch), SIMULTANEOUS + 2)
        investigate(server, model, runs[:1])  # The first one pays for the imports.
        rounds = [investigate(server, model, each) for each in (runs[1:2], runs[2:])]
        print_table(
            ("at once", "seconds", "against one", "server CPU", "status p50", "status p99", "load average"),
            (
                (
                    count,
                    f"{seconds:.1f}",
                    f"{seconds / rounds[0][0]:.2f}x",
                    f"{cpu:.1f} s",
                    f"{statistics.median(reads):.1f} ms",
                    f"{statistics.quantiles(reads, n=100)[-1]:.1f} ms",
                    f"{load:.1f}",
                )
                for count, (seconds, cpu, reads, load) in zip((1, SIMULTANEOUS), rounds, strict=True)
            ),
        )
        print()
        print_table(("investigations", "first page", "last full page"), (listing(server, count) for count in LISTED))


class Model:
    """A Chat Completions server that takes a second over each turn, and never answers the one that would present."""

    def __init__(self) -> None:
        self.finished: list[float] = []
        loop = asyncio.new_event_loop()
        self._server = loop.run_until_complete(asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=1024))
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            while await reader.read(1):
                length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                assert length
                turn = (await reader.readexactly(int(length[1]))).count(b'"tool_call_id"')
                if turn == len(TURNS):
                    self.finished.append(time.perf_counter())
                    continue
                await asyncio.sleep(MODEL_SECONDS)
                function = {"name": TURNS[turn][0], "arguments": json.dumps(TURNS[turn][1])}
                calls = [{"id": f"call_{turn}", "type": "function", "function": function}]
                choice = {"message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "tool_calls"}
                body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
                head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write((head + body).encode())


class Server:
    def __init__(self, pid: int, url: str, home: Path) -> None:
        self.process, self.url, self.home = psutil.Process(pid), url, home
        self._headers = {"Authorization": f"Bearer {(home / 'token').read_text().strip()}"}

    def ask(self, path: str, body: object = None) -> tuple[Any, float]:
        """The answer and its milliseconds. The plainest client, since it shares the cores with the server."""
        started = time.perf_counter()
        with closing(http.client.HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, self._headers)
            response = connection.getresponse()
            content = response.read()
        milliseconds = 1000 * (time.perf_counter() - started)
        assert response.status == 200, content
        return json.loads(content), milliseconds


@contextmanager
def serving(folder: Path, model: Model) -> Iterator[Server]:
    settings = {name: value for name, value in os.environ.items() if not name.startswith(("PF_AI_", "PF_ISAES_"))}
    settings |= {"PF_AI_PROVIDER": "openai-compatible", "PF_AI_MODEL": "scripted", "PF_AI_BASE_URL": model.url}
    settings["PF_ISAES_HOME"] = str(folder / "home")
    command = [str(ISAES), "serve", "--port", "0", "--grpc-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as process:
        try:
            assert process.stdout
            url = re.search(r"http://\S+", process.stdout.readline())
            assert url
            yield Server(process.pid, url[0], folder / "home")
        finally:
            process.kill()


def prepare(server: Server, folder: Path, count: int) -> list[str]:
    """Distinct runs, each with its report, under a policy that is turned on only afterwards."""
    noise, runs = random.Random(0), []
    with AutonomyService(server.url, home=server.home) as service:
        for _ in range(count):
            rows = "".join(f"{step},{noise.gauss(5, 1):.4f}\n" for step in range(1000))
            (folder / "samples.csv").write_text(f"time,pressure\n{rows}")
            runs.append(service.import_run(folder / "samples.csv", workflow="load")["id"])
        for run in runs:
            server.ask("/api/assistant/workflows/reporting/reports", {"run_id": run})
        service.set_policy(service.workflow("load")["id"], {"enabled": True, "share_with_provider": True}, 0)
    return runs


def investigate(server: Server, model: Model, runs: list[str]) -> tuple[float, float, list[float], float]:
    """From the first request to queue one until the last is ready to present, reading a status 20 times a second."""
    model.finished.clear()
    started, cpu, reads = time.perf_counter(), sum(server.process.cpu_times()[:2]), []
    with ThreadPoolExecutor(4) as clients:
        queued = [clients.submit(server.ask, INVESTIGATIONS, {"run_id": run}) for run in runs]
        while len(model.finished) < len(runs):
            watched = random.choice([each for each in queued if each.done()] or queued[:1]).result()[0]["id"]
            status, milliseconds = server.ask(f"{INVESTIGATIONS}/{watched}?brief=true")
            assert status["status"] in ("queued", "running"), status["next_step"]
            reads.append(milliseconds)
            time.sleep(0.05)
    return max(model.finished) - started, sum(server.process.cpu_times()[:2]) - cpu, reads, os.getloadavg()[0]


def listing(server: Server, count: int) -> tuple[str, str, str]:
    """Pages of 50, after the table is filled up with finished copies of a real row."""
    with closing(sqlite3.connect(server.home / "isaes.db", timeout=60)) as database, database:
        database.row_factory = sqlite3.Row
        rows = database.execute("SELECT * FROM investigations").fetchall()
        for number in range(count - len(rows)):
            copy = dict(rows[0]) | {"id": f"inv-{secrets.token_hex(6)}", "run_id": f"run-{count}-{number}"}
            copy |= {"status": "completed", "created_at": f"2020-01-01T00:00:00.{number:06}Z"}
            database.execute(f"INSERT INTO investigations VALUES ({','.join('?' * len(copy))})", [*copy.values()])
    pages = [INVESTIGATIONS]
    while token := server.ask(pages[-1])[0]["next_page_token"]:
        pages.append(f"{INVESTIGATIONS}?page_token={token}")
    first, last = (statistics.median(server.ask(page)[1] for _ in range(30)) for page in (pages[0], pages[-2]))
    return f"{max(count, len(rows)):,}", f"{first:.1f} ms", f"{last:.1f} ms"
