"""`isaes report` on a sweep of small run folders: 5 sampled columns of 1,000 rows each, 10 seeds at each point"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import ISAES, print_table, run

SEEDS = 10


def main() -> None:
    print_table(("runs", "whole process", "report.json", "report.html"), map(_measure, (100, 1000)))


def _measure(runs: int) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as scratch:
        sweep, out = Path(scratch, "sweep"), Path(scratch, "out")
        write_sweep(sweep, runs)
        cost = run(ISAES, "report", sweep, "--out", out)
        return runs, cost, *(f"{(out / f'report.{kind}').stat().st_size / 1e6:.1f} MB" for kind in ("json", "html"))


def write_sweep(folder: Path, runs: int) -> None:
    random = np.random.default_rng(1)
    for index in range(runs):
        temperature = 1 + index // SEEDS / 50
        noise = random.normal(size=(1002, 5))
        values = temperature * np.arange(1, 6) + (noise[2:] + noise[1:-1] + noise[:-2]) / 10
        file = folder / f"T={temperature:.2f}" / f"seed{index % SEEDS}" / "samples.csv"
        file.parent.mkdir(parents=True)
        header = "step,pressure,density,volume,order,stress"
        np.savetxt(file, np.column_stack([np.arange(1000), values]), "%.6g", ",", header=header, comments="")
