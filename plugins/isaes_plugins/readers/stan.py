"""Stan CSV: one chain a file, with the sampler's settings in comments above it."""

import re
from pathlib import PurePosixPath

from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.expectation import Expectation
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Parameter, Progress, Reading
from isaes.sdk.record import Json
from isaes.sdk.rows import Kind, RowFormat, read_rows

_SETTING = re.compile(r"^#([ ]*)(\w+)[ ]*(?:=[ ]*(.*?))?(?:[ ]*\(Default\))?[ ]*\r?$", re.MULTILINE)
_NAMES = re.compile(rb"^lp__,.*\n", re.MULTILINE)


def _recognises(file: RunFile) -> bool:
    return b"stan_version_major" in file.head()[:500] and file.plain_name.suffix == ".csv"


def _read(file: RunFile, folder: Folder) -> Reading:
    content = file.content()
    header = _NAMES.search(content)
    if header is None:
        raise Unreadable("this Stan output has no header line that starts with lp__")
    settings = _settings(content[: header.start()].decode(errors="replace"))
    if (method := settings.get("method", "sample")) not in ("sample", "sampling"):
        raise Unreadable(f"it is the output of Stan's {method} method, and only Markov chains are read")
    names = header[0].decode(errors="replace").strip().split(",")
    line = content.count(b"\n", 0, header.end()) + 1
    kind: Kind = "number"
    kinds = (kind,) * len(names)
    # Stan ends every row with a line feed, so a row without one was cut off.
    rows = read_rows(content, header.end(), content.rfind(b"\n") + 1, RowFormat(kinds, ","), line)
    if damaged := [at for at, text in rows.strays if not text.startswith("#")]:
        raise Unreadable(f"line {damaged[0]} is not a row of {len(names)} numbers")
    warm_up, requested = _rows_planned(settings)
    count = max(len(rows.columns[0]) - warm_up, 0) if rows.columns else 0
    finished = count >= requested
    progress = Progress(
        file=file.name,
        solver="Stan",
        ending="finished" if finished else "cut_short",
        done=count,
        requested=requested,
        unit="draws",
        detail=None if count or finished else "it ends during warm-up",
    )
    if not count:
        return Reading(progress=[progress])
    line += warm_up
    for number, _ in rows.strays:
        line += number <= line
    conditions: Json = {"model": settings.get("model", ""), "data": settings.get("data.file", "")}
    dataset = Dataset(
        name=file.name,
        file=file.name,
        rows=count,
        columns=tuple(Column(name=name) for name in names),
        layout="chain",
        first_line=line,
        description=f"Stan draws, without {warm_up} warm-up rows" if warm_up else "Stan draws",
        metadata={"understood": True, "conditions": conditions},
    )
    return Reading(
        tables=[Table(dataset, {name: values[warm_up:] for name, values in zip(names, rows.columns, strict=True)})],
        expectations=_expectations(file.name, names, settings, conditions),
        progress=[progress],
        parameters=[
            Parameter(name=name, value=float(settings[name]), file=file.name)
            for name in ("num_samples", "num_warmup", "thin", "max_depth", "seed")
            if settings.get(name, "").isdecimal()
        ],
    )


def _settings(comments: str) -> dict[str, str]:
    """By name, and by `section.name`, since both the data and the output have a `file`."""
    settings: dict[str, str] = {}
    section = ""
    for indent, name, value in _SETTING.findall(comments):
        section = name if len(indent) <= 1 else section
        settings.setdefault(name, value)
        settings[f"{section}.{name}"] = value
    return settings


def _rows_planned(settings: dict[str, str]) -> tuple[int, int]:
    """Of saved warm-up, and of draws. Thinning keeps the first iteration of each phase."""
    try:
        thin = int(settings.get("thin", 1))
        # RStan counts the warm-up among its iterations.
        warm_up = int(settings["warmup" if "iter" in settings else "num_warmup"])
        draws = int(settings["iter"]) - warm_up if "iter" in settings else int(settings["num_samples"])
    except (KeyError, ValueError):
        raise Unreadable("its Stan header does not give the numbers of warm-up and sampling iterations") from None
    if thin < 1 or min(warm_up, draws) < 0:
        raise Unreadable("its Stan header gives a negative number of iterations, or a thinning below 1")
    saved = settings.get("save_warmup", "").lower() in ("1", "true") and settings.get("algorithm") != "fixed_param"
    return -(-warm_up // thin) if saved else 0, -(-draws // thin)


def _expectations(name: str, columns: list[str], settings: dict[str, str], conditions: Json) -> list[Expectation]:
    """The same for every chain of one model and data file in a folder, so each is evaluated once."""
    chains: Json = {"chains": str(PurePosixPath(name).with_name("*")), "where": conditions}
    requests: list[tuple[str, Json]] = [
        ("chains", {"column": column, "first_row": 0})
        for column in sorted(columns, key=lambda column: column == "lp__")
        if column == "lp__" or not column.endswith("__")
    ]
    if {"divergent__", "energy__", "treedepth__"} <= set(columns):
        depth = settings.get("max_depth") or settings.get("max_treedepth", "")
        named: Json = {"divergent_column": "divergent__", "energy_column": "energy__", "depth_column": "treedepth__"}
        requests.append(("hamiltonian", named | {"max_depth": int(depth) if depth.isdecimal() else 10}))
    basis = "Stan drew these chains from one model and data file"
    return [Expectation(kind=kind, parameters=own | chains, origin="read", basis=basis) for kind, own in requests]


READER = Reader("stan", _recognises, _read, priority=10)
