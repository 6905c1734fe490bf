"""What a sandbox is told and what it answers. It has parsed hostile bytes, so its answer is checked like them."""

import io
from typing import BinaryIO

import numpy as np
from pydantic import Field, TypeAdapter

from isaes.executor.examining.tasks import Done, Task
from isaes.sdk.analysis import Analysis
from isaes.sdk.dataset import Array, Dataset, Table
from isaes.sdk.examination import Examination
from isaes.sdk.record import Record

ORDER, ANSWER, VALUES, READING = "order.json", "answer.json", "values", "reading"
"""Files of the working folder. `reading` names the file that a reader is at, and so outlives the reader's crash."""
NUMBERS, TEXT = b"n", b"t"
TEXTS = TypeAdapter(list[str | None])


class Order(Record):
    task: Task = Field(discriminator="kind")
    seconds_a_file: float
    crashed: dict[str, str] = {}
    """The files that are not to be read again, each with the reason."""


class Answer(Record):
    refusal: str | None = Field(None, max_length=100_000)
    examinations: tuple[Examination, ...] = ()
    analysis: Analysis | None = None
    results: tuple[str, ...] = ()


def write_answer(done: Done, values: BinaryIO) -> Answer:
    """Columns go as bare numbers or JSON, so that no parser of a rich format meets what a sandbox wrote."""
    for tables in done.tables:
        for table in tables:
            for column in table.dataset.columns:
                cells = table[column.name]
                numeric = cells.dtype.kind in "fiub"
                content = cells.astype("<f8", copy=False).tobytes() if numeric else TEXTS.dump_json(cells.tolist())
                values.writelines([NUMBERS if numeric else TEXT, len(content).to_bytes(8, "big"), content])
    return Answer(examinations=tuple(done.examinations), analysis=done.analysis, results=tuple(done.results))


def read_answer(answer: Answer, values: bytes) -> Done:
    """Raises ValueError unless the values are exactly those that the examinations' datasets describe."""
    stream = io.BytesIO(values)
    tables = [[_table(dataset, stream) for dataset in each.datasets] for each in answer.examinations]
    if stream.read(1):
        raise ValueError("values that belong to no dataset")
    return Done(list(answer.examinations), tables, answer.analysis, list(answer.results))


def _table(dataset: Dataset, stream: BinaryIO) -> Table:
    return Table(dataset, {column.name: _column(stream, dataset.rows) for column in dataset.columns})


def _column(stream: BinaryIO, rows: int) -> Array:
    kind, content = stream.read(1), stream.read(int.from_bytes(stream.read(8), "big") & (2**63 - 1))
    cells: Array
    if kind == NUMBERS:
        cells = np.frombuffer(content, "<f8")
    else:
        cells = np.array(TEXTS.validate_json(content), dtype=object if rows else str)
    if len(cells) != rows:
        raise ValueError("a column of another length than its dataset")
    return cells
