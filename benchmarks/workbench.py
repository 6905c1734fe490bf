"""The workbench's pages, from a real `isaes serve` whose one workflow retains 512 investigations."""

import http.client
import secrets
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.load import INVESTIGATIONS, Model, Server, serving
from benchmarks.measure import ROOT, print_table
from isaes import AutonomyService

RETAINED = 512
REPEATS = 20


def main() -> None:
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as scratch, serving(Path(scratch), Model()) as server:
        with AutonomyService(server.url, home=server.home) as service:
            run = service.import_run(ROOT / "examples/orbit/run", workflow="orbit")
            service.set_policy(run["workflow_id"], {"enabled": True}, 0)
        investigation = server.ask(INVESTIGATIONS, {"run_id": run["id"]})[0]["id"]
        while (status := server.ask(f"{INVESTIGATIONS}/{investigation}")[0]["status"]) in ("queued", "running"):
            time.sleep(0.2)
        assert status == "completed"
        fill(server)
        pages = {
            "My workflows": "/",
            "The workflow": f"/workflows/{run['workflow_id']}",
            "Retained investigations": "/investigations",
            "An investigation": f"/investigations/{investigation}",
            "An analysis with its figure": f"/investigations/{investigation}/analyses/A2",
            "Reports": "/reports",
            "Account": "/account",
            "Administration": "/administration",
            "A page of the manual": "/docs/methods",
        }
        print_table(("page", "first", "median", "slowest"), ((name, *timed(server, at)) for name, at in pages.items()))


def fill(server: Server) -> None:
    """With copies of the real investigation's row, each under another policy revision."""
    with closing(sqlite3.connect(server.home / "isaes.db", timeout=60)) as database, database:
        database.row_factory = sqlite3.Row
        real = dict(database.execute("SELECT * FROM investigations").fetchone())
        for number in range(1, RETAINED):
            copy = real | {"id": f"inv-{secrets.token_hex(6)}", "policy_revision": real["policy_revision"] + number}
            database.execute(f"INSERT INTO investigations VALUES ({','.join('?' * len(copy))})", [*copy.values()])


def timed(server: Server, path: str) -> list[str]:
    """The first request compiles the page's templates, and is left out of the other two figures."""
    headers, times = {"Authorization": f"Bearer {(server.home / 'token').read_text().strip()}"}, []
    with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:
        for _ in range(1 + REPEATS):
            started = time.perf_counter()
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            response.read()
            times.append(1000 * (time.perf_counter() - started))
            assert response.status == 200, path
    return [f"{each:.0f} ms" for each in (times[0], statistics.median(times[1:]), max(times[1:]))]
