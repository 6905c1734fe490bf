"""All five formats of a report with 12 figures in a running service, and the page of a run with 10M rows."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.measure import ISAES, print_table, run
from isaes.cli.client import Client, LocalRun
from isaes.cli.wiring import OWNER, embedded
from isaes.document import drawing
from isaes.document.formats import FORMATS
from isaes.document.plotting import lay_out
from isaes.runtime.settings import Settings
from isaes.sdk.bundle import Logbook
from isaes.sdk.report import Conclusions, Snapshot
from isaes_protos.presentation.v1.presentation_pb2 import PrepareReportRequest, PresentRequest

FIGURES = 12
REPEATS = 3
LONG_ROWS = 10_000_000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print_table(("What", "Measured"), asyncio.run(_in_a_service(folder)))
        _write_run(folder / "long", LONG_ROWS, 1, seed=0)
        cost = run(ISAES, "investigate", folder / "long", "--out", folder / "out", PF_ISAES_HOME=str(folder / "other"))
        sizes = [(each.name, f"{each.stat().st_size / 1e6:.2f} MB") for each in sorted((folder / "out").iterdir())]
        megabytes = (folder / "long/samples.csv").stat().st_size / 1e6
        print()
        print_table((f"{LONG_ROWS:,} rows, {megabytes:,.0f} MB", "Measured"), [("isaes investigate", cost), *sizes])


async def _in_a_service(folder: Path) -> list[tuple[str, object]]:
    """Each report has new data, so that no figure comes from a cache. The first pays for the imports."""
    seconds, cpu_seconds = [], []
    async with embedded(Settings(home=folder / "home")) as services:
        client, blobs = Client(services.runtime.peers, OWNER), services.runtime.blobs
        snapshot = await blobs.save(OWNER.project, Snapshot(conclusions=Conclusions(), analyses=()))
        logbook = await blobs.save(OWNER.project, Logbook())
        for seed in range(1 + REPEATS):
            local = LocalRun.at(_write_run(folder / f"run-{seed}", 5000, FIGURES, seed))
            retained = await client.import_run(await client.open_workflow(local), local)
            report = await client.peers.presentation.prepare_report(PrepareReportRequest(run_id=retained.id), OWNER)
            request = PresentRequest(
                key=report.id,
                report_id=report.id,
                snapshot_sha256=snapshot,
                formats=FORMATS,
                logbook_sha256=logbook,
                room_bytes=256 << 20,
            )
            with patch.object(drawing, "lay_out", wraps=lay_out) as laid_out:
                started, cpu_started = time.perf_counter(), time.process_time()
                made = await client.peers.presentation.present(request, OWNER)
                seconds.append(time.perf_counter() - started)
                cpu_seconds.append(time.process_time() - cpu_started)
    return [
        ("Files", ", ".join(each.name for each in made.artifacts)),
        ("All formats", f"{statistics.median(seconds[1:]):.2f} s ({statistics.median(cpu_seconds[1:]):.2f} s CPU)"),
        (f"Layouts for {FIGURES} figures", laid_out.call_count),
    ]


def _write_run(folder: Path, rows: int, columns: int, seed: int) -> Path:
    folder.mkdir()
    noise = np.random.default_rng(seed).normal(5, 0.1, (columns, rows)).round(8)
    table = pl.DataFrame({"time": np.arange(rows)} | {f"pressure_{at}": each for at, each in enumerate(noise)})
    table.write_csv(folder / "samples.csv")
    return folder
