"""Evidence in the compact form in which an investigator reads it."""

import json
from collections.abc import Sequence
from typing import Any

from isaes.sdk.analysis import Analysis, Finding
from isaes.sdk.dataset import Dataset
from isaes.sdk.program import Program
from isaes.sdk.record import Record

PAGE_BYTES = 8000
LISTED_COLUMNS = 40
LISTED_VALUES = 50

Item = dict[str, Any]


def compact(document: object) -> str:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":"))


def page(items: Sequence[Any], offset: int = 0, limit_bytes: int = PAGE_BYTES) -> Item:
    """As many items from `offset` as fit, and at least one."""
    shown: list[Any] = []
    for item in items[offset:]:
        limit_bytes -= len(compact(item))
        if shown and limit_bytes < 0:
            return {"items": shown, "total": len(items), "next_offset": offset + len(shown)}
        shown.append(item)
    return {"items": shown, "total": len(items)}


def plain(record: Record, *fields: str) -> Item:
    """The record, or these fields of it, without what is absent and without digits that only cost tokens."""
    return dict(_shortened(record.model_dump(mode="json", include=set(fields) or None, exclude_none=True)))


def of_finding(finding: Finding) -> Item:
    return plain(finding, "kind", "status", "origin", "dataset", "column", "summary", "analysis")


def of_dataset(dataset: Dataset, listed_columns: int | None = LISTED_COLUMNS) -> Item:
    columns = [f"{column.name} [{column.unit}]" if column.unit else column.name for column in dataset.columns]
    outline = plain(dataset, "name", "rows", "layout", "axis", "description") | {"columns": columns[:listed_columns]}
    unlisted = len(columns) - len(outline["columns"])
    return outline | ({"more_columns": unlisted} if unlisted else {})


def of_analysis(analysis: Analysis) -> Item:
    return plain(analysis, "id", "method", "dataset", "parameters", "title", "status", "error")


def in_full(analysis: Analysis) -> Item:
    shown = of_analysis(analysis) | {
        "values": _shortened(analysis.values),
        "units": {path: quantity.unit for path, quantity in analysis.quantities.items() if quantity.unit},
        "findings": [plain(finding, "kind", "status", "column", "summary") for finding in analysis.findings],
    }
    return _of_program(shown, analysis.program) if analysis.program else shown


def _of_program(shown: Item, program: Program) -> Item:
    """A program may return far more than a conversation can hold."""
    said = {
        "constants": dict(list(program.constants.items())[:LISTED_VALUES]),
        "notes": page(program.notes)["items"],
        "tables": [table.title for table in program.tables],
        "custom_figures": [each.title for each in program.compositions],
        "warnings": program.receipt.warnings,
        "printed": program.printed,
        "traceback": program.traceback,
    }
    parts = shown | {name: part for name, part in said.items() if part}
    return {
        name: part if len(text := compact(part)) <= PAGE_BYTES else f"{text[:PAGE_BYTES]}... (cut short)"
        for name, part in parts.items()
    }


def _shortened(node: Any) -> Any:
    if isinstance(node, float):
        return float(f"{node:.8g}")
    if isinstance(node, dict):
        return {key: _shortened(value) for key, value in node.items()}
    if isinstance(node, list):
        rest = [f"... {len(node) - LISTED_VALUES} more"] if len(node) > LISTED_VALUES else []
        return [*map(_shortened, node[:LISTED_VALUES]), *rest]
    return node
