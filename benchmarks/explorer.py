"""Restoring a saved view of 100,000 observations in Chromium, from the request to the last plot drawn."""

import shutil
import statistics
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Browser, sync_playwright

from benchmarks.measure import print_table

ROWS = 100_000
REPEATS = 5
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
VIEWS = {
    "Two lines and two scatter plots": [
        ("time", "a", "line"),
        ("time", "b", "line"),
        ("a", "b", "points"),
        ("b", "c", "points"),
    ],
    "One line through unordered points": [("a", "b", "line")],
}
# Reading a pixel makes the browser carry out the drawing that it has only recorded.
DRAWN = """() => {
  if (document.querySelector("#explorer")?.ariaBusy !== "false") return false;
  for (const canvas of document.querySelectorAll("canvas")) canvas.getContext("2d").getImageData(0, 0, 1, 1);
  return performance.now();
}"""


def main() -> None:
    rest = import_module("tests.support.server")
    noise = np.random.default_rng(0).normal(5, 0.1, (3, ROWS))
    table = pl.DataFrame({"time": np.arange(ROWS)} | dict(zip("abc", noise, strict=True)))
    with (
        tempfile.TemporaryDirectory() as home,
        rest.serve(Path(home), **rest.UNTHROTTLED) as server,
        server.client() as client,
        sync_playwright() as playwright,
    ):
        run = rest.ok(
            rest.upload(client, rest.open_workflow(client, "dense"), {"samples.csv": table.write_csv().encode()})
        )
        report = rest.ok(client.post(rest.REPORTS, json={"run_id": run["id"]}))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        rows = []
        for name, plots in VIEWS.items():
            state = {
                "plots": [{"dataset": "samples.csv", "x": x, "y": y, "style": style} for x, y, style in plots],
                "selection": {"samples.csv": np.flatnonzero(noise[0] > 5).tolist()},
            }
            asked = {"name": name, "report_sha256": report["sha256"], "state": state}
            view = rest.ok(client.post(f"{rest.REPORTS}/{report['id']}/views", json=asked))
            address = f"{server.url}/reports/{report['id']}/explorer?view={view['id']}"
            seconds = [_restore(browser, address, server.token) for _ in range(REPEATS)]
            rows.append((name, f"{statistics.median(seconds):.2f} s", f"{max(seconds):.2f} s"))
    print_table((f"{ROWS:,} observations, half of them selected", "Median", "Slowest"), rows)


def _restore(browser: Browser, address: str, token: str) -> float:
    """In a new window, with nothing cached."""
    with browser.new_context(extra_http_headers={"Authorization": f"Bearer {token}"}) as context:
        page = context.new_page()
        page.goto(address, wait_until="commit")
        return float(page.wait_for_function(DRAWN).json_value()) / 1000
