"""Turns the result of an order's job into an analysis, failed or not."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from isaes.executor.generated.honesty import UNVERIFIED, Origins, Wording
from isaes.executor.generated.order import Order
from isaes.executor.generated.returned import Account, Refused, account_in, dotted, image_pair, leaves, returned_in
from isaes.executor.jobs import Result
from isaes.sdk.analysis import Analysis, Finding, Quantity, Rows
from isaes.sdk.figure import Figure
from isaes.sdk.numbers import format_number
from isaes.sdk.program import Check, CheckResult, Composition, ExecutionReceipt, Program, ResultTable
from isaes.sdk.record import sha256

EVIDENCE_BYTES = 8 << 20
PRINTED_CHARACTERS = 2000
METHOD = "generated"
PROCEDURE = "Further analyses were made by programs that the investigator wrote, each run in an isolated worker."


@dataclass(frozen=True)
class Evidence:
    analysis: Analysis
    files: tuple[bytes, ...] = ()
    """The blobs that its program names."""


def evidence_of(order: Order, result: Result, analysis_id: str, title: str) -> Evidence:
    """The identity, the hashes and the checks are never the program's to say."""
    account = Account(read={})
    try:
        if result.failure:
            raise Refused(result.failure)
        account = account_in(result.files)
        if account.error:
            raise Refused(f"The program raised {account.error}")
        evidence = _completed(order, result, account, _bare(order, result, account, analysis_id, title))
        if len(evidence.analysis.canonical()) > EVIDENCE_BYTES:
            raise Refused("The analysis is over the limit of eight MiB; return fewer values.")
    except Refused as refusal:
        # Only the program's own words can pose as results.
        error = Wording([], _names(order))(str(refusal)) if account.error else str(refusal)
        failed = _bare(order, result, account, analysis_id, title)
        return Evidence(failed.model_copy(update={"status": "failed", "error": error}))
    return evidence


def _bare(order: Order, result: Result, account: Account, analysis_id: str, title: str) -> Analysis:
    receipt = ExecutionReceipt(
        **order.hashes,
        output_sha256=None,
        image_sha256=result.isolation.image_sha256,
        sandbox=result.isolation.sandbox,
        limits=result.limits,
        versions=account.versions | result.outcome.versions,
        seconds=result.outcome.seconds,
        warnings=account.warnings,
    )
    printed = result.outcome.stdout[-PRINTED_CHARACTERS:]
    used = tuple(_used(order, account))
    return Analysis(
        id=analysis_id,
        title=title,
        method=METHOD,
        origin="adaptive",
        dataset=used[0].dataset if len(used) == 1 else None,
        used=used,
        program=Program(source=order.source, receipt=receipt, printed=printed, traceback=account.traceback),
    )


def _completed(order: Order, result: Result, account: Account, bare: Analysis) -> Evidence:
    assert bare.program
    returned, origins = returned_in(result.files), Origins(order.source, bool(bare.used), result.files)
    found = [(keys, leaf) for keys, leaf in leaves(returned.values) if leaf is not None]
    constants = {dotted(keys): why for keys, leaf in found if (why := origins.doubt(("values", *keys), leaf))}
    # Values outside lists come first: they are the ones that a sentence quotes.
    found.sort(key=lambda item: any(isinstance(key, int) for key in item[0]))
    numbers = {dotted(keys): leaf for keys, leaf in found if isinstance(leaf, int | float)}
    computed = [leaf for path, leaf in numbers.items() if path not in constants and not isinstance(leaf, bool)]
    word = Wording(computed, _names(order))

    checks = [_check(check, numbers.get(check.path), check.path in constants) for check in order.checks]
    values = word.throughout(returned.values)
    if checks:
        values["expected"] = {"checks": [{"value": c.expected, "atol": c.atol, "rtol": c.rtol} for c in checks]}
    pairs = [image_pair(result.files, index) for index in range(len(account.compositions))]
    output = result.files["result.json"]
    program = {
        "receipt": bare.program.receipt.model_copy(update={"output_sha256": sha256(output), "checks": tuple(checks)}),
        "constants": constants,
        "notes": tuple(map(word, returned.notes)),
        "tables": tuple(_table(table, index, origins, word) for index, table in enumerate(returned.tables)),
        "compositions": tuple(
            Composition(title=word(title) or bare.title, svg_sha256=sha256(svg), png_sha256=sha256(png))
            for title, (svg, png) in zip(account.compositions, pairs, strict=True)
        ),
    }
    analysis = {
        "values": values,
        "quantities": {path: Quantity(unit=word(unit)) for path, unit in returned.units.items()},
        "findings": tuple(_finding(check, bare, word) for check in checks),
        "figures": tuple(_figure(figure, index, origins, word) for index, figure in enumerate(returned.figures)),
        "procedure": PROCEDURE,
        "program": bare.program.model_copy(update=program),
    }
    return Evidence(bare.model_copy(update=analysis), (output, *(image for pair in pairs for image in pair)))


