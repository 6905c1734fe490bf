"""Runs a generated program's `analyze` and `render`, then `analyze` again on altered data.

It shares a process with the program, so it only gathers: every rule is applied outside the sandbox.
"""

from __future__ import annotations

import contextlib
import io
import json
import linecache
import math
import random
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

PROGRAM = "program.py"
WORK = Path.cwd()
MAX_COMPOSITIONS = 12
Alter = Callable[[Any, Any], Any]


def main() -> None:
    started = time.monotonic()
    order = json.loads((WORK / "order.json").read_bytes())
    linecache.cache[PROGRAM] = (0, None, order["source"].splitlines(True), PROGRAM)
    read: dict[str, list[str]] = {}
    account: dict[str, Any] = {"read": read}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        try:
            program, data, result = analyze(order, read)
            seconds = time.monotonic() - started
            (WORK / "result.json").write_text(encode(result))
            if "render" in program:
                account["compositions"] = save_figures(program["render"](data, result))
        except BaseException as error:  # noqa: BLE001 - even exit() is the program's failure to return
            account |= describe(error)
    account["warnings"] = list(dict.fromkeys(f"{each.category.__name__}: {each.message}"[:500] for each in caught))[:20]
    account["versions"] = {name: sys.modules[name].__version__ for name in ("matplotlib",) if name in sys.modules}
    (WORK / "account.json").write_text(json.dumps(account))
    if read and "error" not in account:
        for number, alter in enumerate((disturb, rescale)):
            allowed = min(3 * seconds + 2, order["seconds"] - (time.monotonic() - started) - 5)
            probe(order, alter, allowed, WORK / f"probe-{number}.json")


class Columns(Mapping[str, Any]):
    """One dataset. A column is mapped into memory when it is first asked for."""

    def __init__(self, name: str, files: dict[str, str], read: dict[str, list[str]], alter: Alter | None) -> None:
        self._name, self._files, self._read, self._alter = name, files, read, alter
        self._loaded: dict[str, Any] = {}

    def __getitem__(self, column: str) -> Any:
        if column not in self._files:
            raise KeyError(f"{self._name} has no column {column!r}; it has {', '.join(list(self._files)[:30])}")
        if column not in self._loaded:
            values = np.asarray(np.load(WORK / self._files[column], mmap_mode="r"))
            if self._alter:
                values = self._alter(values, np.random.default_rng(list(self._files[column].encode())))
            values.flags.writeable = False
            self._loaded[column] = values
            self._read.setdefault(self._name, []).append(column)
        return self._loaded[column]

    def __contains__(self, column: object) -> bool:
        return column in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def analyze(order: dict[str, Any], read: dict[str, list[str]], alter: Alter | None = None) -> tuple[Any, Any, Any]:
    seed()
    program: dict[str, Any] = {"__name__": "program"}
    exec(compile(order["source"], PROGRAM, "exec", dont_inherit=True), program)
    if not callable(program.get("analyze")):
        raise TypeError("the source must define analyze(data, context)")
    data = {name: Columns(name, files, read, alter) for name, files in order["data"].items()}
    return program, data, program["analyze"](data, json.loads((WORK / "context.json").read_bytes()))


def seed(create: Any = np.random.default_rng) -> None:
    """Every pass draws the same random numbers, so a result repeats, and chance cannot pass for the data's effect."""
    random.seed(0)
    np.random.seed(0)
    seeds = np.random.SeedSequence(0)
    np.random.default_rng = lambda seed=None: create(seeds.spawn(1)[0] if seed is None else seed)


def probe(order: dict[str, Any], alter: Alter, seconds: float, file: Path) -> None:
    def give_up(*_: object) -> NoReturn:
        raise KeyboardInterrupt

    if seconds <= 0:
        return
    signal.signal(signal.SIGALRM, give_up)
    with (
        contextlib.suppress(BaseException),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            text = encode(analyze(order, {}, alter)[2])
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        if len(text) <= 2 * order["result_bytes"]:
            file.write_text(text)


def disturb(values: Any, generator: Any) -> Any:
    """Fewer rows, noise and another scale. An ordered column stays ordered, and an even grid stays even."""
    values = values[math.ceil(len(values) / 14) if len(values) > 3 else 0 :]
    if values.dtype.kind != "f":
        return values
    steps, finite = np.diff(values), values[np.isfinite(values)]
    if len(steps) and ((steps > 0).all() or (steps < 0).all()):
        room = np.minimum(np.abs(np.r_[steps[0], steps]), np.abs(np.r_[steps, steps[-1]]))
        noise = 0 if np.allclose(steps, steps[0], rtol=1e-3, atol=0) else 0.5 * room
    else:
        noise = (finite.std() or np.abs(finite).max() or 1) if len(finite) else 0
    return (values + noise * generator.random(len(values))) * generator.uniform(1.1, 1.4)


def rescale(values: Any, generator: Any) -> Any:
    """For a program that `disturb` breaks: the same rows, and whole numbers, which may be labels, left alone."""
    if values.dtype.kind != "f" or (values == np.round(values)).all():
        return values
    return values * generator.uniform(1.01, 1.03)


def encode(result: Any) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, (np.ndarray, np.generic)):
            return value.tolist()
        raise TypeError(f"analyze returned a {type(value).__name__}, which JSON cannot hold")

    return json.dumps(result, default=plain, separators=(",", ":"))


def save_figures(drawn: Any) -> list[str]:
    import matplotlib
    from matplotlib.figure import Figure

    items = [{"title": "", "figure": drawn}] if isinstance(drawn, Figure) else drawn
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and isinstance(item.get("figure"), Figure) for item in items
    ):
        raise TypeError("render must return a Matplotlib figure, or a list of {title, figure}")
    if len(items) > MAX_COMPOSITIONS:
        raise ValueError(f"render returned {len(items)} figures; the limit is {MAX_COMPOSITIONS}")
    matplotlib.rcParams["svg.hashsalt"] = "isaes"
    for index, item in enumerate(items):
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        item["figure"].savefig(WORK / f"figure-{index}.svg", metadata=metadata, bbox_inches="tight")
        item["figure"].savefig(WORK / f"figure-{index}.png", dpi=150, bbox_inches="tight")
    return [str(item.get("title", ""))[:300] for item in items]


def describe(error: BaseException) -> dict[str, str]:
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == PROGRAM]
    last = traceback.format_exception_only(type(error), error)
    return {
        "error": last[-1].strip()[:1000],
        "traceback": "".join([*(line[:500] for line in traceback.format_list(own[-10:])), "".join(last)[:2000]]),
    }


if __name__ == "__main__":
    main()
