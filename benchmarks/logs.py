"""`isaes report` on LAMMPS logs of up to 1 GB, whole process."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import ISAES, print_table, run

_DECK = """LAMMPS (29 Aug 2024)
units lj
Created 4000 atoms
fix 1 all npt temp 1.0 1.0 0.5 iso 2.0 2.0 5.0
thermo_style custom step temp pe ke etotal press vol density
thermo 1
run {steps}
Per MPI rank memory allocation (min/avg/max) = 3.1 | 3.1 | 3.1 Mbytes
   Step          Temp          PotEng         KinEng         TotEng         Press          Volume        Density
"""
_END = "Loop time of 9000 on 1 procs for {steps} steps with 4000 atoms\nTotal wall time: 2:30:00\n"
_ROW_BYTES = 10 + 7 * 15 + 1
_DISTINCT_ROWS = 100_000


def main() -> None:
    rows = []
    for megabytes in (10, 100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "run", "log.lammps")
            count = write_log(log, megabytes * 10**6)
            cost = run(ISAES, "report", log.parent, "--out", Path(folder, "report"))
            rows.append((f"{megabytes:,} MB", f"{count:,}", cost))
    print_table(("log", "rows of 8 columns", "isaes report"), rows)


def write_log(path: Path, size: int) -> int:
    """One NPT block, padded as LAMMPS pads it. Rows are drawn from a pool, since formatting them all takes minutes."""
    random = np.random.default_rng(1)
    means = np.array([1.0, -5.3, 1.5, -3.8, 2.0, 4700.0, 0.85])
    values = means * (1 + 0.0129 * random.standard_normal((_DISTINCT_ROWS, len(means))))
    pool = ["".join(f"  {value:< 13.8g}" for value in row) for row in values.tolist()]
    count = size // _ROW_BYTES
    path.parent.mkdir()
    with path.open("w") as log:
        log.write(_DECK.format(steps=count - 1))
        for start in range(0, count, _DISTINCT_ROWS):
            picks = random.integers(_DISTINCT_ROWS, size=min(_DISTINCT_ROWS, count - start)).tolist()
            log.write("".join(f"{step:10d}{pool[pick]}\n" for step, pick in enumerate(picks, start)))
        log.write(_END.format(steps=count - 1))
    return count