def _used(order: Order, account: Account) -> Iterator[Rows]:
    for name, read in account.read.items():
        if name in order.tables and (columns := tuple(each for each in order.tables[name].data if each in read)):
            yield Rows(dataset=name, columns=columns, start=0, stop=order.tables[name].dataset.rows)


def _names(order: Order) -> set[str]:
    return {name for table in order.tables.values() for name in (table.dataset.name, *table.data)}


def _check(check: Check, actual: float | None, constant: bool) -> CheckResult:
    if actual is None or abs(actual - check.expected) > check.atol + check.rtol * abs(check.expected):
        return CheckResult(**dict(check), actual=None if actual is None else float(actual), status="fail")
    return CheckResult(**dict(check), actual=float(actual), status="insufficient" if constant else "pass")


def _finding(check: CheckResult, analysis: Analysis, word: Wording) -> Finding:
    found = "is not among the returned numbers" if check.actual is None else f"is {format_number(check.actual, 8)}"
    caveat = ", but it is not shown to come from the data" if check.status == "insufficient" else ""
    allowed = format_number(min(check.atol + check.rtol * abs(check.expected), 1e308))
    path = word(check.path) if check.actual is None else check.path
    summary = f"{path} {found}, where {format_number(check.expected, 8)} within {allowed} was expected{caveat}."
    return Finding(
        kind=METHOD,
        status=check.status,
        origin="adaptive",
        dataset=analysis.dataset,
        summary=f"{word(check.name)}: {summary}",
        analysis=analysis.id,
    )


def _table(table: ResultTable, index: int, origins: Origins, word: Wording) -> ResultTable:
    def cell(value: Any, row: int, column: int) -> Any:
        if type(value) in (int, float) and origins.doubt(("tables", index, "rows", row, column), value):
            return format_number(value, 8) + UNVERIFIED
        return word.throughout(value)

    rows = tuple(tuple(cell(value, i, j) for j, value in enumerate(row)) for i, row in enumerate(table.rows))
    return table.model_copy(
        update={"title": word(table.title), "columns": tuple(map(word, table.columns)), "rows": rows}
    )


def _figure(figure: Figure, index: int, origins: Origins, word: Wording) -> Figure:
    fields = word.throughout(figure.model_dump())
    for place, series in enumerate(figure.series):
        points = ((("figures", index, "series", place, "y", i), y) for i, y in enumerate(series.y) if y is not None)
        if series.style != "reference" and all(origins.doubt(*point) for point in points):
            # In front, because a legend cuts a long label short.
            fields["series"][place]["label"] = f"{UNVERIFIED.strip()} {fields['series'][place]['label']}"
    if figure.heat_map:
        cells = ((i, j, value) for i, row in enumerate(figure.heat_map.rows) for j, value in enumerate(row))
        if all(origins.doubt(("figures", index, "heat_map", "rows", i, j), z) for i, j, z in cells if z is not None):
            fields["heat_map"]["value"]["label"] = f"{UNVERIFIED.strip()} {fields['heat_map']['value']['label']}"
    return Figure.model_validate(fields)
