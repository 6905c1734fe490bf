"""`isaes report` beside skrub's TableReport on CSVs of 10 columns, whole process, interleaved, median of 3"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks import peers
from benchmarks.measure import ISAES, median, print_table, run

REPEATS = 3
SKRUB = "import sys, pandas, skrub; skrub.TableReport(pandas.read_csv(sys.argv[1])).write_html(sys.argv[2])"


def main() -> None:
    skrub = peers.python("skrub")
    print_table(("rows", "ISAES", "skrub", "speed-up"), (_compare(rows, skrub) for rows in (10_000, 1_000_000)))


def _compare(rows: int, skrub: Path) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "series.csv")
        write_series(table, rows)
        pairs = [
            (
                run(ISAES, "report", table, "--out", f"{scratch}/out{repeat}", PF_ISAES_HOME=f"{scratch}/home"),
                run(skrub, "-c", SKRUB, table, f"{scratch}/skrub.html"),
            )
            for repeat in range(REPEATS)
        ]
    ours, theirs = map(median, zip(*pairs, strict=True))
    ratios = f"{theirs.seconds / ours.seconds:.1f}x ({theirs.cpu_seconds / ours.cpu_seconds:.1f}x CPU)"
    return f"{rows:,}", ours, theirs, ratios


def write_series(path: Path, rows: int) -> None:
    """Time and nine correlated series, so that every column gets the full analysis."""
    random = np.random.default_rng(0)
    series = {f"x{at}": 10 * at + lfilter([1.0], [1.0, -at / 10], random.normal(size=rows)) for at in range(1, 10)}
    pl.DataFrame({"time": np.arange(rows) * 0.01, **series}).write_csv(path, float_precision=6)
