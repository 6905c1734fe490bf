"""how often intervals cover, and alarms are right, on seeded series whose truth is known"""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks import peers
from benchmarks.measure import print_table
from isaes.science.config import Config
from isaes.science.examination import examine
from isaes.sdk.analysis import Outcome
from isaes.sdk.dataset import Array, Column, Dataset, Table
from isaes.sdk.method import Subject
from isaes.sdk.plugins import Plugins
from isaes.sdk.reading import Reading
from isaes_plugins.methods import stationary
from isaes_plugins.methods.mixing import mixing

SEED, SERIES, RUNS, ROWS = 2027, 1000, 400, 2000
ROW = np.arange(float(ROWS))
Kind = Callable[[Generator], Array]


def noise(random: Generator, inefficiency: float, rows: int = ROWS) -> Array:
    """Stationary AR(1) with unit variance."""
    memory = (inefficiency - 1) / (inefficiency + 1)
    kernel = np.sqrt(1 - memory**2) * memory ** np.arange(int(5 * inefficiency))
    return np.convolve(random.normal(size=rows + len(kernel) - 1), kernel, "valid")


# Each has a true mean of zero.
HEALTHY: dict[str, Kind] = {
    "white": lambda random: noise(random, 1),
    "correlated, 200 samples": lambda random: noise(random, 10),
    "correlated, 100 samples": lambda random: noise(random, 20),
    "two time scales": lambda random: noise(random, 1) + 0.4 * noise(random, 30),
    "Student's t, 3 degrees": lambda random: noise(random, 5) / np.sqrt(random.chisquare(3, ROWS) / 3),
    "log-normal": lambda random: np.exp(noise(random, 5)) - np.exp(0.5),
    "periodic": lambda random: noise(random, 10) + 2 * np.sin(ROW / random.uniform(3, 12) + random.uniform(0, 7)),
}
KINDS = HEALTHY | {"transient": lambda random: noise(random, 10) + 10 * np.exp(-ROW / 60)}
DEFECTS: dict[str, Kind] = {
    "warm-up of 10 sd": KINDS["transient"],
    "warm-up under a log-normal": lambda random: HEALTHY["log-normal"](random) + 40 * np.exp(-ROW / 60),
    "drift of 3 sd": lambda random: noise(random, 10) + 3 * ROW / ROWS,
    "step of 3 sd": lambda random: noise(random, 10) + 3 * (random.uniform(0.2, 0.9) < ROW / ROWS),
    "late runaway": lambda random: noise(random, 10) + 50 * np.exp((ROW - ROWS) / 60),
}

_ARVIZ = """
import json, sys, arviz, numpy
def diagnose(draws):
    found = arviz.rhat(draws), arviz.ess(draws), arviz.ess(draws, method="tail", prob=(0.05, 0.95)), arviz.mcse(draws)
    return [numpy.asarray(each).item() for each in found]
print(json.dumps([diagnose(draws) for draws in numpy.load(sys.argv[1]).values()]))
"""


def main() -> None:
    random, plugins = np.random.default_rng(SEED), Plugins()
    rows = ((name, *(f"{share:.1%}" for share in coverage(random, kind, SERIES))) for name, kind in KINDS.items())
    print_table((f"{SERIES} series of {ROWS} rows", "95% interval covers", "called too short"), rows)
    print(f"\nSeries of 8 independent samples that get an error bar: {overconfident(random, SERIES):.1%}")
    print(f"Healthy 20-column runs with a warning, of {RUNS}: {false_alarms(random, plugins, RUNS):.2%}\n")
    found = ((name, f"{detected(random, plugins, kind, RUNS):.1%}") for name, kind in DEFECTS.items())
    print_table(("planted defect", "warned of"), found)
    print()
    print_table(("largest difference from ArviZ in", ""), _beside_arviz(random))


def coverage(random: Generator, kind: Kind, count: int) -> tuple[float, float]:
    """Of the intervals given, the share that holds the truth; and the share of series called too short."""
    outcomes = [average(kind(random)) for _ in range(count)]
    given = [
        each.estimates[0].value / float(str(width)) for each in outcomes if (width := each.values["half_width_95"])
    ]
    return float(np.mean(np.abs(given) < 1)), sum(each.status == "insufficient" for each in outcomes) / count


def overconfident(random: Generator, count: int) -> float:
    return sum(average(noise(random, 100, 800)).values["standard_error"] is not None for _ in range(count)) / count


def false_alarms(random: Generator, plugins: Plugins, count: int) -> float:
    kinds = (list(HEALTHY.values()) * 3)[:20]
    return sum(_warns(plugins, [kind(random) for kind in kinds]) for _ in range(count)) / count


def detected(random: Generator, plugins: Plugins, defect: Kind, count: int) -> float:
    return sum(_warns(plugins, [defect(random)]) for _ in range(count)) / count


def average(values: Array) -> Outcome:
    return stationary.run(Subject("out.csv", {"out.csv": _table([values])}), stationary.Stationary(column="y0"))


def _warns(plugins: Plugins, columns: list[Array]) -> bool:
    examination = examine(Reading(tables=[_table(columns)]), Config(), None, plugins)
    return any(finding.status in ("warn", "fail") for finding in examination.findings)


def _table(columns: list[Array]) -> Table:
    data = {"step": np.arange(float(len(columns[0])))} | {f"y{at}": values for at, values in enumerate(columns)}
    schema = tuple(Column(name=name) for name in data)
    return Table(Dataset(name="out.csv", file="out.csv", rows=len(columns[0]), columns=schema), data)


def _beside_arviz(random: Generator) -> list[tuple[str, str]]:
    sets = [np.stack([kind(random)[:rows] for _ in range(4)]) for kind in KINDS.values() for rows in (101, ROWS)]
    sets += [sets[3] + np.arange(4.0)[:, None], sets[3] * np.arange(1.0, 5)[:, None], np.round(sets[3])]
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(path := Path(scratch, "chains.npz"), *sets)
        theirs = json.loads(subprocess.check_output([peers.python("pymbar", "arviz"), "-c", _ARVIZ, path]))
    ours = [(each.r_hat, each.bulk_ess, each.tail_ess, each.standard_error) for each in map(mixing, sets)]
    gaps = np.abs(np.array(ours) / theirs - 1).max(axis=0)
    return [(name, f"{gap:.4%}") for name, gap in zip(("R-hat", "bulk ESS", "tail ESS", "MCSE"), gaps, strict=True)]
