"""What every method promises."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from isaes.sdk.analysis import Outcome
from isaes.sdk.conformance.promises import Nonconforming, may_raise_only, require
from isaes.sdk.dataset import Column, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.method import Method, Subject, require_metadata
from isaes.sdk.record import Json


def check_method(method: Method[Any], subject: Subject, parameters: Json) -> Outcome:
    """Gives the outcome of a sensible request, having also tried it on too little data and too little metadata."""
    require(method.description.strip(), "It has no description by which to choose it.")
    before = _contents(subject)
    outcome = _run(method, subject, parameters)
    require(_contents(subject) == before, "It changed the data, which other methods share.")
    require(_run(method, subject, parameters).canonical() == outcome.canonical(), "Two runs of one request differ.")
    if subject.dataset is not None:
        for lack, table in _starved(subject.table):
            with may_raise_only(BadInput, f"With {lack}"):
                _run(method, _with(subject, table), parameters)
        check_required_metadata(method, subject, parameters)
    return outcome


def check_required_metadata(method: Method[Any], subject: Subject, parameters: Json) -> None:
    """The subject has all that the method requires, and the method can do without anything else."""
    require_metadata(method, subject, parameters)
    for key, table in _undescribed(subject.table):
        # A required key is refused before the method runs, so only an undeclared need can fail here.
        with may_raise_only(BadInput, f"Without the metadata {key!r}, which `requires` does not list"):
            _run(method, _with(subject, table), parameters)


def _run(method: Method[Any], subject: Subject, parameters: Json) -> Outcome:
    require_metadata(method, subject, parameters)
    with np.errstate(all="ignore"):
        outcome = method.run(subject, method.parameters.model_validate(parameters))
    for used in outcome.used:
        if used.dataset not in subject.tables:
            raise Nonconforming(f"It says that it used {used.dataset}, which is no dataset.")
        rows = subject.tables[used.dataset].dataset.rows
        require(0 <= used.start <= used.stop <= rows, f"It says that it used rows {used.start}:{used.stop} of {rows}.")
    return outcome


def _starved(table: Table) -> Iterator[tuple[str, Table]]:
    for rows in range(1, min(table.dataset.rows, 4)):
        data = {name: values[:rows] for name, values in table.data.items()}
        yield f"only {rows} of the rows", Table(table.dataset.model_copy(update={"rows": rows}), data)
    numeric = [name for name, values in table.data.items() if values.dtype.kind == "f" and name != table.dataset.axis]
    missing = {name: np.full(table.dataset.rows, np.nan) for name in numeric}
    yield "every value missing", Table(table.dataset, {**table.data, **missing})


def _undescribed(table: Table) -> Iterator[tuple[str, Table]]:
    def changed(**fields: object) -> Table:
        return Table(table.dataset.model_copy(update=fields), table.data)

    metadata = table.dataset.metadata
    yield "units", changed(columns=tuple(Column(name=column.name) for column in table.dataset.columns))
    for key in metadata:
        yield key, changed(metadata={name: value for name, value in metadata.items() if name != key})


def _with(subject: Subject, table: Table) -> Subject:
    return replace(subject, tables={**subject.tables, table.dataset.name: table})


def _contents(subject: Subject) -> list[bytes]:
    return [values.tobytes() for table in subject.tables.values() for values in table.data.values()]
