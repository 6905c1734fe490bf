"""warm-up detection and averaging beside pymbar with nskip = N/100, on the same seeded series, imports left out"""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.calibration import SEED, average, noise
from benchmarks.measure import print_table

ROWS, SERIES = 100_000, 20
TRANSIENTS = {"5 sd over 2,000 rows": (5, 2000), "1 sd over 5,000 rows": (1, 5000), "none": (0, 1)}

_PYMBAR = """
import json, sys, time, numpy
from pymbar.timeseries import detect_equilibration
def average(values):
    started = time.process_time()
    mean = values[detect_equilibration(values, nskip=len(values) // 100)[0]:].mean()
    return mean, time.process_time() - started
print(json.dumps([average(values) for values in numpy.load(sys.argv[1])]))
"""


def main() -> None:
    random, python, rows = np.random.default_rng(SEED), peers.python("pymbar", "arviz"), []
    for name, (height, length) in TRANSIENTS.items():
        series = np.stack([noise(random, 20, ROWS) + height * np.exp(-np.arange(ROWS) / length) for _ in range(SERIES)])
        with tempfile.TemporaryDirectory() as scratch:
            np.save(path := Path(scratch, "series.npy"), series)
            theirs = json.loads(subprocess.check_output([python, "-c", _PYMBAR, path], stderr=subprocess.DEVNULL))
        ours = []
        for values in series:
            started = time.process_time()
            ours.append((average(values).values["mean"], time.process_time() - started))
        for tool, results in (("ISAES", ours), ("pymbar", theirs)):
            means, seconds = np.array(results).T
            bias = f"{means.mean():.4f} ± {means.std(ddof=1) / SERIES**0.5:.4f}"
            rows.append((name, tool, f"{1000 * np.median(seconds):.0f}", bias, f"{np.sqrt(np.mean(means**2)):.4f}"))
    print_table(("transient", "tool", "median CPU ms", "bias, in sd", "RMS error"), rows)
