"""isaes report on a PISO log of 1 GB, whole process"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import ISAES, run

BYTES = 10**9
STEP = """
Time = {}

Courant Number mean: 0.{a} max: 0.{b}
smoothSolver:  Solving for Ux, Initial residual = 0.00{a}, Final residual = 2.{b}e-08, No Iterations 3
smoothSolver:  Solving for Uy, Initial residual = 0.00{b}, Final residual = 2.{a}e-08, No Iterations 3
DICPCG:  Solving for p, Initial residual = 0.0{a}, Final residual = 0.000{b}, No Iterations 48
time step continuity errors : sum local = 9.{a}e-06, global = 5.{b}e-20, cumulative = 5.{a}e-20
DICPCG:  Solving for p, Initial residual = 0.00{b}, Final residual = 6.{a}e-08, No Iterations 69
time step continuity errors : sum local = 4.{b}e-11, global = -3.{a}e-21, cumulative = 4.{b}e-20
ExecutionTime = 0.04 s  ClockTime = 0 s
"""


def main() -> None:
    digits = np.random.default_rng(0).integers(10**6, 10**7, (1000, 2))
    steps = [STEP.format("%d", a=a, b=b) for a, b in digits]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "log.icoFoam")
        with path.open("w") as log:
            log.write("Build  : 1912\nExec   : icoFoam\n")
            log.writelines(steps[step % 1000] % step for step in range(1, BYTES // len(steps[0])))
            log.write("\nEnd\n")
        print(run(ISAES, "report", path, "--out", f"{scratch}/out"))
