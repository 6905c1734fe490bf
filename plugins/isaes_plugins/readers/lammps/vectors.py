"""The files of `fix ave/time` in vector mode: a small table for each output step."""

import numpy as np

from isaes.sdk.dataset import Array, Column, Dataset, Layout, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.reading import Progress, Reading
from isaes.sdk.rows import RowFormat, plain_lines, read_rows


def read_vectors(file: RunFile, folder: Folder) -> Reading:
    """Every output in one long table, and the last as a profile, which for a running average is the result."""
    *lines, unfinished = plain_lines(file.content()).split(b"\n")
    names = b"".join(lines[2:3]).decode(errors="replace").split()[1:]
    steps: list[int] = []
    counts: list[int] = []
    body: list[bytes] = []
    at = 3
    while at < len(lines):
        words = lines[at].partition(b"#")[0].split()
        if words:
            if len(words) != 2 or not all(map(bytes.isdigit, words)):
                raise Unreadable(f"line {at + 1} should give a step and a number of rows")
            if at + int(words[1]) >= len(lines):
                break
            steps.append(int(words[0]))
            counts.append(int(words[1]))
            body += lines[at + 1 : at + 1 + counts[-1]]
            at += counts[-1]
        at += 1
    if not body:
        raise Unreadable("it has no complete output")
    text = b"\n".join(body) + b"\n"
    rows = read_rows(text, 0, len(text), RowFormat(tuple("number" for _ in names)), 1)
    if len(rows.columns[0]) != len(body):
        raise Unreadable(f"not every row has {len(names)} numbers")
    data = dict(zip(names, rows.columns, strict=True))
    last = {name: values[len(body) - counts[-1] :] for name, values in data.items()}
    every = {"TimeStep": np.repeat(np.array(steps, dtype=float), counts), **data}
    reading = Reading(
        tables=[
            _table(file, "all", every, "table", "vector time averages"),
            _table(file, "last", last, "profile", f"vector time average at step {steps[-1]}"),
        ]
    )
    if at < len(lines) or unfinished.strip():
        detail = "the last output is cut off, and was left out"
        reading.progress = [Progress(file=file.name, ending="cut_short", done=steps[-1], detail=detail, line=at + 1)]
    return reading


def _table(file: RunFile, part: str, data: dict[str, Array], layout: Layout, description: str) -> Table:
    first = next(iter(data))
    dataset = Dataset(
        name=f"{file.name}#{part}",
        file=file.name,
        rows=len(data[first]),
        columns=tuple(Column(name=name) for name in data),
        layout=layout,
        axis=first if layout == "profile" else None,
        description=description,
        metadata={"solver": "LAMMPS", "understood": True},
    )
    return Table(dataset, data)
