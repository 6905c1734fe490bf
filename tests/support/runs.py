"""Small runs made for the tests."""

import numpy as np


def noisy(seed=0, rows=2000, mean=5.0, memory=0.6):
    rng = np.random.default_rng(seed)
    values = np.empty(rows)
    values[0] = rng.normal()
    for row in range(1, rows):
        values[row] = memory * values[row - 1] + rng.normal()
    return mean + 0.1 * values


def write_csv(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    return path


def healthy_run(folder, seed=0):
    write_csv(folder / "samples.csv", time=np.arange(2000.0), pressure=noisy(seed))
    return folder


def drifting_run(folder, seed=0):
    time = np.arange(2000.0)
    write_csv(folder / "energy.csv", time=time, E=-10 + 5e-4 * time + 0.01 * noisy(seed, mean=0), pressure=noisy(seed))
    (folder / "isaes.toml").write_text(
        '[[checks]]\nkind = "conserved"\ndataset = "energy.csv"\ncolumn = "E"\nrtol = 1e-3\n'
    )
    return folder
