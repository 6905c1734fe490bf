"""whole commands on real runs, median of 5, each investigation in a new home"""

import tempfile
from pathlib import Path

from benchmarks.measure import ISAES, ROOT, Cost, median, print_table, run

REPEATS = 5


def main() -> None:
    runs = sorted([*(ROOT / "examples").glob("*/run"), *(ROOT.parent / "shared" / "runs").glob("*/run")])
    print(f"isaes --help: {median(run(ISAES, '--help') for _ in range(REPEATS))}\n")
    rows = ((path.parent.name, _cost("report", path), _cost("investigate", path)) for path in runs)
    print_table(("run", "report", "investigate"), rows)


def _cost(command: str, path: Path) -> Cost:
    def once() -> Cost:
        with tempfile.TemporaryDirectory() as scratch:
            return run(ISAES, command, path, "--out", f"{scratch}/out", PF_ISAES_HOME=f"{scratch}/home")

    return median(once() for _ in range(REPEATS))
